"""One rule for each ATen op, which builds it from Hop's. Importing a module registers its rules."""

from . import creation, elementwise, indexing, layers, linalg, numbers, reductions, structure  # noqa: F401
from .linalg import MATRIX_OPS
from .registry import RULES, Op, as_array, find_rule, is_extent

__all__ = ["MATRIX_OPS", "RULES", "Op", "as_array", "find_rule", "is_extent"]
