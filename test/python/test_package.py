"""The package as a whole: what it needs, what it loads beside, its stubs and its manual."""

import ast
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

import hop

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"
USE_HOP = "import hop; assert float(hop.grad(hop.square)(3.0)) == 6"


def run_python(*statements: str) -> None:
    done = subprocess.run([sys.executable, "-c", "\n".join(statements)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_it_imports_no_framework() -> None:
    run_python(USE_HOP, "import sys; assert not {'torch', 'jax', 'triton'} & set(sys.modules)")


@pytest.mark.parametrize("first", ["hop", "peer"])
@pytest.mark.parametrize(
    ("peer", "use"),
    [
        ("torch", "import torch; assert torch.ones(2).sum() == 2"),
        ("jax", "import jax; assert jax.jit(jax.grad(jax.numpy.square))(3.0) == 6"),
        ("triton", "from triton._C.libtriton import ir; ir.load_dialects(ir.context())"),
    ],
    ids=["torch", "jax", "triton"],
)
def test_it_runs_beside_a_framework(peer: str, use: str, first: str) -> None:
    spec = importlib.util.find_spec(peer)
    if not (spec and spec.origin):
        pytest.skip(f"{peer} is not installed")
    run_python(*((USE_HOP, use) if first == "hop" else (use, USE_HOP)), "assert float(hop.cos(0.0)) == 1")


def test_the_stub_lists_what_the_extension_has() -> None:
    package = Path(hop.__file__).parent
    assert (package / "py.typed").exists()
    stub = ast.parse((package / "_core.pyi").read_text()).body
    declared = {node.name for node in stub if isinstance(node, ast.FunctionDef | ast.ClassDef)} | {"DYNAMIC"}
    assert declared == {name for name in vars(hop._core) if not name.startswith("_")}


def test_the_manuals_examples_run() -> None:
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert examples
    exec(compile("\n".join(examples), "example.py", "exec"), {})


def test_the_manual_lists_every_name() -> None:
    mentioned = set(re.findall(r"`(?:hop\.)?(\w+)", MANUAL.read_text()))
    assert set(hop.__all__) - mentioned == set()
