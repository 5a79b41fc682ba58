"""Minima, maxima and their positions, at sizes that reach vectors, tiles and threads."""

import itertools
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_same, normal

TARGETS = ["interp", "cpu", "cuda"]


def make_ties(shape: tuple[int, ...], dtype: Any) -> Any:
    """Each extreme occurs several times, and a few floats are not finite."""
    rng = np.random.default_rng(shape)
    x = rng.integers(0, 2 if dtype is np.bool_ else max(shape) // 4 + 2, shape).astype(dtype)
    if x.dtype.kind == "f":
        x.flat[rng.integers(0, x.size, 6)] = [np.nan, np.nan, np.inf, np.inf, -np.inf, -np.inf]
    return x


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64, np.bool_])
@pytest.mark.parametrize("shape", [(3, 5), (67, 130), (2, 9, 35)])
def test_the_first_extreme_wins(target: str, dtype: Any, shape: tuple[int, ...]) -> None:
    def find(x: Any) -> Any:
        views = x, x[::-1, ..., ::-1].T
        return [(v.argmax(axis), v.max(axis), v.argmin(axis)) for v in views for axis in (0, -1, None)]

    x = make_ties(shape, dtype)
    assert_same(hop.jit(find, target=target)(x), find(x))


@pytest.mark.parametrize("shape", [(1_000_003,), (701, 1500)])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_threads_agree_on_the_first(shape: tuple[int, ...], dtype: Any) -> None:
    def find(x: Any) -> Any:
        return [(x.argmax(axis), (x * 2).argmin(axis)) for axis in (0, -1, None)]

    x = make_ties(shape, dtype)
    assert_same(hop.jit(find)(x), find(x))


@pytest.mark.parametrize("target", TARGETS)
def test_elements_that_all_equal_the_identity(target: str) -> None:
    def find(x: Any, n: Any) -> Any:
        return x.argmax(1), (-x).argmin(0), x.max(1), n.argmax(), (~n).argmin(1)

    inputs = np.full((40, 70), -np.inf), np.full((40, 70), np.iinfo(np.int64).min)
    assert_same(hop.jit(find, target=target)(*inputs), find(*inputs))


@pytest.mark.parametrize("target", TARGETS)
def test_best_paths_under_vmap_and_grad(target: str) -> None:
    def extend(best: Any, evidence: Any, moves: Any) -> Any:
        routes = best[:, None] + moves
        return routes.max(0) + evidence, routes.argmax(0)

    def decode(moves: Any, evidence: Any) -> Any:
        best, origins = hop.scan(lambda best, x: extend(best, x, moves), hop.zeros(19), evidence)
        return best.max(), (origins, best.argmax())

    moves, evidence = normal(19, 19), normal(4, 6, 19)
    program = hop.vmap(hop.value_and_grad(decode, 1, has_aux=True), (None, 0))
    (scores, (origins, ends)), slopes = hop.jit(program, target=target)(moves, evidence)
    for row in range(4):
        best = np.zeros(19)
        for t in range(6):
            best, origin = extend(best, evidence[row, t], moves)
            assert_same(origins[row][t], origin)
        assert_same((scores[row], ends[row]), (best.max(), best.argmax()))
        assert_same(slopes[row][-1], np.eye(19)[best.argmax()])


@pytest.mark.parametrize("width", [(), (37,)])
@pytest.mark.parametrize("choose", ["minimum", "maximum"])
def test_a_recurrence_keeps_a_nan_from_either_side(width: tuple[int, ...], choose: str) -> None:
    def step(m: Any, carry: Any, x: Any) -> Any:
        pick = getattr(m, choose)
        return pick(carry[0], x), pick(x, carry[1] + 0.1), pick(pick(carry[2], x), 0.5)

    xs = normal(9, *width)
    xs[4] = np.nan
    for first, length in (0.0, 4), (0.0, 9), (np.nan, 4):
        want = init = (np.full(width, first),) * 3
        for row in xs[:length]:
            want = step(np, want, row)
        got, _ = hop.jit(lambda init, xs: hop.scan(lambda c, x: (step(hop, c, x), None), init, xs))(init, xs[:length])
        assert_same(got, want)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_the_elements_are_not_stored(target: str) -> None:
    def find(x: Any) -> Any:
        return abs(x).max(), abs(x).argmax(), x.argmin(1)

    assert hop.trace(find, hop.ArrayType([3000, 3000], np.float32)).compile(target).workspace_bytes() < 1_000_000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nested_choices_keep_a_nan_from_any_leaf(dtype: Any) -> None:
    def choose(m: Any, leaves: Any) -> Any:
        a, b, c, d = (leaves[i] for i in range(4))
        shared = m.maximum(a, d)
        return (
            m.minimum(m.minimum(a, b), m.maximum(c, d)),
            m.maximum(a, m.minimum(m.maximum(m.minimum(b, 0.5), c), d)),
            m.minimum(m.maximum(c, -1), 0.5),
            m.minimum(shared, b) + m.minimum(c, shared),
        )

    rows = np.array(list(itertools.product([np.nan, -np.inf, 0, 1], repeat=4)), dtype)
    with np.errstate(invalid="ignore"):
        want = choose(np, rows.T)
    assert_same(hop.jit(lambda leaves: choose(hop, leaves))(rows.T.copy()), want)
    one_at_a_time = hop.jit(lambda rows: hop.scan(lambda n, row: (n + row[0], choose(hop, row)), dtype(0), rows))
    assert_same(one_at_a_time(rows)[1], want)


@pytest.mark.parametrize("axis", [0, 1])
def test_argmax_of_a_padded_or_rolled_result(axis: int) -> None:
    def program(x: Any) -> Any:
        return hop.argmax(hop.pad(x * 2, [(0, 0), (2, 3)]), axis), hop.argmin(hop.roll(x * 3 + 1, 1, -1), axis)

    x = normal(16, 130)
    assert_same(hop.jit(program)(x), hop.jit(program, "interp")(x))


def test_argmax_sees_products_that_are_rounded() -> None:
    a, c = np.tile(np.float32([0, 1 + 2**-12]), 20), np.tile(np.float32([0, -1 - 2**-11]), 20)
    assert hop.jit(lambda a, b, c: hop.argmax(a * b + c))(a, a, c) == np.argmax(a * a + c)
