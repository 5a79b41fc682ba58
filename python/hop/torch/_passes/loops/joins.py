"""Turns a stack or a cat of many windows of one tensor, such as `stack([x[0], x[1], x[2]])`, into one op.

A rolled loop's inputs and outputs start in this form, which has an operand for each step.
"""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx

from ..._graph.nodes import example
from ..._graph.rewriting import add_call, type_of
from ..._graph.windows import WHOLE, Index, Window, form_of, take, window_of
from .signatures import is_plain_tensor

JOINS = (torch.stack, torch.cat, torch.concat, torch.concatenate, torch.vstack, torch.hstack)

LEAST_EVENLY_SPACED = 3
# Fewer scattered windows are cheaper to copy than to gather.
_LEAST_GATHERED = 16


def _start(entry: Any) -> int:
    return int(entry[0] if isinstance(entry, tuple) else entry if isinstance(entry, int) else 0)


def moving_starts(indices: Sequence[Index]) -> dict[int, tuple[int, ...]]:
    """The positions of each entry that is not the same in all the indices."""
    columns = (tuple(map(_start, entries)) for entries in zip(*indices, strict=True))
    return {i: column for i, column in enumerate(columns) if len(set(column)) > 1}


def covering_run(index: Index, starts: dict[int, tuple[int, ...]]) -> tuple[int, int, int] | None:
    """The one run that the windows make up, if they follow each other, forwards or backwards."""
    if len(starts) != 1:
        return None
    [(i, positions)] = starts.items()
    _, length, stride = index[i] if isinstance(index[i], tuple) else (0, 1, 1)
    gaps = set(np.diff(positions).tolist())
    gap = abs(min(gaps))
    if len(gaps) > 1 or (length > 1 and gap != length * stride):
        return None
    return min(positions), length * len(positions), gap if length == 1 else stride


def stack_windows(x: Tensor, index: Index, starts: dict[int, tuple[int, ...]], dim: int) -> Tensor:
    """The stack of the windows like `index` whose entry `i` starts at each of `starts[i]` in turn."""
    # Until the end, each entry keeps its axis, and the windows lie along a new first one.
    kept = [(entry, 1, 1) if isinstance(entry, int) else entry for entry in index]
    moving = list(starts)
    count = len(starts[moving[0]])
    if run := covering_run(index, starts):
        [axis] = moving
        block = take(x, (*kept[:axis], run, *kept[axis + 1 :]))
        block = torch.unflatten(block, axis, (count, kept[axis][1])).movedim(axis, 0)
        block = block.flip(0) if starts[axis][0] > starts[axis][1] else block
    else:
        front = list(range(len(moving)))
        block = take(x, tuple(WHOLE if i in starts else entry for i, entry in enumerate(kept))).movedim(moving, front)
        within = np.ix_(range(count), *(np.arange(kept[i][1]) * kept[i][2] for i in moving))
        positions = [np.array(starts[i])[within[0]] + steps for i, steps in zip(moving, within[1:], strict=True)]
        block = block[tuple(torch.tensor(p.tolist()) for p in positions)]
        block = block.movedim([axis + 1 for axis in front], [axis + 1 for axis in moving])
    return block.squeeze([i + 1 for i, entry in enumerate(index) if isinstance(entry, int)]).movedim(0, dim)


def cat_windows(x: Tensor, index: Index, starts: dict[int, tuple[int, ...]], dim: int) -> Tensor:
    block = stack_windows(x, index, starts, dim)
    return block.flatten(dim, dim + 1)


def pieces_and_axis(join: fx.Node) -> tuple[Sequence[fx.Node], int, bool] | None:
    """Its pieces, the axis that they lie along, and whether that axis is new."""
    given: dict[str, Any] = {"dim": 0, **dict(zip(("tensors", "dim"), join.args, strict=False)), **join.kwargs}
    pieces, dim = given["tensors"], given.get("axis", given["dim"])
    if isinstance(pieces, fx.Node) or type(dim) is not int or "out" in given or not all(map(is_plain_tensor, pieces)):
        return None
    # A cat skips an empty vector, which is how a list that grows by cat starts.
    pieces = [p for p in pieces if join.target is torch.stack or type_of(p) != ((0,), *type_of(join)[1:])]
    ranks, rank = {example(piece).ndim for piece in pieces}, example(join).ndim
    if join.target is torch.hstack:
        dim = min(1, rank - 1)
    return (pieces, dim % rank, ranks == {rank - 1}) if ranks in ({rank}, {rank - 1}) else None


def merge_joined_windows(graph: fx.Graph) -> None:
    for join in [node for node in graph.nodes if node.target in JOINS]:
        if found := pieces_and_axis(join):
            with graph.inserting_before(join):
                _merge_windows(join, *found)


def _merge_windows(join: fx.Node, pieces: Sequence[fx.Node], dim: int, stacks: bool) -> None:
    def kind(pair: tuple[fx.Node, Window | None]) -> Hashable:
        return pair[1] and (pair[1].base, form_of(pair[1].entries))

    def add(like: fx.Node, count: int, target: Any, *args: Any) -> fx.Node:
        shape = list(example(like).unsqueeze(dim).shape if stacks else example(like).shape)
        shape[dim] *= count
        return add_call(join.graph, join, example(like).new_empty(shape), target, *args)

    merged: list[fx.Node] = []
    blocks = set()
    for key, group in itertools.groupby(zip(pieces, map(window_of, pieces), strict=True), kind):
        nodes, windows = zip(*group, strict=True)
        starts = moving_starts([window.entries for window in windows]) if key else {}
        least = LEAST_EVENLY_SPACED if starts and covering_run(windows[0].entries, starts) else _LEAST_GATHERED
        if starts and len(nodes) >= least:
            merged.append(add(nodes[0], len(nodes), stack_windows if stacks else cat_windows, *windows[0], starts, dim))
            blocks.add(merged[-1])
        else:
            merged += nodes
    if blocks:
        merged = [add(p, 1, torch.unsqueeze, p, dim) if stacks and p not in blocks else p for p in merged]
        join.target, join.args, join.kwargs = torch.cat, (merged, dim), {}
