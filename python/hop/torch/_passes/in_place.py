"""Rewrites changes in place as new values, which Hop can take and a loop can carry.

    row = out[2]                   out1 = put(out, (2,), h)
    out[2] = h            ->       out2 = out_of_place(mul_)(out1, 2)
    out.mul_(2)                    return take(out2, (2,))
    return row

Each use of a view takes that view again from the newest value of its tensor. A tensor that this cannot
be done for keeps its ops, and PyTorch runs them.
"""

import collections
import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx
from torch._dynamo.guards import install_guard
from torch._guards import GuardSource
from torch._subclasses import FakeTensor

from .._graph.mutation import may_change, written_by
from .._graph.nodes import example, is_higher_order, name_of, storage_of
from .._graph.rewriting import (
    add_call,
    call_as,
    is_left_to_pytorch,
    is_without_grad,
    leave_to_pytorch,
    mark_grad_modes,
    subgraphs,
    type_of,
)
from .._graph.windows import Window, erase_unused_windows, index_of, put, put_in_place, set_item, take, window_of
from .._lowering.program import RESHAPES_IN_PLACE

# A write through one of these reaches the tensor in a way that no copy of it can show.
_OPAQUE_VIEWS = {"_get_data_attr", "as_strided", "broadcast_to", "detach", "expand", "expand_as", "unfold"}
# An argument of the graph is copied back whole, which pays only if a loop writes to it.
_LEAST_WRITES_TO_AN_ARGUMENT = 3
_MADE_BY_DYNAMO = {GuardSource.CONSTANT, GuardSource.RANDOM_VALUE, GuardSource.SYNTHETIC_LOCAL}

# For each function below that changes a copy, the one that changes its argument.
IN_PLACE_FORMS: dict[Any, Callable[..., Tensor]] = {put: put_in_place}


