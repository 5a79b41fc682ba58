"""What the kernels share."""

from collections.abc import Callable
from typing import Any

from numba import njit

from specialists import Array, Arrays, Call

#: `njit`, with one variant's options.
Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]
#: Makes a function part of its caller, under the caller's options.
inline: Compiler = njit(inline="always")


def filling(output: Array, kernel: Callable[..., None], *inputs: Array) -> Call:
    """An expert allocates a large output once, and so never waits for its pages."""

    def call() -> Arrays:
        kernel(*inputs, output)
        return [output]

    return call
