"""What the Python tests share."""

import inspect
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import hop

needs_cuda = pytest.mark.skipif("HOP_CUDA_DRIVER" not in os.environ, reason="there is no GPU and no simulator")


def import_torch() -> Any:
    """Skips the test without PyTorch. A bare `import torch` would then find the folder beside this file."""
    pytest.importorskip("torch.nn", reason="PyTorch is not installed")
    return sys.modules["torch"]


def normal(*shape: int, dtype: Any = np.float64, seed: int = 0) -> Any:
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def assert_same(got: Any, want: Any, tolerance: float = 1e-11) -> None:
    """Two trees agree in structure, shapes, dtypes and values."""

    def compare(one: Any, wanted: Any) -> None:
        np.testing.assert_allclose(np.asarray(one), np.asarray(wanted), tolerance, tolerance, strict=True)

    hop.tree_map(compare, got, want)


def assert_refused(mistake: Callable[[], Any], message: str) -> None:
    """Calling `mistake` raises hop.Error, which names a line of it and matches `message`."""
    with pytest.raises(hop.Error, match=message) as caught:
        mistake()
    place = re.match(r"(.*?):(\d+): ", str(caught.value))
    assert place, caught.value
    lines, first = inspect.getsourcelines(mistake)
    assert place[1] == inspect.getfile(mistake)
    assert int(place[2]) in range(first, first + len(lines))
