"""Functions made from functions. Each works inside any other, and outside `jit` too."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _data
from ._arguments import argument_paths, pick_positions
from ._array import Array, copy_of, to_buffer
from ._control_flow import expect_pair
from ._creation import asarray, eye
from ._eager import eager, evaluate
from ._errors import error, here
from ._operands import integer, operand, optional_integer, tensor, unflatten_tensors
from ._structure import split
from ._tracing import Parameter, Traced, parameter_for, stage_arrays, trace_leaves, weaken
from ._tree import (
    Structure,
    Tree,
    describe,
    flatten,
    flatten_like,
    paths,
    spread,
    tree_leaves,
    tree_map,
    unflatten,
)

type _Args = tuple[Any, ...]
type _Kwargs = dict[str, Any]


def _transform(
    fun: Callable[..., Any], body: Callable[[_Args, _Kwargs], Tree], data: Callable[[_Args], Sequence[int]]
) -> Callable[..., Any]:
    """Wraps `body`, which needs a trace. Python numbers stay static, except at the positions in `data`."""
    if not callable(fun):
        raise error(f"expected a function, but got a {type(fun).__name__}")

    @functools.wraps(fun, updated=())
    def transformed(*args: Any, **kwargs: Any) -> Any:
        if _core.is_tracing():
            return body(*stage_arrays((args, kwargs)))
        positions = data(args)
        args = tuple(tree_map(_lift_float, arg) if i in positions else arg for i, arg in enumerate(args))
        trees = {"args": args, "kwargs": kwargs}
        return evaluate(lambda given: body(given["args"], given["kwargs"]), trees, with_floats=False)

    return transformed


def _lift_float(leaf: object) -> object:
    return asarray(leaf) if isinstance(leaf, float) else leaf


class _Variables:
    """The arguments to differentiate in. The function closes over the others."""

    def __init__(self, op: str, fun: Callable[..., Any], args: _Args, positions: Sequence[int]) -> None:
        self.args, self.positions = args, positions
        leaves, self.structure = flatten(tuple(args[i] for i in positions))
        names = argument_paths(fun, positions, self.structure)
        self.tensors = list(map(tensor, leaves, names))
        self.wrt = range(len(leaves))
        for x, name in zip(self.tensors, names, strict=True):
            if not _data.is_float(x.type.dtype):
                raise error(f"{op}: cannot differentiate in {name}: expected floats, but it is {x.type}")

    def trace(self, body: Callable[..., Tree]) -> Traced:
        def apply(leaves: list[Array]) -> Tree:
            given = dict(zip(self.positions, unflatten(self.structure, leaves), strict=True))
            return body(*(given.get(i, arg) for i, arg in enumerate(self.args)))

        return trace_leaves(apply, [parameter_for(x) for x in self.tensors])

    def gradients(self, results: list[_core.Tensor]) -> Tree:
        """Takes them from the end of `results`."""
        tail = results[len(results) - len(self.tensors) :]
        return unflatten_tensors(self.structure, weaken(tail, [x.is_weak for x in self.tensors]))


def _select(gradients: Tree, argnums: int | Sequence[int]) -> Tree:
    return gradients if np.ndim(argnums) else gradients[0]


def _split_aux(op: str, result: Any, has_aux: bool) -> tuple[Tree, Tree]:
    if not has_aux:
        return result, None
    return expect_pair(result, f"{op}: with has_aux the function must return a pair (value, aux)")


def _value_and_grad(
    op: str,
    fun: Callable[..., Any],
    argnums: int | Sequence[int],
    has_aux: bool,
    args: _Args,
    kwargs: _Kwargs,
) -> tuple[Array, Tree, Tree]:
    def loss(*args: Any) -> Tree:
        value, aux = _split_aux(op, fun(*args, **kwargs), has_aux)
        if (structure := flatten(value)[1]) is not ...:
            raise error(f"{op}: the function must return one scalar, but returned {describe(structure)}; see has_aux")
        return value, aux

    variables = _Variables(op, fun, args, pick_positions(op, argnums, args))
    traced = variables.trace(loss)
    function = _core.value_and_grad(traced.function, variables.wrt, here()) if variables.wrt else traced.function
    results = _core.call(function, variables.tensors, here())
    values = weaken(results[: len(traced.weak_results)], traced.weak_results)
    value, aux = unflatten_tensors(traced.result_structure, values)
    return value, aux, _select(variables.gradients(results), argnums)


def value_and_grad(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """Makes a function that gives `(value, gradient)`, or with `has_aux` `((value, aux), gradient)`."""

    def body(args: _Args, kwargs: _Kwargs) -> Tree:
        value, aux, gradient = _value_and_grad("value_and_grad", fun, argnums, has_aux, args, kwargs)
        return ((value, aux) if has_aux else value), gradient

    return _transform(fun, body, functools.partial(pick_positions, "value_and_grad", argnums))


def grad(fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Makes a function that gives the gradient of a scalar, or with `has_aux` `(gradient, aux)`.

    The gradient has the structure of the argument at `argnums`, or is a tuple if that is one.
    """

    def body(args: _Args, kwargs: _Kwargs) -> Tree:
        _, aux, gradient = _value_and_grad("grad", fun, argnums, has_aux, args, kwargs)
        return (gradient, aux) if has_aux else gradient

    return _transform(fun, body, functools.partial(pick_positions, "grad", argnums))


