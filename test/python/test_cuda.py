"""The cuda target, and data that stays on the GPU or its simulator."""

import ctypes
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, import_torch, needs_cuda, normal

pytestmark = needs_cuda

HOST, GPU = (1, 0), (2, 0)
W, XS = normal(3, 3), normal(5, 3)


def step(w: Any, xs: Any, rate: Any) -> Any:
    def loss(w: Any) -> Any:
        return hop.scan(lambda h, x: (hop.tanh(h @ w + x), None), hop.zeros(3), xs)[0].sum()

    return w - rate * hop.grad(loss)(w)


def test_results_stay_on_the_gpu_if_an_argument_is_there() -> None:
    compiled, want = hop.jit(step, target="cuda"), step(W, XS, 0.1)
    from_host = compiled(W, XS, 0.1)
    once = compiled(hop.device_put({"w": W}, "cuda")["w"], XS, 0.1)
    twice = compiled(once, XS, 0.1)
    assert [x.__dlpack_device__() for x in (from_host, once, twice)] == [HOST, GPU, GPU]
    assert_same([from_host, once, twice], [want, want, step(want, XS, 0.1)])


def test_the_cpu_reads_what_is_on_the_gpu() -> None:
    x = hop.device_put(XS, "cuda:0")
    got = [x[1], x + 1, hop.jit(lambda: x)(), hop.asarray(x, np.float32), hop.device_put(x, "cpu")]
    assert_same(got, [XS[1], XS + 1, XS, XS.astype(np.float32), XS])
    assert {result.__dlpack_device__() for result in got} == {HOST}
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, copy=False)


def address_in(capsule: Any) -> int:
    """A DLPack tensor starts with the address of its elements."""
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_uint64.from_address(tensor).value


class Foreign:
    """Another library's array, which Hop can reach only through DLPack."""

    def __init__(self, array: hop.Array) -> None:
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__
        self.streams: list[int] = []

    def __dlpack__(self, *, stream: int) -> Any:
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


def test_dlpack_on_the_gpu_is_ordered_and_not_copied() -> None:
    x = Foreign(hop.device_put(XS, "cuda"))
    result = hop.jit(hop.negative, target="cuda")(x)
    assert (result.__dlpack_device__(), x.streams) == (GPU, [1])
    assert_same(result, -XS)
    assert address_in(hop.Array(hop._array.to_buffer(x)).__dlpack__()) == address_in(x.array.__dlpack__())
    # What an array keeps is its own, as on the host.
    assert address_in(hop.device_put(x, "cuda").__dlpack__()) != address_in(x.array.__dlpack__())


def test_run_on_device_pointers_and_the_default_stream() -> None:
    executable = hop.trace(hop.negative, hop.ArrayType(XS.shape, XS.dtype)).compile("cuda")
    size = executable.workspace_bytes()
    arrays = hop.device_put([XS, np.zeros_like(XS), np.zeros(size, bool)], "cuda")
    x, result, workspace = (address_in(array.__dlpack__()) for array in arrays)
    assert executable.run([x], [result], workspace, size, stream=0) == 0
    assert_same(arrays[1], -XS)


def call_driver(name: str, *arguments: Any) -> None:
    assert getattr(ctypes.CDLL(os.environ["HOP_CUDA_DRIVER"]), name)(*arguments) == 0


def count_waits() -> int:
    """Only the simulator counts."""
    count = getattr(ctypes.CDLL(os.environ["HOP_CUDA_DRIVER"]), "hop_simulator_count", None)
    return int(count(b"waits")) if count else 0


@pytest.fixture
def stream() -> Iterator[int]:
    context, handle = ctypes.c_void_p(), ctypes.c_void_p()
    call_driver("cuInit", 0)
    call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call_driver("cuCtxPushCurrent_v2", context)
    call_driver("cuStreamCreate", ctypes.byref(handle), 1)
    assert handle.value
    yield handle.value
    call_driver("cuStreamDestroy_v2", handle)
    call_driver("cuCtxPopCurrent_v2", ctypes.byref(context))
    call_driver("cuDevicePrimaryCtxRelease_v2", 0)


def test_calls_on_the_gpu_do_not_wait(stream: int) -> None:
    compiled = hop.jit(step, target="cuda")
    w, xs, rate = hop.device_put([W, XS, np.float64(0.1)], "cuda")
    w = compiled(w, xs, rate).block_until_ready()
    foreign, before = Foreign(xs), count_waits()
    w = compiled(w, xs, rate)
    with hop.on_stream(stream):
        w = compiled(w, foreign, rate)
    assert (count_waits(), foreign.streams) == (before, [stream])
    assert_same(w, step(step(step(W, XS, 0.1), XS, 0.1), XS, 0.1))
    assert_refused(lambda: hop.on_stream("default").__enter__(), "expected a CUstream")


def test_dlpack_makes_the_consumers_stream_wait(stream: int) -> None:
    result = hop.jit(hop.negative, target="cuda")(hop.device_put(XS, "cuda"))
    capsule, got = result.__dlpack__(stream=stream), np.empty_like(XS)
    pointers = map(ctypes.c_void_p, (got.ctypes.data, address_in(capsule), got.nbytes, stream))
    call_driver("cuMemcpyDtoHAsync_v2", *pointers)
    call_driver("cuStreamSynchronize", ctypes.c_void_p(stream))
    assert_same(got, -XS)


def test_tf32_is_an_option_of_the_target() -> None:
    x = normal(96, 96, dtype=np.float32)
    on_gpu = hop.device_put(x, "cuda")
    assert_same(hop.jit(hop.matmul, target="cuda")(on_gpu, x), x @ x, 1e-4)
    rounded = hop.jit(hop.matmul, target=hop.Target.cuda(allow_tf32=True))(on_gpu, x)
    assert_same(rounded, x @ x, 5e-2)
    if "simulator" in os.environ["HOP_CUDA_DRIVER"]:
        assert not np.allclose(rounded, x @ x, 1e-4, 1e-4)


def test_a_device_that_does_not_exist() -> None:
    assert_refused(lambda: hop.jit(hop.sin, target="cuda:99")(1.0), "no CUDA device 99")


def test_torch_tensors_on_a_side_stream() -> None:
    torch = import_torch()
    if not torch.cuda.is_available():
        pytest.skip("PyTorch sees no GPU")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.tensor(XS, device="cuda", requires_grad=True).exp().T
        result = torch.from_dlpack(hop.jit(hop.negative, target="cuda")(x))
        assert torch.equal(result, -x)