def _on_a_copy(name: str, change: Callable[..., Any]) -> Callable[..., Tensor]:
    def in_place(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        change(x, *args, **kwargs)
        return x

    def copying(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return in_place(x.clone(), *args, **kwargs)

    copying.__name__ = name  # for messages
    IN_PLACE_FORMS[copying] = in_place
    return copying


@functools.cache
def _out_of_place(kind: str, target: Any, name: str) -> Callable[..., Tensor]:
    return _on_a_copy(name.replace(".", "_"), functools.partial(call_as, kind, target))


@functools.cache
def _with_view(kind: str, target: Any) -> Callable[..., Tensor]:
    """`f(x, value, *args)` is `x` with `value` in the view that `target` takes."""
    return _on_a_copy("copy_", lambda x, value, *args, **kw: call_as(kind, target, x, *args, **kw).copy_(value))


class _Tensor:
    """A tensor that is written to, and the nodes that share its memory."""

    def __init__(self, root: fx.Node) -> None:
        self.root = self.newest = root
        self.writes: dict[fx.Node, fx.Node] = {}  # and the alias that each goes through
        self.parents: dict[fx.Node, fx.Node] = {}  # the view or the root that each alias comes from
        self._renamings: set[fx.Node] = set()  # the aliases that are their parent itself, as a write's result is
        self.windows: dict[fx.Node, Window] = {}
        self.is_plain = root.op != "get_attr"

    def add_alias(self, node: fx.Node) -> None:
        if window := window_of(node):
            self.windows[node] = window
        parent = window.base if window else node.args[0] if node.args else None
        if not isinstance(parent, fx.Node) or storage_of(parent) != storage_of(node) or is_higher_order(node):
            self.is_plain = False
            return
        self.parents[node] = self.parents[parent] if parent in self._renamings else parent
        if written_by(node) or example(node) is example(parent):
            self._renamings.add(node)
        elif not window:
            # Taken again, it would be elsewhere: its offset counts from the storage's start, or its index has changed.
            by_tensor = any(isinstance(example(n), Tensor) for n in node.all_input_nodes[1:])
            self.is_plain &= name_of(node) != "as_strided" and (not by_tensor or name_of(node).endswith("_as"))

    def path(self, node: fx.Node) -> list[fx.Node]:
        """The views that lead from `node` to the root."""
        views = []
        while node in self.parents:
            views += [] if node in self._renamings else [node]
            node = self.parents[node]
        return views

    def can_be_rewritten(self, is_outermost: bool) -> bool:
        if not self.is_plain or any(name_of(write) in RESHAPES_IN_PLACE for write in self.writes):
            return False
        if any(name_of(view) in _OPAQUE_VIEWS for alias in self.writes.values() for view in self.path(alias)):
            return False
        # Autograd does not see such a write, and lets the gradient pass as if the old value were there.
        may_take_gradient = example(self.root).requires_grad or not is_outermost
        if may_take_gradient and any(
            map(is_without_grad, [*self.writes, *self.parents, self.root.graph.output_node()])
        ):
            return False
        if any(_draws(write) and not example(alias).is_contiguous() for write, alias in self.writes.items()):
            return False  # A copy with other strides would get other numbers.
        if self.root.op != "placeholder":
            return True
        repeats = max(collections.Counter(write.stack_trace for write in self.writes).values())
        return is_outermost and repeats >= _LEAST_WRITES_TO_AN_ARGUMENT and _source_of(self.root) is not None


def _draws(write: fx.Node) -> bool:
    op = getattr(torch.ops.aten, name_of(write), None)
    return any(torch.Tag.nondeterministic_seeded in getattr(op, name).tags for name in getattr(op, "overloads", list)())


def _source_of(placeholder: fx.Node) -> Any:
    """Where Dynamo's guards find the argument, if it is a tensor of the user's."""
    argument = placeholder.meta.get("grapharg")
    if argument is None or argument.source is None or argument.pass_arg_as_tensor:
        return None
    return None if argument.source.guard_source in _MADE_BY_DYNAMO else argument.source


def _fresh(like: Tensor) -> Tensor:
    value = torch.empty_like(like)
    if isinstance(value, FakeTensor):
        value.constant = None  # which would be memory that was never written
    return value


class _Rewriter:
    def __init__(self, graph: fx.Graph, is_outermost: bool) -> None:
        self._graph = graph
        self._tensors: dict[fx.Node, _Tensor] = {}  # by each node that shares its memory
        self._changed: set[int] = set()  # the storages that are still changed in place
        self._written = self._find_written(is_outermost)

    def _find_written(self, is_outermost: bool) -> list[_Tensor]:
        tensors: dict[int | None, _Tensor] = {}
        for node in self._graph.nodes:
            if (storage := storage_of(node)) in tensors:
                tensors[storage].add_alias(node)
            elif storage is not None:
                tensors[storage] = _Tensor(node)
            if (written := written_by(node)) and storage_of(written) is not None:
                tensors[storage_of(written)].writes[node] = written
            else:
                self._changed |= may_change(node)
        rewritten = []
        for storage, tensor in tensors.items():
            rewrite = tensor.writes and storage not in self._changed and tensor.can_be_rewritten(is_outermost)
            # A write that is left to PyTorch ends a loop, which has worked on a copy.
            if _source_of(tensor.root) and (rewrite or any(map(is_left_to_pytorch, tensor.writes))):
                _guard_against_overlap(tensor.root)
            if rewrite:
                rewritten.append(tensor)
                self._tensors |= dict.fromkeys([tensor.root, *tensor.parents], tensor)
            elif tensor.writes and storage is not None:
                self._changed.add(storage)
        return rewritten

    def run(self) -> None:
        writes = {write for tensor in self._written for write in tensor.writes}
        aliases = {alias for tensor in self._written for alias in tensor.parents}
        for node in list(self._graph.nodes):
            with self._graph.inserting_before(node):
                if node.op == "output":
                    self._copy_back(node)
                if node in writes:
                    self._write(node)
                elif node not in aliases and not self._tensors.keys().isdisjoint(node.all_input_nodes):
                    node.args, node.kwargs = self._operands(node, node.args), self._operands(node, node.kwargs)
        for node in reversed(self._graph.nodes):
            if not node.users and (node in writes or node in aliases):
                self._graph.erase_node(node)
        erase_unused_windows(self._graph)

    def _operands(self, user: fx.Node, arguments: Any) -> Any:
        read = functools.cache(lambda node: self._just_written(node, user) or self._read(node, user))
        return fx.map_arg(arguments, read)

    def _read(self, node: fx.Node, user: fx.Node) -> fx.Node:
        """The value that `node` has by now."""
        tensor = self._tensors.get(node)
        if tensor is None:
            return node
        value = tensor.newest
        for view in reversed(tensor.path(node)):
            value = self._take_again(tensor, view, value, user)
        return value

    def _take_again(self, tensor: _Tensor, view: fx.Node, parent: fx.Node, user: fx.Node) -> fx.Node:
        if window := tensor.windows.get(view):
            return add_call(self._graph, user, take(example(parent), window.entries), take, parent, window.entries)
        args, kwargs = fx.map_arg((view.args[1:], view.kwargs), lambda node: self._read(node, user))
        copy = self._graph.create_node(view.op, view.target, (parent, *args), kwargs)
        args, kwargs = fx.map_arg((copy.args, copy.kwargs), example)
        copy.meta = {**user.meta, "example_value": call_as(view.op, view.target, *args, **kwargs)}
        return copy

    def _just_written(self, node: fx.Node, user: fx.Node) -> fx.Node | None:
        """`h`, where `node` is `out[t]` and the last write was `out[t] = h`. A loop then need not carry `out`."""
        tensor = self._tensors.get(node)
        if tensor is None or tensor.newest.target is not put or user.op == "output":
            return None
        _, index, value = tensor.newest.args
        if not isinstance(value, fx.Node) or len(tensor.path(node)) != 1:
            return None
        window = tensor.windows.get(node)
        same = window is not None and window.entries == index and type_of(value) == type_of(node)
        stops_gradient = is_without_grad(tensor.newest) and not is_without_grad(user)
        return value if same and not stops_gradient and storage_of(value) not in self._changed else None

    def _write(self, write: fx.Node) -> None:
        target: Any = write.args[0]
        tensor = self._tensors[target]
        path = tensor.path(target)
        args: Any = write.args
        index = index_of(example(target), args[1]) if write.target is operator.setitem else None
        if index is not None and self._is_window(args[2], target, index):
            return  # the end of `out[t] += h`, which stores the view in itself
        args, kwargs = self._operands(write, args[1:]), self._operands(write, write.kwargs)
        if index is not None:
            value = self._change(write, target, put, index, args[1])
        elif write.target is operator.setitem:
            value = self._change(write, target, _out_of_place(write.op, set_item, "setitem"), *args)
        elif name_of(write) == "copy_" and len(args) == 1 and path and path[0] in tensor.windows:
            value = args[0]
        else:
            value = self._change(write, target, _out_of_place(write.op, write.target, name_of(write)), *args, **kwargs)
        for view in path:
            if window := tensor.windows.get(view):
                value = self._change(write, window.base, put, window.entries, value)
            else:
                args, kwargs = self._operands(write, view.args[1:]), self._operands(write, view.kwargs)
                change = _with_view(view.op, view.target)
                value = self._change(write, tensor.parents[view], change, value, *args, **kwargs)
        tensor.newest = value

    def _is_window(self, value: Any, base: fx.Node, index: Any) -> bool:
        tensor = self._tensors[base]
        if not isinstance(value, fx.Node) or self._tensors.get(value) is not tensor:
            return False
        path = tensor.path(value)
        window = tensor.windows.get(path[0]) if path else None
        return window is not None and window.entries == index and path[1:] == tensor.path(base)

    def _change(
        self, write: fx.Node, old: fx.Node, change: Callable[..., Tensor], *args: Any, **kwargs: Any
    ) -> fx.Node:
        node = add_call(self._graph, write, _fresh(example(old)), change, self._read(old, write), *args)
        node.kwargs = kwargs
        return node

    def _copy_back(self, output: fx.Node) -> None:
        for tensor in self._written:
            if tensor.root.op == "placeholder" and tensor.newest is not tensor.root:
                root, newest = tensor.root, tensor.newest
                leave_to_pytorch(add_call(self._graph, newest, example(root), Tensor.copy_, root, newest))
                tensor.newest = root


def _guard_against_overlap(argument: fx.Node) -> None:
    """Makes Dynamo compile again if a later call passes another view of the same memory."""
    placeholders = argument.graph.find_nodes(op="placeholder")
    others = [_source_of(node) for node in placeholders if node is not argument and storage_of(node) is not None]

    def has_own_storage(builder: Any, guard: Any) -> None:
        own, *rest = (
            f"{builder.arg_ref(s.name)}.untyped_storage()._cdata" for s in (guard.originating_source, *others) if s
        )
        code = [f"{own} not in [{', '.join(rest)}]"]
        builder.add_python_lambda_leaf_guard_to_root(code, code)

    install_guard(_source_of(argument).make_guard(has_own_storage))


def make_writes_functional(module: fx.GraphModule, is_outermost: bool = True) -> None:
    for inner in subgraphs(module):
        make_writes_functional(inner, is_outermost=False)
    if any(map(written_by, module.graph.nodes)):
        mark_grad_modes(module.graph, torch.is_grad_enabled() or not is_outermost)
        _Rewriter(module.graph, is_outermost).run()
