"""The examples of docs/pytorch.md, in a new process that finds the backend as an installed one would."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_examples_run_and_the_first_imports_nothing_of_hop(tmp_path: Path) -> None:
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    metadata = tmp_path / "hop-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: hop\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(
        f"[torch_dynamo_backends]\nhop = {groups['torch_dynamo_backends']['hop']}"
    )

    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pytorch.md").read_text(), re.DOTALL)
    assert "import hop" not in examples[0]
    (tmp_path / "examples.py").write_text("\n".join(examples))
    subprocess.run([sys.executable, tmp_path / "examples.py"], check=True)
