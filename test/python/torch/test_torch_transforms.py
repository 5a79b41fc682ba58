"""`torch.func`, checkpoints and hooks, in a loop and around one."""

from typing import Any

import pytest
import torch
from torch import Tensor, func, nn
from torch.utils.checkpoint import checkpoint
from torch_checks import PLAIN, TORCH, assert_same, check, compile_hop, compiled_programs, leaf

from hop.torch import FallbackWarning

INTERP: dict[str, Any] = {"options": {"target": "interp"}}
# PyTorch's forward mode uses TorchScript.
pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")


def rnn(flow: Any, w: Tensor, xs: Tensor) -> Any:
    return flow.scan(lambda h, x: (torch.tanh(h @ w + x), h * x), torch.zeros_like(xs[0]), xs)


def test_a_hamiltonian_net_takes_a_gradient_in_each_step() -> None:
    net = nn.Sequential(nn.Linear(2, 3), nn.Softplus(), nn.Linear(3, 1))

    def f(flow: Any, q: Tensor, p: Tensor, steps: Tensor) -> Any:
        def energy(q: Tensor, p: Tensor) -> Any:
            each = net(q) + p * p
            return each.sum(), each.argmax()

        def step(state: Any, dt: Tensor) -> Any:
            (dq, dp), (total, largest) = func.grad_and_value(energy, (0, 1), has_aux=True)(*state)
            return (state[0] + dt * dp, state[1] - dt * dq), (total, largest)

        return flow.scan(step, (q, p), steps)

    arguments = leaf(2, 2), leaf(2, 2), leaf(3)
    again = check(f, *arguments, parameters=net.parameters(), **INTERP)
    with torch.no_grad():
        again(*arguments)


def test_jacobians_and_a_pullback_that_is_used_twice() -> None:
    def f(flow: Any, w: Tensor, xs: Tensor) -> Any:
        def field(h: Tensor) -> Tensor:
            return (h @ w).sin()

        def step(h: Tensor, x: Tensor) -> Any:
            y, pullback = func.vjp(field, h)
            (back,) = pullback(pullback(x)[0])
            _, (forth, none) = func.jvp(lambda h: (field(h), x * 2), (h,), (x,))
            return y + back + forth + none, func.jacrev(field)(h) + func.hessian(lambda h: field(h).sum())(h)

        return flow.scan(step, xs[0] * 2, xs)

    again = check(f, leaf(2, 2), leaf(3, 2), **INTERP)
    with torch.no_grad():
        again(leaf(2, 2), leaf(3, 2))


def test_gradients_for_each_row_of_a_loop_inside_a_loop() -> None:
    def f(flow: Any, w: Tensor, tasks: Tensor) -> Any:
        def learn(w: Tensor, batch: Tensor) -> Any:
            slopes = func.vmap(func.grad(lambda w, xs: rnn(flow, w, xs)[1].sum()), (None, 1), 2)(w, batch)
            return w - 0.1 * slopes.mean(2), slopes

        return flow.scan(learn, w, tasks)

    check(f, leaf(2, 2), leaf(2, 3, 4, 2), **INTERP)


def test_each_row_of_a_vmap_takes_its_own_branch_and_trips() -> None:
    def row(flow: Any, x: Tensor, limit: Tensor) -> Any:
        a, b = flow.cond(x[0] > 0, lambda x: (x.sqrt(), x * limit), lambda x: (-x, x.cos()), (x,))
        return flow.while_loop(lambda n, y: y.sum() < limit, lambda n, y: (n + 1, y * y + a), (x.argmax() * 0, b))

    xs, limit = torch.tensor([[0.5, 1.0], [-0.3, -0.4], [0.1, 0.2]], requires_grad=True), torch.tensor(3.0)
    got = compile_hop(lambda xs: torch.vmap(lambda x: row(TORCH, x, limit))(xs), **INTERP)(xs)
    assert_same(got, PLAIN.map(lambda x: row(PLAIN, x, limit), xs), xs)
    assert len(got[0].unique()) > 1


def test_a_vmap_checks_its_indices_and_may_change_its_rows() -> None:
    def f(flow: Any, table: Tensor, ids: Tensor) -> Any:
        def step(h: Tensor, ids: Tensor) -> Any:
            own = h * 2
            picked, shared = torch.vmap(lambda r, i: (r.add_(1).gather(0, i), h.sum()), out_dims=(0, None))(own, ids)
            return own + picked, shared

        return flow.scan(step, table, ids)

    again = check(f, leaf(2, 3), torch.tensor([[[0], [2]], [[1], [1]]]), **INTERP)
    with pytest.raises(IndexError, match="gather: an index is out of range"):
        again(leaf(2, 3), torch.tensor([[[0], [3]], [[1], [1]]]))