class _Pullback:
    """The derivative of the first part of a function that returns `(value, aux)`."""

    def __init__(self, variables: _Variables, traced: Traced) -> None:
        self.variables, self.traced = variables, traced
        self.structure: Structure = traced.result_structure[2][0]
        self.types = traced.function.result_types[: len(paths(self.structure))]

    @functools.cached_property
    def function(self) -> _core.Function:
        # A zero cotangent for aux would not do: 0 times an infinite slope is NaN.
        parameters = [Parameter(x.type) for x in self.variables.tensors]
        value = trace_leaves(lambda leaves: self.traced.call([tensor(x) for x in leaves])[0], parameters)
        return _core.vjp(value.function, self.variables.wrt, here())

    def __call__(self, primals: Sequence[Array], cotangent: Tree) -> Tree:
        leaves = flatten_like(cotangent, self.structure, "vjp: the cotangent", "the result")
        arguments = [tensor(x) for x in primals]
        for leaf, expected, name in zip(leaves, self.types, paths(self.structure, "cotangent"), strict=True):
            if not _data.is_float(expected.dtype):
                continue
            given = tensor(leaf, name)
            if given.type.shape != expected.shape or not (given.is_weak or given.type.dtype == expected.dtype):
                raise error(f"vjp: {name} is {given.type}, but that result is {expected}")
            arguments.append(given)
        return self.variables.gradients(_core.call(self.function, arguments, here()) if primals else [])


def _vjp(
    op: str, fun: Callable[..., Any], has_aux: bool, args: _Args, kwargs: _Kwargs, positions: Sequence[int]
) -> tuple[Tree, Tree, _Pullback]:
    variables = _Variables(op, fun, args, positions)
    traced = variables.trace(lambda *args: _split_aux(op, fun(*args, **kwargs), has_aux))
    value, aux = traced.call(variables.tensors)
    return value, aux, _Pullback(variables, traced)


def vjp(fun: Callable[..., Any], *primals: Tree, has_aux: bool = False) -> tuple[Any, ...]:
    """Gives `(value, pullback)`, and with `has_aux` `(value, pullback, aux)`.

    `pullback(cotangent)` gives a tuple with the cotangent of each primal.
    """
    pullbacks: list[_Pullback] = []

    def forward(*args: Any) -> Tree:
        value, aux, pullback = _vjp("vjp", fun, has_aux, args, {}, range(len(args)))
        pullbacks.append(pullback)
        return value, aux

    if _core.is_tracing():
        value, aux = forward(*primals)
        leaves = [Array(x) for x in pullbacks[0].variables.tensors]
    else:
        # Copies, since the caller may change its arrays before it calls the pullback.
        buffers = map(to_buffer, tree_leaves(primals), paths(flatten(primals)[1], "primals"))
        leaves = [copy_of(buffer, weak=buffer.is_weak) for buffer in buffers]
        trees = {"primals": unflatten(flatten(primals)[1], leaves)}
        value, aux = evaluate(lambda given: forward(*given["primals"]), trees, with_floats=True)

    @eager("primals", "cotangent", calls_back=True)
    def backward(primals: list[Array], cotangent: Tree) -> Tree:
        return pullbacks[0](primals, cotangent)

    pullback = functools.partial(backward, leaves)
    return (value, pullback, aux) if has_aux else (value, pullback)


