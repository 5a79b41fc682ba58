"""The results that every variant of a workload must give before it is timed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np


def to_numpy(result: Any) -> Any:
    is_tensor = hasattr(result, "detach")
    return np.asarray(result.detach().cpu().double() if is_tensor else result, np.float64)


class Reference:
    """It lies in a folder that the workers share."""

    def __init__(self, folder: str, mode: str) -> None:
        self.path = Path(folder, f"{mode}.npz")

    def save(self, results: Sequence[Any]) -> None:
        np.savez(self.path, *map(to_numpy, results))

    def load(self) -> list[Any]:
        with np.load(self.path) as saved:
            return list(saved.values())

    def find_mismatch(self, results: Sequence[Any], tolerance: float) -> str | None:
        expected = self.load()
        if len(results) != len(expected):
            return f"it gives {len(results)} results, not {len(expected)}"
        for number, (got, want) in enumerate(zip(map(to_numpy, results), expected, strict=True)):
            if got.shape != want.shape:
                return f"result {number} has the shape {got.shape}, not {want.shape}"
            error = np.linalg.norm(got - want) / np.linalg.norm(want)
            if not error <= tolerance:
                return f"result {number} is off by {error:.1e} of its norm, where the limit is {tolerance:.0e}"
        return None
