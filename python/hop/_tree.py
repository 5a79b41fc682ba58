"""Trees: tuples, named tuples, lists, dicts and None, nested at will. All else is a leaf.

A structure is a tree without its leaves: `...` for a leaf, None for None, and otherwise
`(type, keys, children)`, where only a dict has keys.
"""

from collections.abc import Callable, Iterator
from typing import Any

from ._core import flatten as flatten
from ._core import unflatten as unflatten
from ._errors import error

type Tree = Any
type Structure = Any


def paths(structure: Structure, root: str = "") -> list[str]:
    """The expression for each leaf, such as `carry[0]['h']`."""
    return list(_walk(structure, root))


def _walk(structure: Structure, path: str) -> Iterator[str]:
    if structure is ...:
        yield path
    elif structure is not None:
        kind, keys, children = structure
        fields = getattr(kind, "_fields", None)
        for i, child in enumerate(children):
            step = f".{fields[i]}" if fields else f"[{keys[i] if keys else i!r}]"
            yield from _walk(child, path + step)


class _Star:
    def __repr__(self) -> str:
        return "*"


def describe(structure: Structure) -> str:
    """Such as `(*, {'h': *})`."""
    return repr(unflatten(structure, [_Star() for _ in paths(structure)]))


def flatten_like(tree: Tree, structure: Structure, what: str, model: str) -> list[Any]:
    """The leaves of `tree`, which must have `structure`. A message calls the two `what` and `model`."""
    leaves, found = flatten(tree)
    if found != structure:
        raise error(f"{what} has the structure {describe(found)}, but {model} has {describe(structure)}")
    return leaves


def spread(prefix: Tree, structure: Structure, what: str) -> list[Any]:
    """One value for each leaf of `structure`. A leaf or a None in `prefix` stands for a whole subtree."""
    leaves, outline = flatten(prefix)
    remaining = iter(leaves)

    def visit(short: Structure, full: Structure) -> Iterator[Any]:
        if short is None or short is ...:
            yield from [None if short is None else next(remaining)] * len(paths(full))
        elif isinstance(full, tuple) and short[:2] == full[:2] and len(short[2]) == len(full[2]):
            for short_child, full_child in zip(short[2], full[2], strict=True):
                yield from visit(short_child, full_child)
        else:
            raise error(f"{what} has the structure {describe(outline)}, but must fit {describe(structure)}")

    return list(visit(outline, structure))


def tree_leaves(tree: Tree) -> list[Any]:
    """The leaves from left to right, with a dict's in the order of its sorted keys."""
    return flatten(tree)[0]


def tree_map(f: Callable[..., Any], tree: Tree, *rest: Tree) -> Tree:
    """Applies `f` to the corresponding leaves of trees that have one structure."""
    leaves, structure = flatten(tree)
    others = [flatten_like(other, structure, "tree_map: a later tree", "the first") for other in rest]
    return unflatten(structure, [f(*row) for row in zip(leaves, *others, strict=True)])