def test_a_transform_outside_a_loop_may_run_in_pytorch() -> None:
    def f(flow: Any, x: Tensor) -> Any:
        in_hop = func.jacrev(torch.sin)(x)
        return in_hop, func.vmap(func.grad(torch.i0))(x), func.jvp(torch.i0, (x,), (x,))

    with pytest.warns(FallbackWarning, match="i0") as caught:
        check(f, leaf(2), **INTERP)
    assert sum(warning.category is FallbackWarning for warning in caught) == 2


def test_no_grad_under_a_jvp_is_refused() -> None:
    def frozen(h: Tensor) -> Tensor:
        with torch.no_grad():
            return h.sin()

    with pytest.raises(Exception, match="in scan: no_grad: it would stop the gradient but not the tangent"):
        check(lambda flow, xs: flow.scan(lambda h, x: func.jvp(frozen, (h,), (x,)), xs[0] * 2, xs), leaf(2, 2))


def test_a_checkpoint_in_a_scan_saves_only_the_carries() -> None:
    def f(flow: Any, ws: Tensor, h: Tensor) -> Any:
        def layer(h: Tensor, w: Tensor) -> Tensor:
            return h + torch.tanh(torch.tanh(h @ w) @ w)

        return flow.scan(lambda h, w: (checkpoint(layer, h, w, use_reentrant=False), []), h, ws)

    with compiled_programs() as programs:
        check(f, leaf(3, 4, 4), leaf(2, 4), **INTERP)
    assert "math.tanh" in programs[-1]


def test_a_checkpoint_around_a_loop_saves_only_its_inputs() -> None:
    def f(flow: Any, w: Tensor, xs: Tensor) -> Any:
        return checkpoint(lambda xs: rnn(flow, w, xs.exp())[1].sum(), xs, use_reentrant=False) + 1

    w, xs, saved = leaf(2, 2), leaf(5, 2), []
    compiled = compile_hop(f, **INTERP)
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        got = compiled(TORCH, w, xs)
    assert {x.data_ptr() for x in saved if x.numel() > 1} == {w.data_ptr(), xs.data_ptr()}
    assert_same(got, f(PLAIN, w, xs), (w, xs))


def test_a_checkpoint_updates_a_buffer_once() -> None:
    def f(x: Tensor, count: Tensor) -> Tensor:
        return checkpoint(lambda x: (x * count.add_(1)).sin(), x, use_reentrant=False)

    x, count = leaf(2), torch.ones(())
    assert_same(compile_hop(f, **INTERP)(x, count), (2 * x).sin(), x)
    assert count == 2


def test_hooks_see_all_of_a_gradient_in_the_order_of_their_registration() -> None:
    def f(flow: Any, w: Tensor, xs: Tensor) -> Any:
        def step(h: Tensor, x: Tensor) -> Any:
            h = h @ w
            h += x
            early, size = h.square(), x.norm()
            h.register_hook(lambda g: g.clamp(-1, 1))
            h.register_hook(lambda g: None)
            early.register_hook(lambda g: g / size)
            h.register_hook(lambda g: 3 * g)
            return h, early * 5

        last, ys = flow.scan(step, xs[0] * 2, xs)
        total = ys.sum()
        ys.register_hook(torch.sign)
        return last, total, ys.sin()

    check(f, leaf(2, 2), leaf(3, 2), **INTERP)


def test_hooks_on_a_cells_state_in_a_python_loop_and_in_a_while_loop() -> None:
    cell = nn.LSTMCell(2, 2)

    def hooked(x: Tensor, state: Any) -> Any:
        state = cell(x, state)
        for part in state:
            part.register_hook(lambda g: g / (1 + g.norm()))
        return state

    def f(flow: Any, xs: Tensor) -> Any:
        state = xs[0].sin(), xs[0].cos()
        for x in xs:
            state = hooked(x, state)
        return flow.while_loop(lambda i, *_: i < 2, lambda i, *state: (i + 1, *hooked(xs[0], state)), (0, *state))

    with compiled_programs() as programs:
        check(f, leaf(12, 1, 2), parameters=cell.parameters(), **INTERP)
    assert "hop.scan" in programs[0]


