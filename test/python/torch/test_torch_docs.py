"""The examples of the PyTorch pages, in a new process that finds the backend by its entry point."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_build_has_the_entry_point_that_the_wheel_declares() -> None:
    group = "torch_dynamo_backends"
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"][group]
    assert entry_points(group=group)["hop"].value == declared["hop"]


def test_the_examples_run_and_the_first_imports_nothing_of_hop(tmp_path: Path) -> None:
    pages = [ROOT / "docs/pytorch.md", *sorted(ROOT.glob("docs/pytorch-*.md"))]
    examples = re.findall(r"```python\n(.*?)```", "".join(map(Path.read_text, pages)), re.DOTALL)
    assert "import hop" not in examples[0]
    (tmp_path / "examples.py").write_text("\n".join(examples))
    subprocess.run([sys.executable, tmp_path / "examples.py"], check=True)
