"""The benchmark's recurrences at full size, against plain loops in f64."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import import_torch
from workloads import WORKLOADS, Math, Workload

torch = import_torch()


def hop_while(cond: Any, body: Any, init: Any) -> Any:
    return hop.while_loop(lambda carry: cond(*carry), lambda carry: body(*carry), init)


def plain_while(cond: Any, body: Any, carry: Any) -> Any:
    while cond(*carry):
        carry = body(*carry)
    return carry


def plain_scan(step: Any, carry: Any, xs: Any) -> Any:
    ys = []
    for x in xs.unbind():
        carry, y = step(carry, x)
        ys.append(y)
    return carry, torch.stack(ys)


HOP = Math(hop, hop.sigmoid, hop.logsumexp, hop.cond, hop_while)
PLAIN = Math(torch, torch.sigmoid, torch.logsumexp, lambda p, yes, no, x: yes(x) if p else no(x), plain_while)


def rollout(workload: Workload, m: Math, scan: Any, inputs: Any) -> Any:
    p, init, xs = inputs
    project = workload.project or (lambda m, p, x: x)
    return scan(lambda carry, x: workload.step(m, p, carry, project(m, p, x)), init, xs)[1]


def assert_close(got: Any, want: Any) -> None:
    want = want.detach().numpy()
    np.testing.assert_allclose(np.asarray(got), want, rtol=0, atol=1e-10 * np.abs(want).max(), strict=True)


@pytest.mark.parametrize("name", WORKLOADS)
def test_values_and_gradients(name: str) -> None:
    workload, rng = WORKLOADS[name], np.random.default_rng(0)
    inputs = workload.make(rng)
    tensors = hop.tree_map(lambda x: torch.tensor(x, requires_grad=True), inputs)
    ys = rollout(workload, PLAIN, plain_scan, tensors)
    dys = rng.normal(size=ys.shape)
    loss = (ys * torch.tensor(dys)).sum()
    loss.backward()

    def forward(inputs: Any) -> Any:
        return rollout(workload, HOP, hop.scan, inputs)

    assert_close(hop.jit(forward)(inputs), ys)
    value, gradients = hop.jit(hop.value_and_grad(lambda inputs, dys: (forward(inputs) * dys).sum()))(inputs, dys)
    assert_close(value, loss)
    hop.tree_map(lambda gradient, tensor: assert_close(gradient, tensor.grad), gradients, tensors)
