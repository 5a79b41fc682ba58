#!/usr/bin/env python3
"""Prints the coefficients of the approximations in this folder, or of those that are named. Needs mpmath."""

import sys
from collections.abc import Callable

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]
mp.dps = 80


def fit(target: Function, low: float, high: float, above: int, below: int) -> tuple[list[mpf], list[mpf]]:
    """P and Q, of degrees `above` and `below`, for which P / Q is near `target` in relative terms.

    Each round solves P - target Q = 0 by least squares at Chebyshev's nodes, weighted by the last round's Q.
    """
    count = 4 * (above + below)
    xs = [low + (high - low) * mp.sinpi(mpf(2 * i + 1) / (4 * count)) ** 2 for i in range(count)]
    ys = [target(x) for x in xs]
    p, q = [mpf(0)], [mpf(1)]
    for _ in range(4):
        weights = [1 / (y * mp.polyval(q[::-1], x)) for x, y in zip(xs, ys, strict=True)]
        rows = [
            [w * x**k for k in range(above + 1)] + [-w * y * x**k for k in range(1, below + 1)]
            for x, y, w in zip(xs, ys, weights, strict=True)
        ]
        solution = list(mp.qr_solve(rows, [w * y for w, y in zip(weights, ys, strict=True)])[0])
        p, q = solution[: above + 1], [mpf(1), *solution[above + 1 :]]
    error = max(abs(mp.polyval(p[::-1], x) / mp.polyval(q[::-1], x) / y - 1) for x, y in zip(xs, ys, strict=True))
    print(f"// relative error {mp.nstr(error, 2)}")
    return p, q


def erfinv_over_x(w: mpf) -> mpf:
    """erfinv(x) / x, where w = -log(1 - x^2)."""
    x = mp.sqrt(-mp.expm1(-w))
    log_rest = -w - mp.log1p(x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - log_rest, mp.sqrt(w)) / x


def scaled_tail(t: mpf) -> mpf:
    """ndtr(-a) exp(a^2 / 2) / t, where t = 1 / (1 + a)."""
    a = 1 / t - 1
    return mp.ncdf(-a) * mp.exp(a * a / 2) / t


ROOT_OF_DIGAMMA = mp.findroot(mp.digamma, 1.5)

#: What each table approximates, and then its range and its two degrees in f32 and in f64.
TABLES: dict[str, tuple[Function, tuple[float, float, int, int], tuple[float, float, int, int]]] = {
    "Erfinv": (erfinv_over_x, (0, 16, 5, 5), (0, 36.1, 14, 14)),
    "ErfinvTail": (lambda t: t * erfinv_over_x(t**-2), (0.098, 0.251, 3, 3), (0.0366, 0.167, 7, 7)),
    "NormalTail": (scaled_tail, (0, 1, 4, 5), (0, 1, 10, 11)),
    "Gammaln": (lambda x: mp.loggamma(1 + x) / (x * (x - 1)), (0, 9, 5, 4), (0, 9, 10, 9)),
    "Digamma": (lambda x: mp.digamma(1 + x) / (1 + x - ROOT_OF_DIGAMMA), (0, 9, 4, 4), (0, 9, 9, 8)),
}


def main() -> None:
    for name in sys.argv[1:] or TABLES:
        target, *ranges = TABLES[name]
        for bits, digits, arguments in zip((32, 64), (9, 17), ranges, strict=True):
            lists = (", ".join(mp.nstr(c, digits) for c in part) for part in fit(target, *arguments))
            print(f"const Rational k{name}F{bits}{{{', '.join('{' + text + '}' for text in lists)}}};")


if __name__ == "__main__":
    main()
