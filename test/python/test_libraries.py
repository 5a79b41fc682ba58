"""Libraries for other machines give the interpreter's answers."""

from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import hop
from checks import normal
from machines import AARCH64, AARCH64_ROOT, HOPC, HOST, WASM32, Library, Machine, check, name_machine

on_other_machines = pytest.mark.parametrize("machine", [AARCH64, WASM32], ids=name_machine)
PROGRAMS = Path(__file__).parents[1] / "programs"


def trace_like(fun: Any, arguments: list[Any], dynamic: tuple[int, ...] = ()) -> hop.Function:
    """The arguments at the positions `dynamic` get a `?` first."""
    shapes = [(None, *x.shape[1:]) if i in dynamic else x.shape for i, x in enumerate(arguments)]
    return hop.trace(fun, *(hop.ArrayType(shape, x.dtype) for shape, x in zip(shapes, arguments, strict=True)))


def assert_close(got: list[Any], want: list[Any]) -> None:
    for position, (one, wanted) in enumerate(zip(got, map(np.asarray, want), strict=True)):
        tolerance = {"float32": 1e-5, "complex64": 1e-5, "float64": 1e-13}.get(wanted.dtype.name)
        if tolerance:
            np.testing.assert_allclose(one, wanted, tolerance, tolerance, err_msg=f"result {position}")
        else:
            assert one.tobytes() == wanted.tobytes(), f"result {position}"


