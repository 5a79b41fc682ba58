"""The benchmark's recurrences through the backend, as written, against plain loops in float64."""

from typing import Any

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_map
from torch_checks import PLAIN, TORCH, assert_same, compile_hop

from workloads import WORKLOADS, Math


def cloning_cond(predicate: Any, yes: Any, no: Any, x: Any) -> Any:
    """Dynamo refuses a branch or a body that returns an alias."""
    return torch.cond(predicate, lambda x: yes(x).clone(), lambda x: no(x).clone(), (x,))


def cloning_scan(step: Any, init: Any, xs: Any) -> Any:
    return TORCH.scan(lambda carry, x: tree_map(torch.clone, step(carry, x)), init, xs)


TRACED = Math(torch, torch.sigmoid, torch.logsumexp, cloning_cond, TORCH.while_loop)
LOOPED = Math(torch, torch.sigmoid, torch.logsumexp, lambda p, yes, no, x: (yes if p else no)(x), PLAIN.while_loop)


@pytest.mark.parametrize("name", WORKLOADS)
def test_values_and_gradients(name: str) -> None:
    workload = WORKLOADS[name]
    project = workload.project or (lambda m, p, x: x)

    def rollout(m: Math, scan: Any, p: Any, init: Any, xs: Any) -> Any:
        return scan(lambda carry, x: workload.step(m, p, carry, project(m, p, x)), init, xs)

    inputs = tree_map(lambda a: torch.tensor(a, requires_grad=True), workload.make(np.random.default_rng(0)))
    got = compile_hop(rollout)(TRACED, cloning_scan, *inputs)
    assert_same(got, rollout(LOOPED, PLAIN.scan, *inputs), inputs)
