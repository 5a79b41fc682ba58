"""examples/language_model.py learns its text, and Hop's run matches the eager one."""

import runpy
from pathlib import Path

import pytest
import torch
from torch_checks import compiled_programs

EXAMPLE = Path(__file__).parents[3] / "examples/language_model.py"


def run_example(monkeypatch: pytest.MonkeyPatch, *arguments: str) -> None:
    torch.set_default_dtype(torch.float32)
    monkeypatch.setattr("sys.argv", [EXAMPLE.name, *arguments])
    runpy.run_path(str(EXAMPLE), run_name="__main__")


def test_both_runs_learn_alike(monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]) -> None:
    with compiled_programs() as programs:
        run_example(monkeypatch, "--steps=40", "--hidden=16", "--batch=4", "--window=12")
    assert any("hop.scan" in program for program in programs)
    rows = [line.split()[-2:] for line in capsys.readouterr().out.splitlines() if line.startswith("loss")]
    (first, _), _, (held_out, _) = losses = [tuple(map(float, row)) for row in rows]
    assert held_out < first - 0.5
    assert all(eager == pytest.approx(compiled, abs=2e-3) for eager, compiled in losses)


def test_a_short_file_is_refused(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str], tmp_path: Path
) -> None:
    (tmp_path / "short.txt").write_text("Too short to learn from.")
    with pytest.raises(SystemExit):
        run_example(monkeypatch, str(tmp_path / "short.txt"))
    assert "needs 1010 bytes or more" in capsys.readouterr().err
