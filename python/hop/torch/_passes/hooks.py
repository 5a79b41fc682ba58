"""Puts each tensor hook where the whole of its tensor's gradient passes through it.

Dynamo records `h.register_hook(f)` as a node that gives `h` again, for later ops alone. In eager mode
the hook also sees the gradient of the earlier ones, and the first hook to be registered runs first.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn.functional import linear
from torch.utils._pytree import tree_leaves

from .._errors import UnsupportedError
from .._graph import cells, transform_ops
from .._graph.nodes import example, is_float_tensor, is_tuple_item, line_of, name_of, subgraph, walk
from .._graph.operands import carries_of, has_carries
from .._graph.rewriting import add_call
from .writes import writers_of


def _refuse(hook: fx.Node, reason: str) -> UnsupportedError:
    return UnsupportedError(f"{line_of(hook)}: register_hook: {reason}")


def _only_for(hook: fx.Node, start: fx.Node) -> set[fx.Node]:
    """The hook, and the nodes after `start` that only compute what it captures. No gradient comes from those."""
    found = {hook}
    node = hook.prev if len(hook.args) > 2 else start
    while node is not start:
        if node.users and found.issuperset(node.users):
            found.add(node)
        node = node.prev
    return found


def _gradient_users(node: fx.Node) -> Iterator[fx.Node]:
    return (user for user in node.users if user.op == "output" or (is_float_tensor(user) and name_of(user) != "detach"))


def _gate_and_state(x: Tensor, state: Any, w_ih: Tensor, w_hh: Tensor, b_ih: Any = None, b_hh: Any = None) -> Any:
    from_input, from_state = linear(x, w_ih, b_ih), linear(state[0], w_hh, b_hh)
    _, c = cells.lstm(from_input, from_state, *state)
    return (from_input + from_state).chunk(4, -1)[3].sigmoid().to(c.dtype), c


def _gated(gate: Tensor, c: Tensor) -> Tensor:
    return gate * c.tanh()


def _show_use_in_cell(c: Any) -> None:
    """On the CPU, `LSTMCell` computes `h` from the very `c` that it returns, so a hook on `c` sees that use too."""
    cell = c.args[0] if is_tuple_item(c) and c.args[1] == 1 else None
    if cell is None or cell.target is not torch.lstm_cell or not example(c).is_cpu:
        return
    cell.target = _gate_and_state
    with c.graph.inserting_before(max(cell.users).next):
        for item in [item for item in cell.users if item.args[1] == 0]:
            h = add_call(c.graph, cell, example(item), _gated, item, c)
            item.replace_all_uses_with(h, lambda user, h=h: user is not h)
            item.meta["example_value"] = torch.empty_like(example(h))


def _place(hook: fx.Node) -> None:
    tensor, body, *captured = tree_leaves(hook.args)
    writers = writers_of(tensor) if example(tensor)._version else []
    writers = [node for node in writers if name_of(node) != "register_hook"]
    if writers and writers[-1] > hook:
        # Only PyTorch can keep a hook on the old value, and it sees no use inside a program of Hop's.
        if any(user < hook and user not in writers for user in _gradient_users(tensor)):
            raise _refuse(hook, "its tensor is used before it, and changed in place after it; change a clone")
        return
    hook.replace_all_uses_with(tensor)
    while tensor.target is transform_ops.hook:
        tensor = tensor.args[0]
    made = max([tensor, *writers])
    users = {user for user in _gradient_users(tensor) if user > made} - _only_for(hook, made)
    ready = max([made, *captured])
    while ready.next.op == "placeholder" or is_tuple_item(ready.next):
        ready = ready.next
    if any(user <= ready for user in users):
        raise _refuse(hook, "it captures a tensor that is made after its own tensor is first used; register it sooner")
    hook.target, hook.args = transform_ops.hook, (tensor, body, *captured)
    hook.meta["example_value"] = example(tensor).clone()
    if ready.next is not body and ready is not body:
        ready.append(body)
    body.append(hook)
    for user in users:
        user.replace_input_with(tensor, hook)


def _check_carries(loop: fx.Node) -> None:
    """In a plain loop, a hook on the incoming carry would also see the gradient of its uses in the step before."""
    *_, graph = (body.graph for body in map(subgraph, loop.all_input_nodes) if body)
    carries = graph.find_nodes(op="placeholder")[: len(carries_of(loop))]
    for old, new in zip(carries, tree_leaves(graph.output_node().args), strict=False):
        for hook in (user for user in old.users if user.target is transform_ops.hook):
            if any(user.op != "output" for user in _gradient_users(new)):
                raise _refuse(hook, "it would miss part of the incoming carry's gradient; register it on the new carry")


def place_hooks(module: fx.GraphModule) -> None:
    nodes = list(walk(module.graph.nodes))
    hooks = [node for node in nodes if name_of(node) == "register_hook" and node.op == "call_function"]
    for hook in hooks:
        _show_use_in_cell(hook.args[0])
    for hook in hooks:
        _place(hook)
    for loop in filter(has_carries, nodes if hooks else []):
        _check_carries(loop)
