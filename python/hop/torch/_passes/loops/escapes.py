"""Finds the values of a loop's steps that later code uses, and decides how the scan gives them."""

import collections
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import fx

from ..._graph.nodes import storage_of
from ..._graph.rewriting import type_of
from .bodies import LEAST_PACKED
from .joins import JOINS
from .matching import Earlier, Loop, NoLoop
from .signatures import is_plain_tensor


class Use(NamedTuple):
    user: fx.Node
    step: int
    offset: int


@dataclass
class Escapes:
    finals: dict[Use, Earlier] = field(default_factory=dict)  # those that a carry holds after the last step
    stacked: dict[tuple[int, ...], list[Use]] = field(default_factory=dict)  # by the offsets that share an output


def find_escapes(loop: Loop, inputs: set[fx.Node], changed: set[int]) -> Escapes:
    """The nodes of `inputs` stay in the graph. The graph changes the storages `changed` in place."""
    inside = {node for step in loop.steps for node in step}
    # A join gets its own output, in which its pieces lie in order.
    uses: dict[tuple[fx.Node | None, int], list[Use]] = collections.defaultdict(list)
    for step, nodes in enumerate(loop.steps):
        for offset, node in enumerate(nodes):
            for user in () if node in inputs else node.users:
                if user not in inside:
                    uses[user if user.target in JOINS else None, offset].append(Use(user, step, offset))
    escaping = [(join, loop.steps[use.step][use.offset]) for (join, _), group in uses.items() for use in group]
    if any(storage_of(node) in changed for _, node in escaping):
        raise NoLoop("later code changes a step's result in place, in a way that Hop cannot follow")
    _check_aliases(inside, {node for join, node in escaping if not join})

    escapes, count = Escapes(), len(loop.steps)
    kinds: dict[tuple[fx.Node | None, Hashable], list[int]] = collections.defaultdict(list)
    for (join, offset), group in uses.items():
        node = loop.steps[-1][offset]
        if not is_plain_tensor(node):
            raise NoLoop("it gives a value that is not a tensor")
        if Earlier(offset, count - group[0].step) in loop.inits:
            escapes.finals |= {use: Earlier(offset, count - use.step) for use in group}
        elif group[0].step == count - 1:
            raise NoLoop("only its last step's value is used")  # so the other steps need not compute it
        else:
            kinds[join, (type_of(node), None if join else node.stack_trace)].append(offset)
    for (join, _), offsets in kinds.items():
        for shared in [offsets] if join or len(offsets) >= LEAST_PACKED else [[offset] for offset in offsets]:
            escapes.stacked.setdefault(tuple(sorted(shared)), []).extend(u for o in shared for u in uses[join, o])
    return escapes


def _check_aliases(inside: set[fx.Node], escaping: set[fx.Node]) -> None:
    """A scan's results are new tensors, and the caller could tell them from views."""
    returned = set(map(storage_of, next(iter(inside)).graph.output_node().all_input_nodes))
    outside = {operand for node in inside for operand in node.all_input_nodes} - inside
    sharing = collections.Counter(map(storage_of, escaping | outside))
    if any(storage in returned and sharing[storage] > 1 for storage in map(storage_of, escaping)):
        raise NoLoop("it returns views that share memory; clone them")
