"""One rule for each ATen op, which builds it from Hop's. Importing a module registers its rules."""

from . import (  # noqa: F401
    complex_numbers,
    creation,
    elementwise,
    fourier,
    indexing,
    layers,
    linalg,
    numbers,
    pooling,
    random,
    reductions,
    sorting,
    structure,
)
from .costs import why_faster_in_pytorch
from .random import is_draw
from .registry import RULES, Op, as_array, find_rule, is_extent

__all__ = ["RULES", "Op", "as_array", "find_rule", "is_draw", "is_extent", "why_faster_in_pytorch"]
