"""The benchmark's suite `torch`, at tiny sizes."""

from pathlib import Path

import pytest
import torch

from models import variants
from models.tasks import TASKS, make_task
from report import Row, model_table
from variants import Options, Variant
from worker import warm_up


@pytest.fixture(autouse=True)
def in_float32(fresh_torch: None) -> None:
    torch.set_default_dtype(torch.float32)


def shrink(size: int) -> int:
    return 4 + size % 3


def assert_agree(candidates: list[Variant], tolerance: float, folder: Path) -> None:
    options = Options("cpu", inductor=False, reference=str(folder), tf32=False, kind="model")
    for variant in candidates:
        reply = warm_up(variant, tolerance, options)
        assert reply.get("refusal") is None and reply["mismatch"] is None, reply


@pytest.mark.parametrize("name", TASKS)
def test_the_peers_of_a_row_agree(name: str, tmp_path: Path) -> None:
    task = make_task(name, shrink)
    assert_agree(list(variants.in_eager_mode(task)), task.tolerance, tmp_path)


def test_a_python_loop_and_its_scan_agree_with_eager_mode(tmp_path: Path) -> None:
    task = make_task("for_lstm_cell", shrink)
    candidates = [*variants.in_eager_mode(task), *variants.with_hop(task)]
    assert [variant.name for variant in candidates] == ["eager", "unbind", "nn.LSTM", "hop", "hop+scan"]
    assert_agree(candidates, task.tolerance, tmp_path)


def test_a_wrong_result_is_noticed(tmp_path: Path) -> None:
    task = make_task("rnn", shrink)
    [eager] = variants.in_eager_mode(task)
    assert_agree([eager], task.tolerance, tmp_path)
    task.batches[0][0].mul_(1.1)
    with pytest.raises(AssertionError, match="result 0 is off by"):
        assert_agree([eager], task.tolerance, tmp_path)


def test_the_table() -> None:
    times = {"hop": 0.002, "hop+scan": 0.0016, "eager": 0.01, "unbind": 0.005}
    row = Row("loop", "training", 0.002, 1.4, None, None, "unbind", 0.005, 1.5, times)
    assert model_table([row]).splitlines()[-1] == "| loop | 2 | 10 | 5 |  | **2.50** | 1.25 | 1.5 |"
