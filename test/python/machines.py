"""Builds libraries with hopc, and runs C programs on this machine, under qemu-user and in wasmtime."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import hop

HOPC = Path(hop.__file__).parents[2] / "bin" / "hopc"
INPUTS = Path(__file__).parent / "Inputs"
AARCH64_ROOT = Path("/usr/aarch64-linux-gnu")
STRICT = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wno-deprecated"]


def check(*command: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@dataclass(frozen=True)
class Machine:
    triple: str
    """Empty for this one."""
    tools: tuple[str, ...] = ()
    libc: Path = Path("/")

    def require(self) -> "Machine":
        if not HOPC.exists():
            pytest.skip("hopc is not built")
        for tool in ("clang-22", "llvm-nm-22", *self.tools):
            if not shutil.which(tool):
                pytest.skip(f"{tool} is not installed")
        if not self.libc.exists():
            pytest.skip(f"there is no C library for {self.triple} at {self.libc}")
        if self == WASM32:
            pytest.importorskip("wasmtime")
        return self

    @property
    def compiler(self) -> list[str]:
        return ["clang-22", f"--target={self.triple}", "-fuse-ld=lld"] if self.triple else ["clang-22"]

    def build(self, program: Path, library: Path, *flags: str) -> None:
        check(HOPC, "build", program, "-o", library, *flags, *(["--triple", self.triple] if self.triple else []))

    def link(self, library: Path, *sources_and_flags: Any) -> Path:
        program = library.parent / "main"
        folder = library.parent
        flags = [f"-I{folder}", f"-L{folder}", f"-l{library.name}", "-lm", "-o", program]
        check(*self.compiler, *STRICT, *sources_and_flags, *flags)
        return program

    def run(self, program: Path, *arguments: str) -> tuple[int, str]:
        """Gives the exit status and the standard error. It runs in the program's folder."""
        if self == WASM32:
            return run_in_wasmtime(program, arguments)
        emulator = ["qemu-aarch64", "-L", AARCH64_ROOT] if self == AARCH64 else []
        done = subprocess.run(
            [*emulator, program, *arguments], cwd=program.parent, capture_output=True, text=True, check=False
        )
        return done.returncode, done.stderr


HOST = Machine("")
AARCH64 = Machine("aarch64-linux-gnu", ("qemu-aarch64", "ld.lld-22"), AARCH64_ROOT / "lib/libc.so")
WASM32 = Machine("wasm32-wasi", ("wasm-ld-22",), Path("/usr/lib/wasm32-wasi/libc.a"))


def name_machine(machine: Machine) -> str:
    return machine.triple or "host"


def run_in_wasmtime(program: Path, arguments: tuple[str, ...]) -> tuple[int, str]:
    import wasmtime

    log, wasi = program.with_suffix(".log"), wasmtime.WasiConfig()
    wasi.argv = [program.name, *arguments]
    wasi.stderr_file = str(log)
    wasi.preopen_dir(str(program.parent), ".")
    store = wasmtime.Store()
    store.set_wasi(wasi)
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    start = linker.instantiate(store, wasmtime.Module.from_file(store.engine, program)).exports(store)["_start"]
    assert isinstance(start, wasmtime.Func)
    try:
        start(store)
    except wasmtime.ExitTrap as ended:
        return ended.code, log.read_text()
    return 0, log.read_text()


class Library:
    """A function, built for a machine and linked with Inputs/call_library.c."""

    def __init__(self, machine: Machine, folder: Path, function: hop.Function, *flags: str) -> None:
        self.machine, self.folder, self.function = machine.require(), folder, function
        (folder / "program.mlir").write_text(str(function))
        machine.build(folder / "program.mlir", folder / "program", *flags)
        self.header = (folder / "program.h").read_text()
        threads = ["-DCALLERS_THREADS"] if "set context.parallel_for" in self.header else []
        if "-pthread" in self.header:
            threads = ["-DOWN_THREADS", "-pthread", "-Wl,--wrap=pthread_create"]
        self.program = machine.link(folder / "program", INPUTS / "call_library.c", *threads)

    def list_imports(self) -> set[str]:
        return set(check("llvm-nm-22", "--undefined-only", "-j", self.folder / "libprogram.a").split())

    def get_macro(self, name: str) -> int | None:
        found = re.search(rf"#define PROGRAM_{name} (\d+)", self.header)
        return int(found[1]) if found else None

    def call(
        self, arguments: list[Any], like: list[Any], tape: int = 1, *, in_place: bool = True
    ) -> tuple[int, list[Any]]:
        """Gives the status, and results with the types of `like`."""
        arguments, like = [np.asarray(x) for x in arguments], [np.asarray(x) for x in like]
        extents = [
            extent
            for given, wanted in zip(arguments, self.function.argument_types, strict=True)
            for extent, static in zip(given.shape, wanted.shape, strict=True)
            if static is None
        ]
        words = np.array([tape, *extents, *(x.nbytes for x in like)], np.int64).tobytes()
        contents = b"".join(np.int64(x.nbytes).tobytes() + x.tobytes() for x in arguments)
        (self.folder / "in").write_bytes(words + contents)
        assert self.machine.run(self.program, "in", "out", *([] if in_place else ["apart"])) == (0, "")
        with (self.folder / "out").open("rb") as file:
            status = int(np.frombuffer(file.read(8), np.int64)[0])
            return status, [np.frombuffer(file.read(x.nbytes), x.dtype).reshape(x.shape) for x in like]