def jacrev(fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Makes a function that gives the Jacobian: for each result, a tree of `[result..., argument...]`."""

    def body(args: _Args, kwargs: _Kwargs) -> Tree:
        value, aux, pullback = _vjp("jacrev", fun, has_aux, args, kwargs, pick_positions("jacrev", argnums, args))
        results, structure = flatten(value)
        for y, name in zip(results, paths(structure, "result"), strict=True):
            if y.dtype.kind != "f":
                raise error(f"jacrev: expected floats, but {name} is {y._value.type}")
        if not results:
            return (value, aux) if has_aux else value
        primals = [Array(x) for x in pullback.variables.tensors]
        ends = list(itertools.accumulate(y.size for y in results))

        def cotangent(unit: Array) -> Tree:
            pieces = zip(split(unit, ends[:-1]), results, strict=True)
            return unflatten(structure, [piece.reshape(y.shape) for piece, y in pieces])

        rows = _select(vmap(lambda unit: pullback(primals, cotangent(unit)))(eye(ends[-1])), argnums)

        def block(y: Array, end: int) -> Tree:
            return tree_map(lambda row: row[end - y.size : end].reshape(y.shape + row.shape[1:]), rows)

        jacobian = unflatten(structure, map(block, results, ends))
        return (jacobian, aux) if has_aux else jacobian

    return _transform(fun, body, functools.partial(pick_positions, "jacrev", argnums))


def _row_of(x: _core.Tensor, axis: int, name: str) -> tuple[Parameter, int]:
    """The type of one row, and the number of rows."""
    shape = x.type.shape
    if not -len(shape) <= axis < len(shape):
        raise error(f"vmap: {name} is {x.type}, which has no axis {axis} to map")
    size = shape.pop(axis)
    return Parameter(_core.Type(x.type.dtype, shape), x.is_weak), size


def _batch_size(sizes: dict[str, int]) -> int:
    if not sizes:
        raise error("vmap: map at least one argument, or give axis_size")
    (first, size), *others = sizes.items()
    for name, other in others:
        if other != size:
            counts = ["?" if n == _core.DYNAMIC else n for n in (size, other)]
            raise error(f"vmap: {first} gives {counts[0]} rows, but {name} gives {counts[1]}")
    return size


def vmap(
    fun: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0, *, axis_size: int | None = None
) -> Callable[..., Any]:
    """Makes a function that gives for each row of a batch what `fun` gives for that row.

    `in_axes` has an axis, or None for a shared value, for each positional argument or part of one.
    Keyword arguments are mapped along axis 0. Each row takes its own branches and trip counts.
    """
    prefix = tuple(in_axes) if isinstance(in_axes, list) else in_axes

    def body(args: _Args, kwargs: _Kwargs) -> Tree:
        leaves, structure = flatten((args, kwargs))
        of_args, of_kwargs = structure[2]
        axes = spread(prefix, of_args, "vmap: in_axes") + [0] * len(paths(of_kwargs))
        names = argument_paths(fun, range(len(args)), of_args) + paths(of_kwargs, "kwargs")
        mapped = {i: integer(axis, "in_axes") for i, axis in enumerate(axes) if axis is not None}
        batches = [tensor(leaves[i], names[i]) for i in mapped]
        rows = [_row_of(x, axis, names[i]) for x, (i, axis) in zip(batches, mapped.items(), strict=True)]
        sizes = {names[i]: size for i, (_, size) in zip(mapped, rows, strict=True)}
        if (given := optional_integer(axis_size, "axis_size")) is not None:
            sizes["axis_size"] = given
        size = _batch_size(sizes)

        def one_row(row: list[Array]) -> Tree:
            traced = dict(zip(mapped, row, strict=True))
            args, kwargs = unflatten(structure, [traced.get(i, leaf) for i, leaf in enumerate(leaves)])
            return fun(*args, **kwargs)

        traced = trace_leaves(one_row, [row for row, _ in rows])
        placed = [integer(axis, "out_axes") for axis in spread(out_axes, traced.result_structure, "vmap: out_axes")]
        function = _core.vmap(traced.function, list(mapped.values()), placed, size, here())
        return traced.transformed(function).call(batches)

    return _transform(fun, body, lambda args: ())


@eager("x")
def stop_gradient(x: Tree) -> Tree:
    """The same tree, which differentiation takes as a constant."""
    return tree_map(lambda leaf: Array(_core.stop_gradient(operand(leaf))), x)
