"""The benchmark's recurrences at full size, against plain loops in f64."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import import_torch
from suites import Case
from with_hop import MATH
from workloads import WORKLOADS

torch = import_torch()

from with_torch import PLAIN, load, plain_scan  # noqa: E402


def assert_close(got: Any, want: Any) -> None:
    want = want.detach().numpy()
    np.testing.assert_allclose(np.asarray(got), want, rtol=0, atol=1e-10 * np.abs(want).max(), strict=True)


@pytest.mark.parametrize("name", WORKLOADS)
def test_values_and_gradients(name: str) -> None:
    case = Case(WORKLOADS[name], "float64")
    inputs, tensors = case.inputs(), load(case)
    ys = case.rollout(PLAIN, plain_scan)(*tensors)
    dys = case.cotangent(ys.shape)
    loss = (ys * torch.tensor(dys)).sum()
    loss.backward()

    def forward(inputs: Any) -> Any:
        return case.rollout(MATH, hop.scan)(*inputs)

    assert_close(hop.jit(forward)(inputs), ys)
    value, gradients = hop.jit(hop.value_and_grad(lambda inputs, dys: (forward(inputs) * dys).sum()))(inputs, dys)
    assert_close(value, loss)
    hop.tree_map(lambda gradient, tensor: assert_close(gradient, tensor.grad), gradients, tensors)
