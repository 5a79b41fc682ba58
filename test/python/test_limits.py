"""Past a limit, a call raises hop.Error at the user's line, and the function still works."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused


def test_rank() -> None:
    double = hop.jit(lambda x: x * 2)
    assert_refused(lambda: double(np.ones((1,) * 33)), "the rank is at most 32, but got 33")
    assert double(np.ones((1,) * 32)).item() == 2


def test_size() -> None:
    square = hop.jit(lambda n: hop.ones((n, n)), static_argnums=0)
    with pytest.raises(hop.Error, match="a tensor has at most 17592186044416 elements"):
        square(2**23)
    assert square(2).tolist() == [[1, 1], [1, 1]]


def test_nesting() -> None:
    def nest(depth: int, x: Any) -> Any:
        return hop.scan(lambda y, _: (nest(depth - 1, y), None), x, length=1)[0] if depth else x + 1

    compiled = hop.jit(nest, static_argnums=0)
    with pytest.raises(hop.Error, match="nested more than 64 deep"):
        compiled(65, 1.0)
    assert compiled(64, 1.0) == 2


def test_tape_memory(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HOP_MAX_TAPE_BYTES", "100000")
    slope = hop.jit(hop.grad(lambda x, trips: hop.fori_loop(0, trips, lambda _, y: hop.sin(y), x)))
    assert_refused(lambda: slope(0.0, 10**6), "tapes may take only 100000; HOP_MAX_TAPE_BYTES")
    assert slope(0.0, 10) == 1