def test_a_hook_that_would_miss_some_gradient_is_refused() -> None:
    def on_the_old_carry(h: Tensor, x: Tensor) -> Any:
        h.register_hook(torch.sign)
        h = h * x
        return h, h.sum()

    def too_late(h: Tensor, x: Tensor) -> Any:
        h = h * x
        y = h.sin()
        h.register_hook(lambda g: g * y)
        return h, y

    for step, advice in (on_the_old_carry, "register it on the new carry"), (too_late, "register it sooner"):
        with pytest.raises(Exception, match=rf"test_torch_transforms.py:\d+: register_hook: .*{advice}"):
            compile_hop(TORCH.scan)(step, leaf(2) * 2, leaf(3, 2))


class Squash(torch.autograd.Function):
    """It saves an operand, a result and another tensor, and its gradient is not that of its forward."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor) -> Tensor:
        return x.tanh()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, y: Tensor) -> None:
        ctx.save_for_backward(inputs[0], y, y.cos().detach())

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> Tensor:
        x, y, other = ctx.saved_tensors
        return g * (x + y * y + other)


def test_a_custom_function_keeps_its_rule_under_transforms_and_in_a_second_derivative() -> None:
    def f(flow: Any, xs: Tensor) -> Any:
        def step(h: Tensor, x: Tensor) -> Any:
            return torch.vmap(Squash.apply)(h * x), func.grad(lambda h: Squash.apply(h).square().sum())(h)

        return flow.scan(step, xs[0] * 2, xs)

    check(f, leaf(2, 3), **INTERP)


class Rotate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, turn: Tensor) -> Tensor:
        ctx.save_for_backward(z, turn)
        return z * turn

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> Any:
        z, turn = ctx.saved_tensors
        return g * turn.conj(), g * z.conj()


def test_user_code_sees_complex_gradients_as_pytorch_has_them() -> None:
    def f(flow: Any, z: Tensor, turns: Tensor) -> Any:
        def step(state: Any, parts: Tensor) -> Any:
            (z, count), turn = state, torch.complex(parts[0], parts[1])
            z = Rotate.apply(z, turn)
            z.register_hook(lambda g: g * 1j + g.real)
            (back,) = func.vjp(lambda z: z * z * turn, z)[1](turn)
            return (z + 0.1 * func.grad(lambda z: (z * turn).real.sum())(z), count + 1), back

        return flow.scan(step, (z, torch.zeros((), dtype=torch.int8)), turns)

    check(f, leaf(2, dtype=torch.complex128), leaf(3, 2, 2), **INTERP)


class Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, v: Tensor) -> Tensor:
        return (v > 0).to(v.dtype)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> Tensor:
        return slope / 2 if ctx.needs_input_grad[0] else slope * 0


def test_a_carry_that_starts_without_a_gradient_keeps_its_rules() -> None:
    def f(flow: Any, xs: Tensor) -> Any:
        def step(v: Tensor, x: Tensor) -> Any:
            leaked = v * 0.9
            if leaked.requires_grad:
                leaked.register_hook(lambda g: g * 3)
            return leaked - Step.apply(v) + x, x.sum()

        def trip(i: Tensor, v: Tensor) -> Any:
            return i + 1, v - Step.apply(v) + xs[0]

        looped = flow.while_loop(lambda i, v: i < 3, trip, (torch.tensor(0), torch.zeros(3)))[1]
        return flow.scan(step, torch.zeros(3), xs)[0] + looped

    check(f, leaf(4, 3), options={"target": "interp"})


def test_a_hook_sees_no_gradient_that_eager_mode_would_not_give_it() -> None:
    def f(flow: Any, xs: Tensor) -> Any:
        def step(h: Tensor, x: Tensor) -> Any:
            y = h * x
            y.register_hook(lambda g: g + 1)
            return torch.tanh(h + x), y

        return flow.scan(step, xs[0] * 1, xs)

    compiled, xs = compile_hop(f, options={"target": "interp"}), leaf(3, 2)
    assert_same(compiled(TORCH, xs)[0], f(PLAIN, xs)[0], xs)
    with pytest.raises(Exception, match="no second derivative through a hook"):
        torch.autograd.grad(compiled(TORCH, xs)[1].sum(), xs, create_graph=True)