def many_ops(w: Any, xs: Any, x: Any, d: Any, n: Any, half: Any, brain: Any) -> Any:
    def lstm(w: Any) -> Any:
        def step(state: Any, row: Any) -> Any:
            i, f, g, o = hop.split(hop.concatenate([row, state[0]]) @ w, 4)
            c = hop.sigmoid(f) * state[1] + hop.sigmoid(i) * hop.tanh(g)
            return (hop.sigmoid(o) * hop.tanh(c), c), c

        return hop.scan(step, (hop.zeros(6, np.float32),) * 2, xs)[1].sum()

    def power(y: Any) -> Any:
        return hop.while_loop(lambda v: v < 20, lambda v: v * (1.5 + y * y), y * 0 + 1)

    functions = (hop.exp, hop.log, hop.sin, hop.tanh, hop.sqrt, hop.erf, lambda v: v**v, lambda v: hop.atan2(v, v - 1))
    return [
        hop.value_and_grad(lstm)(w),
        hop.value_and_grad(power)(d[0]),
        [f(abs(v)) for f in functions for v in (x, d)],
        [xs.T @ xs, xs.max(0), xs.argmax(), xs[::-1].sum(1), x[n % 11], hop.fft.rfft(x[:8])],
        [n // 7, (n * n).astype(np.int8), n.astype(np.uint16) >> 3, n > 0, (x * 1e10).astype(np.int32)],
        [half * half, brain + brain, x.astype(np.float16), d.astype(ml_dtypes.bfloat16)],
    ]


@on_other_machines
def test_many_ops(machine: Machine, tmp_path: Path) -> None:
    x, n = normal(11, dtype=np.float32), (1000 * normal(11)).astype(np.int64)
    arguments = [normal(9, 24, dtype=np.float32), normal(13, 3, dtype=np.float32), x, normal(7), n]
    arguments += [x.astype(np.float16) / 256, x.astype(ml_dtypes.bfloat16)]
    function = trace_like(many_ops, arguments, dynamic=(1,))
    library, want = Library(machine, tmp_path, function), function.compile("interp")(*arguments)
    assert library.call(arguments, want, tape=1)[0] == 2  # HOP_TAPE_FULL
    status, got = library.call(arguments, want, tape=16)
    assert status == 0
    assert_close(got, want)
    # libm has only the rare paths, and a lane that is left over.
    assert not library.list_imports() & {"expf", "logf", "tanhf", "fmaf", "fmaxf", "__truncsfhf2", "__truncsfbf2"}
    assert library.get_macro("WORKSPACE_BYTES") is None


@pytest.mark.parametrize(("machine", "cpu"), [(AARCH64, "cortex-a53"), (WASM32, "generic")], ids=["aarch64", "wasm32"])
def test_exact_bits_and_threads(machine: Machine, cpu: str, tmp_path: Path, monkeypatch: Any) -> None:
    monkeypatch.setenv("HOP_NUM_THREADS", "3")

    def program(a: Any, tiny: Any) -> Any:
        # A uniform number is a fused multiply-add of random bits.
        return a @ a, hop.random.uniform(hop.random.key(1), (999,), np.float32, -0.3, 7.7), tiny * tiny

    arguments = [normal(96, 96, dtype=np.float32), np.full(4, 1e-20, np.float32)]
    function = trace_like(program, arguments)
    library = Library(machine, tmp_path, function, "--threads=3", "--cpu", cpu)
    want = function.compile("interp")(*arguments)
    status, (product, uniform, square) = library.call(arguments, want)
    assert status == 0
    np.testing.assert_allclose(product, want[0], atol=1e-4)
    assert uniform.tobytes() == np.asarray(want[1]).tobytes()
    assert (square == 0).all() == (machine == AARCH64)
    assert "fmaf" not in library.list_imports()
    # Hop's build compiles the pool for aarch64 if it finds these headers.
    assert ("-pthread" in library.header) == (machine == AARCH64 and (AARCH64_ROOT / "include/c++").exists())


def test_products_use_vector_instructions() -> None:
    HOST.require()
    for triple, instruction in [("aarch64", "fmla\tv"), ("arm64-apple-macos", "fmla.4s"), ("wasm32", "f32x4.mul")]:
        assert instruction in check(HOPC, "build", PROGRAMS / "tanh_rnn.mlir", "--triple", triple, "--emit", "asm")


# States


def shuffle_states(a: Any, b: Any, same: Any, matrix: Any, line: Any, ring: Any, xs: Any) -> Any:
    def step(carry: Any, x: Any) -> Any:
        buffer, at = carry
        return (buffer.at[at].set(x), at + 1), buffer[at]

    (ring_after, _), delayed = hop.scan(step, (ring, 0), xs)
    squared = matrix @ matrix
    return b, a, same, squared, hop.concatenate([line[1:], a[:1]]), ring_after, delayed, matrix + squared, line


@pytest.mark.parametrize("machine", [HOST, AARCH64, WASM32], ids=name_machine)
def test_states_change_in_place(machine: Machine, tmp_path: Path) -> None:
    shapes = [(70,), (70,), (3,), (20, 20), (90,), (50_000,), (5,)]
    arguments = [normal(*shape, seed=i, dtype=np.float32) for i, shape in enumerate(shapes)]
    function = trace_like(shuffle_states, arguments, dynamic=(2, 6))
    library = Library(machine, tmp_path, function, *(f"--state={i}={i}" for i in range(6)))
    want = function.compile("interp")(*arguments)
    for in_place in (True, False):
        status, got = library.call(arguments, want, in_place=in_place)
        assert status == 0
        assert_close(got, want)
    workspace = library.get_macro("WORKSPACE_BYTES")
    assert workspace is not None
    assert workspace < arguments[5].nbytes / 10


def test_a_large_state_is_not_copied(tmp_path: Path) -> None:
    def append(cache: Any, at: Any, row: Any) -> Any:
        return cache.at[at].set(row + cache[at - 1]), at + 1, cache[at] * 2

    arguments = [normal(4096, 16), np.int64(7), normal(16)]
    function = trace_like(append, arguments)
    library = Library(HOST, tmp_path, function, "--state=0=0", "--state=1=1")
    want = function.compile("interp")(*arguments)
    assert_close(library.call(arguments, want)[1], want)
    workspace = library.get_macro("WORKSPACE_BYTES")
    assert workspace is not None
    assert workspace < 1024


@pytest.mark.parametrize("machine", [HOST, WASM32], ids=name_machine)
def test_a_failed_call_leaves_its_states(machine: Machine, tmp_path: Path) -> None:
    def program(state: Any, other: Any, x: Any) -> Any:
        def grow(y: Any) -> Any:
            return hop.while_loop(lambda v: v < 100, lambda v: v * y, y, max_trips=20)

        return state + 1, other * hop.grad(grow)(x)

    states = [normal(3), normal(100)]
    function = trace_like(program, [*states, np.float64(2)], dynamic=(0,))
    library = Library(machine, tmp_path, function, "--state=0=0", "--state=1=1")
    trip_limit = library.call([*states, np.float64(1)], states, tape=50)
    assert trip_limit[0] == 1
    assert_close(trip_limit[1], states)
    status, got = library.call([*states, np.float64(2)], states, tape=50)
    assert status == 0
    assert_close(got, function.compile("interp")(*states, np.float64(2)))


def test_a_state_must_keep_its_extents(tmp_path: Path) -> None:
    short, long = normal(3), normal(4)
    library = Library(HOST, tmp_path, trace_like(lambda _, new: new, [short, long], (0, 1)), "--state=0=0")
    status, [state] = library.call([short, long], [short])
    assert status == -1  # HOP_INVALID_CALL
    assert_close([state], [short])
    assert_close(library.call([short, -short], [short])[1], [-short])


# Shared libraries


def build_shared(machine: Machine, folder: Path, *flags: str) -> None:
    machine.require().build(PROGRAMS / "while_power.mlir", folder / "power", "--shared", *flags)


@pytest.mark.parametrize("machine", [HOST, AARCH64], ids=name_machine)
def test_a_shared_library_exports_only_its_functions(machine: Machine, tmp_path: Path, monkeypatch: Any) -> None:
    scratch = tmp_path / "a b,$(c)"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    build_shared(machine, tmp_path, "--threads=2")
    assert not list(scratch.iterdir())
    exports = check("llvm-nm-22", "-D", "--defined-only", "-j", tmp_path / "libpower.so").split()
    assert exports == ["power_result_extents", "power_run", "power_workspace_bytes"]
    (tmp_path / "main.c").write_text("""
        #include "power.h"
        static _Alignas(HOP_WORKSPACE_ALIGNMENT) char workspace[POWER_WORKSPACE_BYTES + 1];
        int main(void) {
          double x = 3, start = 1, limit = 20, value = 0;
          return power_run_named(&x, &start, &limit, &value, workspace, 0) + (int)value;
        }
        """)
    assert machine.run(machine.link(tmp_path / "power", tmp_path / "main.c", "-Wl,-rpath,$ORIGIN")) == (27, "")


def test_a_wasm_module_imports_nothing(tmp_path: Path) -> None:
    build_shared(WASM32, tmp_path)
    import wasmtime

    store = wasmtime.Store()
    module = wasmtime.Module.from_file(store.engine, tmp_path / "power.wasm")
    names = {export.name for export in module.exports}
    assert names == {"memory", "__heap_base", "power_result_extents", "power_run", "power_workspace_bytes"}
    exports: Any = wasmtime.Instance(store, module, []).exports(store)
    memory, base = exports["memory"], (exports["__heap_base"].value(store) + 63) // 64 * 64
    memory.grow(store, 1)
    pointers = (base + 8 * np.arange(4)).astype(np.uint32)
    memory.write(store, np.array([3.0, 1, 20, 0]).tobytes() + pointers.tobytes(), base)
    assert exports["power_run"](store, base + 32, base + 44, base + 64, 0) == 0
    assert np.frombuffer(memory.read(store, base + 24, base + 32))[0] == 27
