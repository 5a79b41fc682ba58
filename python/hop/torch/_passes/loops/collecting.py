"""Rewrites the ways to collect the steps' results in a tensor, so that no step takes that tensor.

    put(put(put(out, 0, a), 1, b), 2, c)    ->    put(out, 0:3, stack([a, b, c]))
    cat([cat([cat([out, a]), b]), c])       ->    cat([out, a, b, c])

The results can then be a scan's output. A carry would be slower for the first, and cannot grow as the second does.
"""

from typing import Any

import torch
from torch import fx

from ..._graph.nodes import example, storage_of
from ..._graph.rewriting import add_call, add_join, is_without_grad, shape_of, type_of
from ..._graph.windows import form_of, put, take, window_of
from .joins import JOINS, LEAST_EVENLY_SPACED, covering_run, moving_starts, pieces_and_axis
from .signatures import is_plain_tensor


def collect_after_the_loop(graph: fx.Graph, changed: set[int]) -> None:
    """`changed` holds the storages that change in place, which cannot be read later than they were."""
    _merge_puts(graph, changed)
    _merge_cats(graph, changed)


def _merge_puts(graph: fx.Graph, changed: set[int]) -> None:
    chains: dict[fx.Node, list[fx.Node]] = {}  # by their last put
    for node in graph.find_nodes(op="call_function", target=put):
        buffer, _, value = node.args
        if isinstance(value, fx.Node) and storage_of(value) not in changed and _fills_window(node):
            chain = chains.pop(buffer) if buffer in chains and _continues(chains[buffer], node) else []
            chain.append(node)
            chains[node] = chain
    long = [chain for chain in chains.values() if len(chain) >= LEAST_EVENLY_SPACED]
    for chain in long:
        _merge_chain(chain)
    if long:
        _merge_puts(graph, changed)  # A table that two loops fill has become a chain of rows.


def _fills_window(node: Any) -> bool:
    """Whether the window is at a fixed place, and the value needs no broadcast."""
    buffer, index, value = node.args
    if set(node.all_input_nodes) != {buffer, value} or not is_plain_tensor(value):
        return False
    sizes = iter(shape_of(example(buffer)))
    pairs = [(entry, 1 if entry is None else next(sizes)) for entry in index]
    shape = tuple(entry[1] if isinstance(entry, tuple) else size for entry, size in pairs if type(entry) is not int)
    return shape == shape_of(example(value))


def _continues(chain: list[Any], node: Any) -> bool:
    last = chain[-1]
    if len(last.users) > 1 or node.args[2] is last or is_without_grad(last) != is_without_grad(node):
        return False
    if type_of(last.args[2]) != type_of(node.args[2]) or form_of(last.args[1]) != form_of(node.args[1]):
        return False
    indices = [put.args[1] for put in [*chain[-2:], node]]
    return covering_run(indices[0], moving_starts(indices)) is not None


def _merge_chain(chain: list[Any]) -> None:
    last, indices = chain[-1], [node.args[1] for node in chain]
    starts = moving_starts(indices)
    [(i, positions)] = starts.items()
    index = (*indices[0][:i], covering_run(indices[0], starts), *indices[0][i + 1 :])
    values = [node.args[2] for node in chain][:: 1 if positions[0] < positions[1] else -1]
    join = torch.stack if isinstance(indices[0][i], int) else torch.cat
    dim = sum(not isinstance(entry, int) for entry in index[:i])
    joined = example(values[0]).new_empty(take(example(last), index).shape)
    with last.graph.inserting_before(last):
        last.args = chain[0].args[0], index, add_join(last.graph, last, joined, join, values, dim)
    for node in reversed(chain[:-1]):
        last.graph.erase_node(node)


def _merge_cats(graph: fx.Graph, changed: set[int]) -> None:
    cats: dict[fx.Node, tuple[list[fx.Node], int]] = {}
    for node in graph.nodes:
        if node.target in JOINS and (found := pieces_and_axis(node)) and not found[2]:
            pieces, dim, _ = found
            same = all(example(piece).dtype == example(node).dtype for piece in pieces)
            if same and changed.isdisjoint(map(storage_of, [node, *pieces])):
                cats[node] = list(pieces), dim

    def grows(old: fx.Node, new: fx.Node) -> bool:
        if old not in cats or new not in cats or is_without_grad(old) != is_without_grad(new):
            return False
        return cats[old][1] == cats[new][1] and old.stack_trace == new.stack_trace and cats[new][0].count(old) == 1

    returned = set(map(storage_of, graph.output_node().all_input_nodes))
    for node, (pieces, dim) in cats.items():
        if storage_of(node) not in returned and any(grows(node, user) for user in node.users):
            for user in list(node.users):
                _read_from_last_piece(user, pieces[-1], dim)
    inner = {node for node in cats if len(node.users) == 1 and grows(node, next(iter(node.users)))}
    for node, (pieces, dim) in cats.items():
        if node not in inner and not inner.isdisjoint(pieces):
            flat, waiting = [], pieces[::-1]
            while waiting:
                if (piece := waiting.pop()) in inner:
                    waiting += cats[piece][0][::-1]
                else:
                    flat.append(piece)
            node.target, node.args, node.kwargs = torch.cat, (flat, dim), {}
    for node in sorted(inner, reverse=True):
        graph.erase_node(node)


def _read_from_last_piece(node: fx.Node, piece: fx.Node, dim: int) -> None:
    """Makes `sequence[-1]`, after `sequence = cat([sequence, piece])`, a copy from the piece."""
    if not (window := window_of(node)) or is_without_grad(window.base) != is_without_grad(node):
        return
    i = [i for i, entry in enumerate(window.entries) if entry is not None][dim]
    entry, skipped = window.entries[i], shape_of(example(window.base))[dim] - shape_of(example(piece))[dim]
    start = entry[0] if isinstance(entry, tuple) else entry
    if type(start) is int and type(skipped) is int and start >= skipped:
        moved = (start - skipped, *entry[1:]) if isinstance(entry, tuple) else start - skipped
        index = (*window.entries[:i], moved, *window.entries[i + 1 :])
        with node.graph.inserting_before(node):
            view = add_call(node.graph, node, take(example(piece), index), take, piece, index)
        node.op, node.target, node.args, node.kwargs = "call_function", torch.clone, (view,), {}
