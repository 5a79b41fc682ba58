"""torch.linalg, in a Kalman filter and where it fails. test_torch_ops.py has each rule."""

from typing import Any

import pytest
import torch
from torch import Tensor, linalg
from torch_checks import TORCH, assert_same, check, compile_hop, leaf

from hop.torch import FallbackWarning


def test_kalman_filter() -> None:
    def likelihood(flow: Any, f: Tensor, h: Tensor, noise: Tensor, zs: Tensor) -> Any:
        def step(state: Any, z: Tensor) -> Any:
            x, cov = f @ state[0], f @ state[1] @ f.T + torch.eye(3)
            error, s = z - h @ x, h @ cov @ h.T + torch.diag(noise.exp())
            gain = linalg.solve(s, h @ cov).T
            whitened = linalg.solve_triangular(linalg.cholesky(s), error[:, None], upper=False)
            return (x + gain @ error, cov - gain @ h @ cov), whitened.square().sum() + torch.logdet(s)

        return flow.scan(step, (torch.zeros(3), torch.eye(3)), zs)

    parameters = leaf(3, 3), leaf(2, 3), leaf(2)
    check(likelihood, *parameters, leaf(5, 2))(*parameters, leaf(7, 2))


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (lambda a: linalg.solve(a, a), "linalg_solve: the matrix is singular"),
        (lambda a: a.inverse(), "inverse: the matrix is singular"),
        (linalg.cholesky, "linalg_cholesky: the matrix is not positive-definite"),
    ],
)
def test_a_bad_matrix_raises_as_in_eager_mode(op: Any, message: str) -> None:
    compiled = compile_hop(lambda xs: TORCH.map(lambda a: op(a), xs))
    with pytest.raises(linalg.LinAlgError, match=message):
        compiled(torch.stack([torch.eye(2), torch.ones(2, 2)]))
    assert_same(compiled(torch.eye(2).repeat(2, 1, 1)), torch.eye(2).repeat(2, 1, 1), ())


def test_the_ex_forms_raise_nothing() -> None:
    def f(a: Tensor) -> Any:
        return linalg.cholesky_ex(a).info, linalg.solve_ex(a, a).info != 0, linalg.inv_ex(a).info != 0

    a = torch.stack([torch.eye(2), torch.ones(2, 2), -torch.eye(2)])
    assert_same(compile_hop(f)(a), f(a), ())


@pytest.mark.parametrize(
    ("op", "rows", "message"),
    [(linalg.inv, 65, "up to 64 rows"), (linalg.lu_factor, 2, "no rule for this op")],
)
def test_the_rest_runs_in_pytorch(op: Any, rows: int, message: str) -> None:
    a = leaf(rows, rows)
    with pytest.warns(FallbackWarning, match=message):
        assert_same(compile_hop(lambda a: op(a)[0].clone())(a), op(a)[0], a)
