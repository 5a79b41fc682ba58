"""A second process finds all of a model's programs on disk."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import Tensor, nn
from torch._higher_order_ops import scan


def train(length: int, rows: int) -> None:
    """The sizes are symbols from the start, so another process may meet others."""
    torch.set_num_threads(2)
    torch.set_default_dtype(torch.float64)
    table, cell = nn.Embedding(5, 3), nn.Linear(3, 3)

    def step(h: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        return nn.functional.dropout(cell(h) + table(ids)).tanh(), h * 2

    @torch.compile(backend="hop", fullgraph=True, dynamic=True)
    def loss(ids: Tensor) -> Tensor:
        h, hs = scan(step, torch.zeros(ids.shape[1], 3), ids)
        for _ in range(8):
            h = cell(h).tanh()
        return nn.functional.cross_entropy((hs + h).flatten(0, 1), ids.flatten() % 3)

    loss(torch.randint(5, (length, rows))).backward()
    assert cell.weight.grad.abs().sum() > 0


def test_a_second_process_compiles_nothing(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def entries() -> dict[str, int]:
        """A compilation replaces an entry's file, and a hit does not."""
        return {entry.name: entry.stat().st_ino for entry in tmp_path.iterdir()}

    monkeypatch.setenv("HOP_COMPILATION_CACHE_DIR", str(tmp_path))
    train(6, 4)
    written = entries()
    assert len(written) == 2  # the forward and the backward half
    for entry in tmp_path.iterdir():
        os.utime(entry, (0, 0))
    subprocess.run([sys.executable, __file__], env={**os.environ, "PYTHONHASHSEED": "1"}, check=True)
    assert entries() == written
    assert all(entry.stat().st_mtime > 0 for entry in tmp_path.iterdir())


if __name__ == "__main__":
    train(9, 7)
