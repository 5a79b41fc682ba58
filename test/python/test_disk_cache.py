"""Compiled programs in HOP_COMPILATION_CACHE_DIR. A hit reuses an entry's file, and a miss makes a new one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, needs_cuda, normal

X = normal(4)


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("HOP_COMPILATION_CACHE_DIR", str(tmp_path / "100%" / "cache"))
    return tmp_path / "100%" / "cache"


def entries(folder: Path) -> dict[str, int]:
    return {file.name: file.stat().st_ino for file in folder.glob("hop-*")}


def scale(factor: float, target: Any = "cpu") -> None:
    assert_same(hop.jit(lambda x: x * factor, target)(X), X * factor)


@pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_an_equal_program_is_loaded_whatever_its_line(folder: Path, target: str) -> None:
    scale(2, target)
    first = entries(folder)
    assert_same(hop.jit(lambda y: y * 2, target)(X), X * 2)
    assert len(first) == 1 and entries(folder) == first
    assert folder.stat().st_mode & 0o077 == 0


def test_all_that_shapes_the_code_is_in_the_key(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    scale(2, hop.Target.cpu(1))
    scale(np.nextafter(2, 3).item(), hop.Target.cpu(1))
    scale(2, hop.Target.cpu(2))
    monkeypatch.setenv("HOP_CUDA_SCOPE", "block")
    scale(2, hop.Target.cpu(1))
    scale(2, "interp")
    assert len(entries(folder)) == 4


def test_large_weights_are_in_the_key(folder: Path) -> None:
    def check(w: Any) -> None:
        run = hop.jit(lambda h: hop.scan(lambda h, _: (h @ w, None), h, length=2)[0])
        assert_same(run(normal(8, 80)), normal(8, 80) @ w @ w)

    for seed in (0, 1, 0):
        check(normal(80, 80, seed=seed))
    assert len(entries(folder)) == 2


def test_a_damaged_entry_is_replaced(folder: Path) -> None:
    scale(3)
    [other] = folder.iterdir()
    scale(2)
    [file] = set(folder.iterdir()) - {other}
    good = file.read_bytes()
    middle = len(good) // 2
    flipped = good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :]
    for damaged in (b"", good[:middle], flipped, b"\xff" * 64, other.read_bytes()):
        file.write_bytes(damaged)
        scale(2)
        assert file.read_bytes() != damaged


def test_a_folder_that_cannot_be_used_costs_only_time(folder: Path) -> None:
    scale(2)
    [file] = folder.iterdir()
    file.unlink()
    file.mkdir()
    scale(2)
    assert list(folder.iterdir()) == [file]
    file.rmdir()
    os.mkfifo(file)
    scale(2)
    shutil.rmtree(folder)
    folder.write_text("a file")
    scale(2)
    assert folder.read_text() == "a file"


def test_the_entry_used_longest_ago_goes_first(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    scale(3)
    [kept] = folder.iterdir()
    scale(5)
    [dropped] = set(folder.iterdir()) - {kept}
    (notes := folder / "notes.txt").write_bytes(bytes(1_000_000))
    monkeypatch.setenv("HOP_COMPILATION_CACHE_MAX_BYTES", str(kept.stat().st_size * 5 // 2))
    scale(3)
    scale(7)
    assert len(entries(folder)) == 2 and kept.exists() and notes.exists() and not dropped.exists()
    monkeypatch.setenv("HOP_COMPILATION_CACHE_MAX_BYTES", "1")
    scale(9)
    assert list(folder.iterdir()) == [notes]
    monkeypatch.setenv("HOP_COMPILATION_CACHE_MAX_BYTES", "1G")
    assert_refused(lambda: hop.jit(hop.sin)(X), "HOP_COMPILATION_CACHE_MAX_BYTES must be a positive number")


def test_processes_share_it(folder: Path) -> None:
    script = """
import hop
power = lambda x: hop.while_loop(lambda v: v < 20, lambda v: v * x, 1.0)
assert float(hop.jit(hop.grad(power))(2.0)) == 80
"""
    racing = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [process.wait() for process in racing] == [0, 0, 0]
    first = entries(folder)
    exec(script, {})
    assert len(first) == 1 and entries(folder) == first
