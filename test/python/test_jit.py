"""What a compiled function takes, what it gives, and when it compiles again."""

import collections
import copy
import gc
import pickle
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_same, import_torch, normal

X = normal(4, 6)
identity = hop.jit(lambda x: x)


def test_it_traces_once_for_each_structure_and_type() -> None:
    traces = []

    @hop.jit
    def count(x: Any) -> Any:
        traces.append(x)
        return x

    arguments = [X, X[:2], X.astype(np.float32), X.reshape(6, 4), (X,), [X], {"a": X}, {"b": X}, 1.0, np.float64(1), 1]
    for argument in arguments * 2:
        assert_same(count(argument), argument)
    assert len(traces) == len(arguments)
    count({"a": X, "b": 1})
    count({"b": 2, "a": X + 1})
    assert len(traces) == len(arguments) + 1


def test_containers_come_back_as_they_went_in() -> None:
    point = collections.namedtuple("point", "x y")(X, None)
    tree = {"p": point, "o": collections.OrderedDict(z=1.0, a=[(), {}]), "n": None}
    result = identity(tree)
    assert_same(result, tree)
    assert type(result["p"]) is type(point)
    assert list(result["o"]) == ["z", "a"]
    assert identity(None) is None


def test_static_arguments() -> None:
    @hop.jit(static_argnums=1, static_argnames="mode")
    def repeat(x: Any, times: Any, mode: str = "add") -> Any:
        return x * times if mode == "add" else x**times

    n = np.arange(3)
    assert_same([repeat(n, 2), repeat(n, 2.0), repeat(n, times=3)], [n * 2, n * 2.0, n * 3])
    assert_same([repeat(n, 3, "power"), repeat(n, 2, mode="power")], [n**3, n**2])


def test_it_wraps_functions_and_methods() -> None:
    class Model:
        scale = 3

        @hop.jit(static_argnums=0)
        def apply(self, x: Any) -> Any:
            """Scales."""
            return self.scale * x

    assert_same(Model().apply(X), 3 * X)
    assert (Model.apply.__name__, Model.apply.__doc__) == ("apply", "Scales.")


@pytest.mark.parametrize("target", ["interp", hop.Target.cpu(threads=1)], ids=["interp", "one thread"])
def test_targets(target: Any) -> None:
    assert_same(hop.jit(hop.tanh, target=target)(X), np.tanh(X))


def _misaligned() -> Any:
    array = np.frombuffer(bytearray(X.nbytes + 1), np.float64, offset=1).reshape(X.shape)
    array[:] = X
    return array


def _record_field() -> Any:
    records = np.zeros(6, [("value", np.float64), ("tag", np.int32)])
    records["value"] = X[0]
    return records["value"]


LAYOUTS = {
    "transposed": X.T,
    "stepped": X[::2, 1::3],
    "reversed": X[::-1, ::-1],
    "broadcast": np.broadcast_to(X[0], (3, 6)),
    "empty": X[:0, ::2],
    "rank 0": np.array(2.5),
    "scalar": np.float32(2.5),
    "bools": (X > 0).T,
    "int32": X.astype(np.int32)[:, ::2],
    "big-endian": X.astype(">f8"),
    "misaligned": _misaligned(),
    "record field": _record_field(),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_layout(name: str) -> None:
    given = LAYOUTS[name]
    assert_same(identity(given), given.astype(given.dtype.newbyteorder("=")))


class OnlyDLPack:
    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_anything_with_dlpack() -> None:
    read_only = np.broadcast_to(X[0], (3, 6))
    assert_same(identity([OnlyDLPack(X[::-1].T), OnlyDLPack(read_only)]), [X[::-1].T, read_only])


def test_torch_tensors_in_and_out() -> None:
    torch = import_torch()
    x = torch.tensor(X)
    negated = torch.complex(x, x).conj().imag  # Its sign is a flag, which DLPack does not carry.
    got = identity([x.T[1:], torch.nn.Parameter(x), x > 0, negated, x[:0]])
    assert_same(got, [X.T[1:], X, X > 0, -X, X[:0]])
    assert torch.from_dlpack(got[1]).data_ptr() == np.asarray(got[1]).ctypes.data


@pytest.mark.parametrize("kind", ["numpy", "dlpack", "torch"])
def test_dense_data_is_not_copied(kind: str) -> None:
    data = np.zeros(3)
    wrap = import_torch().from_numpy if kind == "torch" else OnlyDLPack if kind == "dlpack" else np.asarray

    @hop.jit
    def read(x: Any) -> Any:
        data[:] = 7  # Tracing comes after the argument has been taken, and before it is read.
        return x

    assert_same(read(wrap(data)), np.full(3, 7.0))


def test_a_result_is_shared_read_only_and_outlives_its_array() -> None:
    result = identity(X)
    view = np.asarray(result)
    assert np.shares_memory(view, np.from_dlpack(result))
    assert not np.shares_memory(view, X)
    assert not view.flags.writeable
    assert np.array(result).flags.writeable
    del result
    identity(-X)
    assert_same(view, X)


def test_asarray_copies_and_converts() -> None:
    data = np.arange(3, dtype=np.uint8)
    array = hop.asarray(data, np.float32)
    other = np.zeros(3)
    kept = hop.asarray(other)
    other[0] = 1
    assert_same([array, kept], [data.astype(np.float32), np.zeros(3)])


def test_a_result_acts_as_a_python_value() -> None:
    result = identity(np.float32(1.5))
    assert (float(result), int(result), bool(result), result.item()) == (1.5, 1, True, 1.5)
    assert (str(result), f"{result:.2f}", repr(result)) == ("1.5", "1.50", "Array(1.5, dtype=float32)")
    assert "abc"[identity(1)] == "b"
    assert identity(X).tolist() == X.tolist()
    assert (result == None) is False  # noqa: E711
    restored = pickle.loads(pickle.dumps(copy.deepcopy(hop.ones(2))))
    assert restored.weak_type
    assert_same(restored, np.ones(2))


def test_nothing_keeps_the_arguments_or_the_function() -> None:
    def double(x: Any) -> Any:
        return 2 * x

    x = X.copy()
    compiled = hop.jit(double)
    compiled(x), compiled(OnlyDLPack(x)), hop.cos(x), hop.grad(hop.sum)(x)
    references = weakref.ref(x), weakref.ref(double)
    del x, double, compiled
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_threads_trace_and_call_at_once() -> None:
    total = hop.jit(lambda x: hop.scan(lambda s, v: (s + v, None), 0.0, x)[0])
    lengths = [1, 2, 3, 4] * 25
    with ThreadPoolExecutor(4) as pool:
        assert [float(x) for x in pool.map(lambda n: total(np.ones(n)), lengths)] == lengths


def test_python_runs_during_a_call() -> None:
    compiled = hop.jit(hop.sin)
    compiled(X)
    others_ran, outcome = threading.Event(), []

    def keep_calling() -> None:
        deadline = time.monotonic() + 10
        while not others_ran.is_set() and time.monotonic() < deadline:
            compiled(X)
        outcome.append(others_ran.is_set())

    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # Now a thread loses the GIL only where it lets go of it.
    try:
        caller = threading.Thread(target=keep_calling)
        caller.start()
        others_ran.set()
        caller.join()
    finally:
        sys.setswitchinterval(interval)
    assert outcome == [True]
