"""Factoring matrices, and solving with them. None stands for LU factors, which PyTorch keeps private."""

from typing import Any

import numpy as np
import torch

import hop

from .._errors import CannotLower
from .._graph.nodes import example_tensors
from .registry import Array, Op, aten, constant, rule


def _rows(a: Array) -> int:
    rows = a.shape[-1]
    if not isinstance(rows, int):
        raise CannotLower(f"Hop takes matrices of a fixed size, but got the shape {a.shape}")
    return rows


def _identity(a: Array) -> Array:
    return hop.eye(_rows(a), dtype=a.dtype)


def _adjoint(a: Array) -> Array:
    return hop.conj(a.mT)


def _hermitian(a: Array, upper: bool) -> Array:
    """PyTorch reads one triangle, but shares the gradient between the two."""
    a = _adjoint(a) if upper else a
    steps = hop.arange(_rows(a))
    fixed = hop.stop_gradient(a)
    mirrored = hop.where(steps[:, None] >= steps, fixed, _adjoint(fixed))
    return mirrored + hop.where(hop.isfinite(fixed), a - fixed, 0)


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


@rule(aten._linalg_det.default)
def _determinant(op: Op, a: Array) -> Any:
    return hop.det(a), None, None


@rule(aten._linalg_slogdet.default)
def _slogdet(op: Op, a: Array) -> Any:
    return *hop.slogdet(a), None, None


@rule(aten.linalg_cholesky_ex.default)
def _cholesky(op: Op, a: Array, upper: bool = False, check_errors: bool = False) -> tuple[Array, Array]:
    lower, steps = hop.cholesky(_hermitian(a, upper)), hop.arange(_rows(a))
    # NaN fills the diagonal from the first minor that is not positive definite.
    sound = hop.sum((lower[..., steps, steps].real > 0).astype(np.int32), axis=-1)
    info = hop.where(sound < _rows(a), sound + 1, 0)
    return _adjoint(lower) if upper else lower, _info(op, info, check_errors, "the matrix is not positive-definite")


@rule(aten.linalg_solve_triangular.default)
def _solve_triangular(op: Op, a: Array, b: Array, upper: bool, left: bool = True, unitriangular: bool = False) -> Array:
    if not left:
        return _solve_triangular(op, a.mT, b.mT, not upper, True, unitriangular).mT
    return hop.solve_triangular(a, b, lower=not upper, unit_diagonal=unitriangular)


@rule(aten.cholesky_solve.default)
def _cholesky_solve(op: Op, b: Array, factor: Array, upper: bool = False) -> Array:
    lower = _adjoint(factor) if upper else factor
    return _solve_triangular(op, _adjoint(lower), _solve_triangular(op, lower, b, upper=False), upper=True)


@rule(aten.cholesky_inverse.default)
def _cholesky_inverse(op: Op, factor: Array, upper: bool = False) -> Array:
    return _cholesky_solve(op, _identity(factor), factor, upper)


@rule(aten.linalg_qr.default)
def _qr(op: Op, a: Array, mode: str = "reduced") -> tuple[Array, Array]:
    q, r = hop.qr(a, "complete" if mode == "complete" else "reduced")
    return hop.zeros(0, q.dtype) if mode == "r" else q, r


@rule(aten._linalg_eigh.default)
def _eigh(op: Op, a: Array, triangle: str = "L", compute_v: bool = True) -> Any:
    values, vectors = hop.eigh(_hermitian(a, upper=triangle.upper() == "U"))
    return values, vectors if compute_v else None


@rule(aten._linalg_svd.default)
def _svd(op: Op, a: Array, full_matrices: bool = False, compute_uv: bool = True, driver: str | None = None) -> Any:
    return tuple(hop.svd(a, full_matrices)) if compute_uv else (None, hop.svdvals(a), None)


@rule(aten.linalg_pinv.atol_rtol_tensor)
def _pseudoinverse(
    op: Op, a: Array, atol: Array | None = None, rtol: Array | None = None, hermitian: bool = False
) -> Array:
    """Singular values count as 0 up to the larger of the two tolerances."""
    a = _hermitian(a, upper=False) if hermitian else a
    usual = max(map(constant, a.shape[-2:])) * float(hop.finfo(a.dtype).eps)
    if atol is None:
        return hop.pinv(a, usual if rtol is None else rtol)
    largest = hop.max(hop.svdvals(hop.stop_gradient(a)), -1, initial=0)
    relative = hop.where(atol > 0, 0, usual) if rtol is None else rtol
    return hop.pinv(a, hop.maximum(relative, atol / hop.where(largest > 0, largest, 1)))
