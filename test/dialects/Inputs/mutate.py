"""Prints damaged copies of the functions on standard input: mutate.py SEED COUNT."""

import random
import re
import sys

TOKEN = re.compile(r"tensor<[^>]*>|[%^@]?[\w.#]+|->|\s+|.")
NUMBERS = ["0", "1", "2", "3", "-1", "64", "9223372036854775807", "-9223372036854775808"]
EXTENTS = ["?x", "0x", "1x", "2x", "4x", "4611686018427387904x", "", "2x2x"]
TYPES = [
    "index",
    "f32",
    "i1",
    "tensor<*xf32>",
    "tensor<i1>",
    "tensor<2xf128>",
    "tensor<2xcomplex<f32>>",
    "memref<4xf32>",
]


def damage(token: str, others: list[str], rng: random.Random) -> str:
    """Mostly keeps the token's kind, so that the damage gets past the parser."""
    if rng.random() < 0.15:
        return rng.choice(["", f"{token}, {token}", rng.choice(others)])
    if token.isdigit():
        return rng.choice(NUMBERS)
    if token.startswith("tensor<") and rng.random() < 0.8:
        return re.sub(r"(?<=[<x])([\d?]+x)?", lambda _: rng.choice(EXTENTS), token, count=1)
    if token.startswith("tensor<"):
        return rng.choice(TYPES)
    return rng.choice([other for other in others if other[:1] == token[:1]] or others)


def mutate(function: str, rng: random.Random) -> str:
    tokens = TOKEN.findall(function)
    places = [i for i, token in enumerate(tokens) if re.match(r"%|\d|tensor<|hop\.", token)]
    for place in rng.sample(places, rng.randint(1, 2)):
        old, new = tokens[place], damage(tokens[place], TOKEN.findall(function), rng)
        if old.startswith("tensor<") and rng.random() < 0.6:
            tokens = [new if token == old else token for token in tokens]
        tokens[place] = new
    return "".join(tokens)


rng = random.Random(int(sys.argv[1]))
functions = re.findall(r'^  "?func\.func.*?^  }.*?$', sys.stdin.read(), re.MULTILINE | re.DOTALL)
print("\n// -----\n".join(mutate(rng.choice(functions), rng) for _ in range(int(sys.argv[2]))))
