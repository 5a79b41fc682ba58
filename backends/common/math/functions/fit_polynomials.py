#!/usr/bin/env python3
"""Prints the coefficients of the polynomials in this folder, or of those that are named. Needs mpmath."""

import sys
from collections.abc import Callable

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]
#: A target, a weight, and the ends of a range.
Problem = tuple[Function, Function, mpf, mpf]
mp.dps = 60


def fit(target: Function, weight: Function, low: mpf, high: mpf, terms: int) -> list[mpf]:
    """The polynomial p with the least max |weight * (p - target)|, by Remez exchange."""
    grid = [low + (high - low) * (1 - mp.cospi((i + mpf("0.3")) / 2000)) / 2 for i in range(2000)]
    samples = [(x, target(x), abs(weight(x))) for x in grid]
    nodes = [samples[(2 * i + 1) * 999 // (terms + 1)] for i in range(terms + 1)]
    for _ in range(12):
        rows = [[x**k for k in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(nodes)]
        coefficients = list(mp.lu_solve(rows, [y for _, y, _ in nodes]))[:terms]
        # The next nodes are the worst points of each run of one sign.
        peaks: list[tuple[mpf, tuple[mpf, mpf, mpf]]] = []
        for x, y, w in samples:
            error = w * (mp.polyval(coefficients[::-1], x) - y)
            if not peaks or (error > 0) != (peaks[-1][0] > 0):
                peaks.append((error, (x, y, w)))
            elif abs(error) > abs(peaks[-1][0]):
                peaks[-1] = (error, (x, y, w))
        while len(peaks) > terms + 1:
            peaks.pop(0 if abs(peaks[0][0]) < abs(peaks[-1][0]) else -1)
        nodes = [sample for _, sample in peaks]
    print(f"// relative error {mp.nstr(max(abs(error) for error, _ in peaks), 2)}")
    return coefficients


def fit_odd(function: Function, reach: mpf, known: tuple[mpf, ...] = (1,)) -> Problem:
    """For function(x) = x (known[0] + known[1] z + ... + z^k P(z)), with z = x^2."""

    def over_x(z: mpf) -> mpf:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    return (
        lambda z: (over_x(z) - mp.polyval(known[::-1], z)) / z ** len(known),
        lambda z: z ** len(known) / over_x(z),
        0,
        reach**2,
    )


def list_problems(is_f64: bool) -> dict[str, tuple[int, Problem]]:
    """The name of each table, its length, and what it approximates."""
    # Rounding may leave a reduced argument a little outside its range.
    half_ln2, quarter_pi = mp.ln2 / 2 * mpf("1.001"), mp.pi / 4 * mpf("1.001")
    largest_u = 2 * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    erf_end = 6 if is_f64 else 4

    def log_of_u(u: mpf) -> mpf:
        return 2 * mp.atanh(u / 2)

    problems: dict[str, tuple[int, int, Problem]] = {
        # exp(r) = 1 + r P(r)
        "Exp": (5, 11, (lambda r: mp.expm1(r) / r, lambda r: r / mp.exp(r), -half_ln2, half_ln2)),
        # expm1(r) = r + r^2 P(r)
        "Expm1": (5, 11, (lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r), -half_ln2, half_ln2)),
        "Log": (3, 7, fit_odd(log_of_u, largest_u)),
        "LogTail": (0, 7, fit_odd(log_of_u, largest_u, (1, mpf(1) / 12))),
        "Sin": (3, 6, fit_odd(mp.sin, quarter_pi)),
        # cos(r) = 1 + z P(z), with z = r^2
        "Cos": (4, 7, (lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z, 0, quarter_pi**2)),
        "Asin": (5, 12, fit_odd(mp.asin, mpf("0.5"))),
        "Atan": (8, 20, fit_odd(mp.atan, mpf(1))),
        # erf(x) = x + x P(z), with z = x^2
        "Erf": (7, 12, (lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: 1, 0, 1)),
        # erf(1 + t) = 1 - exp(P(t))
        "LogErfc": (7, 18, (lambda t: mp.log(mp.erfc(1 + t)), lambda t: mp.erfc(1 + t), 0, erf_end - 1)),
    }
    return {name: (row[1] if is_f64 else row[0], row[2]) for name, row in problems.items()}


def main() -> None:
    for bits, digits in (32, 9), (64, 17):
        for name, (terms, problem) in list_problems(bits == 64).items():
            if terms and name in (sys.argv[1:] or [name]):
                numbers = ", ".join(mp.nstr(c, digits) for c in fit(*problem, terms))
                print(f"constexpr double k{name}F{bits}[] = {{{numbers}}};")


if __name__ == "__main__":
    main()
