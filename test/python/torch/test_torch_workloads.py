"""The benchmark's recurrences through the backend, as written, against plain loops in float64."""

import pytest
from torch_checks import assert_same, compile_hop

from suites import Case
from with_torch import PLAIN, TRACED, cloning_scan, load, plain_scan
from workloads import WORKLOADS


@pytest.mark.parametrize("name", WORKLOADS)
def test_values_and_gradients(name: str) -> None:
    case = Case(WORKLOADS[name], "float64")
    inputs = load(case)
    got = compile_hop(case.rollout(TRACED, cloning_scan))(*inputs)
    assert_same(got, case.rollout(PLAIN, plain_scan)(*inputs), inputs)
