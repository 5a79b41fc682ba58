"""Factoring matrices, and solving with them. None stands for LU factors, which PyTorch keeps private."""

from typing import Any

import numpy as np
import torch

import hop

from .._errors import CannotLower
from .._nodes import example_tensors
from .registry import Array, Op, aten, rule

#: The first operand of each has as many rows as the matrix.
MATRIX_OPS = {
    aten._linalg_slogdet.default,
    aten._linalg_solve_ex.default,
    aten.cholesky_inverse.default,
    aten.cholesky_solve.default,
    aten.linalg_cholesky_ex.default,
    aten.linalg_inv_ex.default,
    aten.linalg_solve_triangular.default,
}


def _rows(a: Array) -> int:
    rows = a.shape[-1]
    if not isinstance(rows, int):
        raise CannotLower(f"Hop takes matrices of a fixed size, but got the shape {a.shape}")
    return rows


def _identity(a: Array) -> Array:
    return hop.eye(_rows(a), dtype=a.dtype)


def _info(op: Op, info: Array, check_errors: bool, message: str) -> Array:
    if check_errors:
        op.check(info != 0, torch.linalg.LinAlgError, message)  # type: ignore[attr-defined]
    return info.astype(np.int32)


def _singular(op: Op, a: Array, check_errors: bool) -> Array:
    return _info(op, hop.slogdet(hop.stop_gradient(a))[0] == 0, check_errors, "the matrix is singular")


@rule(aten._linalg_solve_ex.default)
def _solve(op: Op, a: Array, b: Array, left: bool = True, check_errors: bool = False) -> Any:
    if example_tensors(op.node)[0].ndim < a.ndim:
        x = hop.solve(a, b[..., None])[..., 0]
    else:
        x = hop.solve(a, b) if left else hop.solve(a.mT, b.mT).mT
    return x, None, None, _singular(op, a, check_errors)


@rule(aten.linalg_inv_ex.default)
def _inverse(op: Op, a: Array, check_errors: bool = False) -> tuple[Array, Array]:
    return hop.solve(a, _identity(a)), _singular(op, a, check_errors)


@rule(aten._linalg_slogdet.default)
def _slogdet(op: Op, a: Array) -> Any:
    return *hop.slogdet(a), None, None


@rule(aten.linalg_cholesky_ex.default)
def _cholesky(op: Op, a: Array, upper: bool = False, check_errors: bool = False) -> tuple[Array, Array]:
    """PyTorch reads one triangle, but shares the gradient between the two."""
    a = a.mT if upper else a
    steps = hop.arange(_rows(a))
    fixed = hop.stop_gradient(a)
    mirrored = hop.where(steps[:, None] >= steps, fixed, fixed.mT)
    lower = hop.cholesky(mirrored + hop.where(hop.isfinite(fixed), a - fixed, 0))
    # NaN fills the diagonal from the first minor that is not positive definite.
    sound = hop.sum((lower[..., steps, steps] > 0).astype(np.int32), axis=-1)
    info = hop.where(sound < _rows(a), sound + 1, 0)
    return lower.mT if upper else lower, _info(op, info, check_errors, "the matrix is not positive-definite")


@rule(aten.linalg_solve_triangular.default)
def _solve_triangular(op: Op, a: Array, b: Array, upper: bool, left: bool = True, unitriangular: bool = False) -> Array:
    if not left:
        return _solve_triangular(op, a.mT, b.mT, not upper, True, unitriangular).mT
    return hop.solve_triangular(a, b, lower=not upper, unit_diagonal=unitriangular)


@rule(aten.cholesky_solve.default)
def _cholesky_solve(op: Op, b: Array, factor: Array, upper: bool = False) -> Array:
    lower = factor.mT if upper else factor
    return _solve_triangular(op, lower.mT, _solve_triangular(op, lower, b, upper=False), upper=True)


@rule(aten.cholesky_inverse.default)
def _cholesky_inverse(op: Op, factor: Array, upper: bool = False) -> Array:
    return _cholesky_solve(op, _identity(factor), factor, upper)
