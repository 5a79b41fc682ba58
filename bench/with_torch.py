"""PyTorch: eager, its recurrent modules and Inductor. Eager in f64 is also the reference."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch._higher_order_ops import scan, while_loop
from torch.utils import _pytree as tree

from reference import Reference
from suites import Case
from variants import Options, Variant
from workloads import Math


def plain_scan(step: Any, carry: Any, xs: Any) -> Any:
    ys = []
    for x in xs.unbind():
        carry, y = step(carry, x)
        ys.append(y)
    return carry, torch.stack(ys)


def plain_while(condition: Any, body: Any, carry: Any) -> Any:
    while condition(*carry):
        carry = body(*carry)
    return carry


def cloning_scan(step: Any, init: Any, xs: Any) -> Any:
    return scan(lambda c, x: tree.tree_map(torch.clone, step(c, x)), init, xs)


def cloning_cond(predicate: Any, yes: Any, no: Any, x: Any) -> Any:
    return torch.cond(predicate, lambda x: yes(x).clone(), lambda x: no(x).clone(), (x,))


PLAIN = Math(torch, torch.sigmoid, torch.logsumexp, lambda p, yes, no, x: yes(x) if p else no(x), plain_while)
TRACED = Math(torch, torch.sigmoid, torch.logsumexp, cloning_cond, while_loop)


def load(case: Case, **placement: Any) -> Any:
    return tree.tree_map(lambda a: torch.tensor(a, requires_grad=True, **placement), case.inputs())


def list_leaves(inputs: Any) -> list[Any]:
    params, init, xs = inputs
    return [*(params[name] for name in sorted(params)), *init, xs]


def train(run: Callable[[], Any], dys: Any, leaves: list[Any]) -> list[Any]:
    loss = (run() * dys).sum()
    return [loss, *torch.autograd.grad(loss, leaves)]


def save_reference(case: Case, options: Options) -> None:
    inputs = load(case, dtype=torch.float64)
    ys = case.rollout(PLAIN, plain_scan, hoisted=True)(*inputs)
    Reference(options.reference, "forward").save([ys])
    dys = torch.tensor(case.cotangent(ys.shape))
    Reference(options.reference, "training").save(train(lambda: ys, dys, list_leaves(inputs)))


def fused_module(kind: str, wx: Any, wh: Any, bias: Any) -> tuple[Any, list[Any]]:
    """A recurrent module of `torch.nn` with these weights, and its parameters for them, which are transposed."""
    module = getattr(torch.nn, kind)(len(wx), len(wh), device=wx.device, dtype=wx.dtype)
    module.load_state_dict({"weight_ih_l0": wx.T, "weight_hh_l0": wh.T, "bias_ih_l0": bias, "bias_hh_l0": 0 * bias})
    return module, [module.weight_ih_l0, module.weight_hh_l0, module.bias_ih_l0]


def variants(case: Case, options: Options) -> Iterator[Variant]:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = options.tf32
    reference = Reference(options.reference, "forward")
    if not reference.path.exists():
        save_reference(case, options)
    dys = torch.tensor(case.cotangent(reference.load()[0].shape), device=options.device)
    params, init, xs = inputs = load(case, device=options.device)

    def finished(results: list[Any]) -> list[Any]:
        if options.device == "cuda":
            torch.cuda.synchronize()
        return results

    def both_modes(
        name: str, run: Callable[[], Any], training: Callable[[], list[Any]] | None = None
    ) -> Iterator[Variant]:
        forward = torch.no_grad()(run)
        backward = training or partial(train, run, dys, list_leaves(inputs))
        yield Variant(name, "forward", lambda: finished([forward()]))
        yield Variant(name, "training", lambda: finished(backward()))

    eager = case.rollout(PLAIN, plain_scan, hoisted=True)
    yield from both_modes("torch.eager", lambda: eager(*inputs))
    if vendor := case.workload.vendor:
        module, (wx, wh, bias) = fused_module(vendor, params["wx"], params["wh"], params["b"])
        state = tuple(s[None] for s in init) if len(init) > 1 else init[0][None]

        def run_module() -> Any:
            return module(xs, state)[0]

        def train_module() -> list[Any]:
            loss, dbias, dwh, dwx, *rest = train(run_module, dys, [bias, wh, wx, *init, xs])
            return [loss, dbias, dwh.T, dwx.T, *rest]

        yield from both_modes(f"torch.nn.{vendor}", run_module, train_module)
    if options.inductor:
        torch._dynamo.reset()
        compiled = torch.compile(case.rollout(TRACED, cloning_scan, hoisted=True), fullgraph=True)
        yield from both_modes("torch.inductor", lambda: compiled(*inputs))
