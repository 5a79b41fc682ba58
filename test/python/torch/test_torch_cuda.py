"""The CUDA path, as far as it can be checked: on a GPU if there is one, and else in pieces."""

import os
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import pytest
import torch
from torch import Tensor, fx
from torch._subclasses import FakeTensorMode
from torch_checks import check, leaf

import hop
from hop.torch._runtime import Kernel, Place, _tf32_target


@pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch sees no GPU")
def test_training_on_a_side_stream() -> None:
    def f(flow: Any, w: Tensor, h: Tensor, xs: Tensor) -> Any:
        return flow.scan(lambda h, x: (torch.tanh(h @ w + x), h.sum()), h, xs)

    with torch.cuda.stream(torch.cuda.Stream()):
        check(f, leaf(8, 8, device="cuda"), leaf(4, 8, device="cuda"), leaf(16, 4, 8, device="cuda"))


def graph_with_tensors_on(gpu: str) -> fx.Graph:
    graph = fx.Graph()
    mode = FakeTensorMode()
    for name, device in (("scale", "cpu"), ("x", gpu)):
        value = mode.fake_tensor_converter.from_meta_and_device(
            mode, torch.empty(2, device="meta"), torch.device("cpu")
        )
        value.fake_device = torch.device(device)
        graph.placeholder(name).meta["example_value"] = value
    return graph


def test_a_graph_runs_on_the_gpu_that_holds_its_tensors() -> None:
    graph = graph_with_tensors_on("cuda:1")
    assert Place.of(graph, {}) == Place(torch.device("cuda:1"), "cuda:1")
    for target in ("cpu", "cuda:0"):
        with pytest.raises(hop.Error, match="tensors that are on cuda:1"):
            Place.of(graph, {"target": target})


@pytest.mark.skipif("HOP_CUDA_DRIVER" not in os.environ, reason="there is no GPU and no simulator")
def test_tf32_follows_pytorchs_setting() -> None:
    targets = []

    def record(module: fx.GraphModule, inputs: list[Tensor]) -> Any:
        targets.append(Place.of(graph_with_tensors_on("cuda:0"), {}).target)
        return module

    compiled = torch.compile(lambda x: x @ x, backend=record)
    try:
        for precision in ("high", "highest"):
            torch.set_float32_matmul_precision(precision)
            compiled(torch.ones(2, 2))
    finally:
        torch.set_float32_matmul_precision("highest")
    assert targets == [_tf32_target(0), "cuda:0"]


def test_a_call_uses_pytorchs_allocator_and_current_stream(monkeypatch: pytest.MonkeyPatch) -> None:
    """The device is a mock, whose memory is the host's and whose kernels are the interpreter's."""
    gpu = torch.device("cuda:1")
    function = hop.trace(lambda x: x * 2, hop.ArrayType([None], np.float64))
    executable = mock.Mock(wraps=(real := function.compile("interp")))
    executable.run.side_effect = lambda *arguments: real.run(*arguments[:-1])
    monkeypatch.setattr(function, "compile", {"cuda:1": executable}.__getitem__)
    allocate = torch.empty
    empty = mock.Mock(side_effect=lambda shape, dtype, device: allocate(shape, dtype=dtype))
    kernel, x = Kernel(function, Place(gpu, "cuda:1")), torch.ones(3)

    monkeypatch.setattr(torch, "empty", empty)
    for stream in (0x1234, 0):
        monkeypatch.setattr(torch.cuda, "current_stream", {gpu: SimpleNamespace(cuda_stream=stream)}.__getitem__)
        assert kernel(x)[0].tolist() == [2, 2, 2]
        assert executable.run.call_args.args[-1] == stream
    # A result and a workspace each time: another stream must not get the first one's workspace.
    assert [call.kwargs["device"] for call in empty.call_args_list] == [gpu] * 4
