"""What each loop and branch means, in plain Python. `disable_jit` runs these."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._array import Array, copy_of
from ._creation import asarray, astype
from ._dtypes import result_type
from ._errors import error
from ._jit import as_arrays
from ._operands import axis_index, integer
from ._tree import Tree, expect_pair, flatten, flatten_like, paths, tree_leaves, tree_map, unflatten


def _arrays(tree: Tree, root: str) -> Tree:
    return as_arrays(tree, lambda structure: paths(structure, root))


def _next_carry(op: str, old: Tree, new: Tree) -> Tree:
    """Refuses what the compiled loop would, and gives a weak value the dtype that the carry has."""
    before, structure = flatten(old)
    after = flatten_like(_arrays(new, "carry"), structure, f"{op}: the carry that the body gives", "the first")
    for i, (x, y, path) in enumerate(zip(before, after, paths(structure, "carry"), strict=True)):
        if y.weak_type and not x.weak_type and result_type(x, y) == x.dtype:
            y = after[i] = astype(y, x.dtype)
        if x.shape != y.shape or not (x.weak_type or x.dtype == y.dtype):
            raise error(f"{op}: {path} starts as {x._value.type}, but the body gives {y._value.type}")
    return unflatten(structure, after)


def _stack(steps: Sequence[Array], axis: int) -> Array:
    """In NumPy, since `stack` would compile a program with an argument for each step."""
    model = next((y for y in steps if not y.weak_type), steps[-1])
    if other := [y for y in steps if y.shape != model.shape]:
        raise error(f"scan: one step gives {model._value.type}, and another {other[0]._value.type}")
    stacked = np.stack([np.asarray(y, model.dtype) for y in steps], axis_index("scan", axis, model.ndim + 1))
    return copy_of(stacked, weak=model.weak_type)


def scan(
    f: Callable[[Any, Any], Any],
    init: Tree,
    xs: Tree = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: object = 1,
    *,
    axis: int = 0,
    checkpoint: object = None,
) -> Any:
    carry, xs = _arrays(init, "carry"), _arrays(xs, "xs")
    lengths = {x.shape[axis_index("scan", axis, x.ndim)] for x in tree_leaves(xs)}
    lengths |= set() if length is None else {integer(length, "length")}
    if len(lengths) != 1 or min(lengths) < 1:
        return NotImplemented
    order = -1 if reverse else 1

    def row(t: int) -> Tree:
        return tree_map(lambda x: x[(slice(None),) * (axis % x.ndim) + (t,)], xs)

    ys = []
    for t in range(min(lengths))[::order]:
        new, y = expect_pair(f(carry, row(t)), "scan: the body must return a pair (carry, y)")
        carry = _next_carry("scan", carry, new)
        ys.append(_arrays(y, "y"))
    return carry, tree_map(lambda *steps: _stack(steps, axis), *ys[::order])


def map(f: Callable[[Any], Tree], xs: Tree, *, batch_size: object = None) -> Any:
    result = scan(lambda _, x: (None, f(x)), None, xs)
    return result if result is NotImplemented else result[1]


def _scalar(op: str, name: str, value: Any, kinds: str) -> Array:
    x = asarray(value)
    if x.ndim != 0 or x.dtype.kind not in kinds:
        raise error(f"{op}: {name} cannot be a {x._value.type}")
    return x


def while_loop(
    cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Tree], init_val: Tree, *, max_trips: int | None = None
) -> Tree:
    carry, trips = _arrays(init_val, "carry"), 0
    while _scalar("while_loop", "the condition", cond_fun(carry), "b"):
        if trips == max_trips:
            raise error("a while loop still had work to do after its max_trips")
        carry, trips = _next_carry("while_loop", carry, body_fun(carry)), trips + 1
    return carry


def fori_loop(
    lower: Any, upper: Any, body_fun: Callable[[Array, Any], Tree], init_val: Tree, *, unroll: object = None
) -> Tree:
    first, stop = (_scalar("fori_loop", "a bound", bound, "iu") for bound in (lower, upper))
    carry, model = _arrays(init_val, "carry"), first + stop
    for i in range(first, stop):
        counter = copy_of(np.array(i, model.dtype), weak=model.weak_type)
        carry = _next_carry("fori_loop", carry, body_fun(counter, carry))
    return carry


def cond(pred: Any, true_fun: Callable[..., Tree], false_fun: Callable[..., Tree], *operands: Tree) -> Tree:
    branch = true_fun if _scalar("cond", "pred", pred, "biuf") else false_fun
    return _arrays(branch(*_arrays(operands, "operands")), "result")


def switch(index: Any, branches: Sequence[Callable[..., Tree]], *operands: Tree) -> Tree:
    if not branches:
        return NotImplemented
    nearest = min(max(int(_scalar("switch", "index", index, "iu")), 0), len(branches) - 1)
    return _arrays(branches[nearest](*_arrays(operands, "operands")), "result")
