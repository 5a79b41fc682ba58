"""PyTorch: eager, its fused modules (oneDNN or cuDNN) and Inductor. Eager in f64 is also the reference."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch._higher_order_ops import scan, while_loop
from torch.utils import _pytree as tree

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


def save_reference(case: Case, options: Options) -> tuple[int, ...]:
    """Stores ys and the gradients, with the parameters in order of name, and gives the shape of ys."""
    params, init, xs = load(case, dtype=torch.float64)
    ys = case.rollout(PLAIN, plain_scan, hoisted=True)(params, init, xs)
    leaves = [*(params[name] for name in sorted(params)), *init, xs]
    gradients = torch.autograd.grad((ys * torch.tensor(case.cotangent(ys.shape))).sum(), leaves)
    np.savez(options.reference, ys.detach().numpy(), *(gradient.numpy() for gradient in gradients))
    return tuple(ys.shape)


def variants(case: Case, options: Options) -> Iterator[Variant]:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = options.tf32
    dys = torch.tensor(case.cotangent(save_reference(case, options)), device=options.device)
    _, init, xs = inputs = load(case, device=options.device)
    wait = torch.cuda.synchronize if options.device == "cuda" else lambda: None

    def both_modes(name: str, run: Callable[[], Any], leaves: list[Any]) -> Iterator[Variant]:
        forward = torch.no_grad()(run)
        yield Variant(name, "forward", lambda: (forward(), wait()))
        yield Variant(name, "training", lambda: (torch.autograd.grad((run() * dys).sum(), leaves), wait()))

    eager = case.rollout(PLAIN, plain_scan, hoisted=True)
    yield from both_modes("torch.eager", lambda: eager(*inputs), tree.tree_leaves(inputs))
    if vendor := case.workload.vendor:
        module = getattr(torch.nn, vendor)(xs.shape[-1], xs.shape[-1], device=xs.device, dtype=xs.dtype)
        state = tuple(s[None] for s in init) if len(init) > 1 else init[0][None]
        yield from both_modes(f"torch.nn.{vendor}", lambda: module(xs, state)[0], [*module.parameters(), *init, xs])
    if options.inductor:
        torch._dynamo.reset()
        compiled = torch.compile(case.rollout(TRACED, cloning_scan, hoisted=True), fullgraph=True)
        yield from both_modes("torch.inductor", lambda: compiled(*inputs), tree.tree_leaves(inputs))
