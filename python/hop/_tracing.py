"""Turning a Python function of trees into a C++ function of tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from . import _core, _data
from ._array import Array
from ._errors import here
from ._operands import flatten_tensors, operand, tensor, unflatten_tensors
from ._tree import Structure, Tree, flatten, unflatten


@dataclass(frozen=True)
class Parameter:
    type: _core.Type
    is_weak: bool = False


def parameter_for(value: _core.Tensor | _core.Buffer) -> Parameter:
    return Parameter(value.type, value.is_weak)


def weaken(values: Sequence[_core.Tensor], weak: Sequence[bool]) -> list[_core.Tensor]:
    """The IR has no weak types, so they are put back after each function's boundary."""
    return [_core.weak(operand(Array(x))) if is_weak else x for x, is_weak in zip(values, weak, strict=True)]


@dataclass(frozen=True)
class Traced:
    """A function, with what C++ does not keep of its results."""

    function: _core.Function
    result_structure: Structure
    weak_results: list[bool]

    def transformed(self, function: _core.Function) -> "Traced":
        return replace(self, function=function)

    def call(self, arguments: Sequence[_core.Tensor]) -> Tree:
        """Applies it inside the current trace."""
        results = _core.call(self.function, arguments, here())
        return unflatten_tensors(self.result_structure, weaken(results, self.weak_results))

    def specialize(self, executable: _core.Executable, captured: Sequence[_core.Buffer] = ()) -> _core.Specialization:
        return _core.Specialization(executable, self.result_structure, self.weak_results, captured)


def trace_leaves(body: Callable[[list[Array]], Tree], parameters: Sequence[Parameter]) -> Traced:
    structure, weak = None, list[bool]()

    def flat_body(arguments: Sequence[_core.Tensor]) -> list[_core.Tensor]:
        nonlocal structure
        arguments = weaken(arguments, [parameter.is_weak for parameter in parameters])
        results, structure = flatten_tensors(body([Array(x) for x in arguments]), "result")
        weak.extend(result.is_weak for result in results)
        return results

    function = _core.trace(flat_body, [parameter.type for parameter in parameters], here())
    return Traced(function, structure, weak)


def stage_arrays(tree: Tree) -> Tree:
    """Makes each array in `tree` a traced one, and leaves all else, Python's numbers too, as it is."""
    leaves, structure = flatten(tree)
    return unflatten(structure, [Array(tensor(leaf)) if _data.is_array(leaf) else leaf for leaf in leaves])
