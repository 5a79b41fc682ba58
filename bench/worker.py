"""A process that holds one framework, and times its variants when `compare.py` asks.

Frameworks get a process each, since their flags and thread pools are global. Requests and replies
are lines of JSON.
"""

import gc
import importlib
import json
import os
import statistics
import sys
import time
from typing import Any

from suites import CASES
from variants import Options, Variant


def seconds_of(variant: Variant) -> float:
    start = time.perf_counter()
    variant.call()
    return time.perf_counter() - start


def warm_up(variant: Variant) -> dict[str, Any]:
    reply: dict[str, Any] = {"name": variant.name, "mode": variant.mode, **variant.facts}
    try:
        seconds_of(variant)
        reply["seconds"] = seconds_of(variant)
    except Exception as error:  # A peer's refusal is a result.
        reply["refusal"] = (str(error).strip() or type(error).__name__).splitlines()[0][:120]
    return reply


def median_seconds(variant: Variant, duration: float) -> float:
    """The first call refills the caches, and counts only if it is the only one."""
    first = seconds_of(variant)
    count = min(2000, int(duration / first))
    return statistics.median(seconds_of(variant) for _ in range(count)) if count else first


def main(framework: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a framework prints must not pass for a reply.
    module = importlib.import_module(f"with_{framework}")
    variants: list[Variant] = []
    for line in sys.stdin:
        request = json.loads(line)
        reply: Any
        if "case" in request:
            variants.clear()
            gc.collect()
            variants.extend(module.variants(CASES[request["case"]], Options(**request["options"])))
            reply = [warm_up(variant) for variant in variants]
        else:
            reply = median_seconds(variants[request["variant"]], request["duration"])
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
