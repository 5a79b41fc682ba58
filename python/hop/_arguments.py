"""Picking the arguments of a user's function, and naming them in messages."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ._errors import error
from ._operands import integers
from ._tree import Structure, paths


def positional_names(fun: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(fun).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def argument_name(fun: Callable[..., Any], position: int) -> str:
    names = positional_names(fun)
    return f"argument {names[position] if 0 <= position < len(names) else position}"


def argument_paths(fun: Callable[..., Any], positions: Iterable[int], structure: Structure) -> list[str]:
    """The name of each leaf of a tuple that holds the arguments at `positions`."""
    parts = zip(positions, structure[2], strict=True)
    return [path for i, part in parts for path in paths(part, argument_name(fun, i))]


def pick_positions(op: str, argnums: int | Sequence[int], args: Sequence[Any], option: str = "argnums") -> list[int]:
    """The positions in `args` that `argnums` names, none of them negative."""
    given = integers(argnums, option)
    if not all(-len(args) <= i < len(args) for i in given):
        raise error(f"{op}: {option} is {argnums}, but the call has {len(args)} positional argument(s)")
    positions = [i % len(args) for i in given]
    if len(set(positions)) != len(positions):
        raise error(f"{op}: {option} is {argnums}, which names an argument twice")
    return positions
