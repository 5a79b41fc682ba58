"""What compiled code tells gdb and perf."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

#: Threads share the second program.
SCRIPT = """
import hop, numpy
hop.jit(hop.sin)(0.0)
hop.jit(hop.exp, target=hop.Target.cpu(threads=2))(numpy.zeros(1_000_000))
"""


def run(*prefix: str, **settings: str) -> subprocess.CompletedProcess[str]:
    command = [*prefix, sys.executable, "-c", SCRIPT]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=True)


def test_perf_gets_one_file_with_every_program(tmp_path: Path) -> None:
    run(HOP_PERF="1", JITDUMPDIR=str(tmp_path))
    [dump] = tmp_path.rglob("jit-*.dump")
    # A function's record ends with its number, its name and its code.
    functions = re.findall(rb"(.{8})(hop_\w+|task)\d*\0", dump.read_bytes(), re.DOTALL)
    numbers, names = zip(*functions, strict=True)
    assert (names.count(b"hop_run"), names.count(b"task")) == (2, 1)
    assert len(set(numbers)) == len(numbers)


def test_nothing_is_written_unasked(tmp_path: Path) -> None:
    run(HOP_PERF="0", JITDUMPDIR=str(tmp_path))
    assert not list(tmp_path.iterdir())


def test_a_bad_folder_gives_one_warning(tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    assert run(HOP_PERF="1", JITDUMPDIR=str(tmp_path / "file")).stderr.count(str(tmp_path / "file")) == 1


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_stops_in_a_program() -> None:
    commands = "set breakpoint pending on", "break hop_run", "run", "quit"
    session = run("gdb", "-nx", "-batch", "-readnever", *(f"-ex={command}" for command in commands), "--args")
    if "ptrace" in session.stderr:
        pytest.skip("this process may not be traced")
    assert "in hop_run ()" in session.stdout
