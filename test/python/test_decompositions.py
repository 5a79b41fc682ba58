"""Inverses, norms, QR, eigenvalues and singular values, against NumPy's."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, normal
from op_checks import TARGETS, assert_transforms, complex_normal, for_any_length


def adjoint(a: Any) -> Any:
    return a.conj().mT


def of_squares(m: Any, a: Any) -> Any:
    f = m.linalg
    positive = a @ adjoint(a) + np.eye(a.shape[-1], dtype=a.dtype)
    powers = [f.matrix_power(a, n) for n in (0, 5, -2)]
    return f.inv(a), f.det(a), *f.slogdet(a), f.solve(a, a.mT), f.cholesky(positive), f.eigvalsh(positive), powers


def of_rectangles(m: Any, a: Any) -> Any:
    return *m.linalg.qr(a), *m.linalg.qr(a, "complete"), m.linalg.svdvals(a), m.linalg.pinv(a)


def rebuild(a: Any) -> Any:
    """Products that do not depend on the signs of the vectors."""
    u, s, vh = hop.svd(a)
    values, vectors = hop.eigh(a @ adjoint(a))
    again = (u[..., : s.shape[-1]] * s[..., None, :]) @ vh[..., : s.shape[-1], :]
    units = [adjoint(q) @ q for q in (u, vh, vectors)]
    return again, (vectors * values[..., None, :]) @ adjoint(vectors), units


def assert_rebuilt(got: Any, a: Any, tolerance: float) -> None:
    rows, columns = a.shape[-2:]
    units = [np.broadcast_to(np.eye(n, dtype=a.dtype), (*a.shape[:-2], n, n)) for n in (rows, columns, rows)]
    assert_same(got, (a, a @ adjoint(a), units), tolerance)


@pytest.mark.parametrize(
    "a", [normal(1, 1), normal(2, 3, 3), normal(12, 12) / 2, complex_normal(2, 4, 4)], ids=np.shape
)
def test_square_matrices(a: Any) -> None:
    assert_same(hop.jit(lambda a: of_squares(hop, a))(a), of_squares(np, a), 1e-10)


@pytest.mark.parametrize("a", [normal(2, 7, 4), complex_normal(3, 5)], ids=np.shape)
def test_rectangular_matrices(a: Any) -> None:
    got, rebuilt = hop.jit(lambda a: (of_rectangles(hop, a), rebuild(a)))(a)
    assert_same(got, of_rectangles(np, a), 1e-12)
    assert_rebuilt(rebuilt, a, 1e-12)


@TARGETS
def test_single_precision_on_every_target(target: str) -> None:
    def run(m: Any, a: Any) -> Any:
        return m.linalg.inv(a), *m.linalg.qr(a), m.linalg.eigvalsh(a + a.T), m.linalg.svdvals(a), m.linalg.norm(a)

    a = normal(5, 5, dtype=np.float32)
    assert_same(hop.jit(lambda a: run(hop, a), target)(a), run(np, a), 2e-5)


def test_hard_matrices() -> None:
    """Zero, repeated and opposite values, low rank, and values of very different sizes."""
    n = 21
    q, low = np.linalg.qr(normal(n, n))[0], normal(n, 2)
    spectra = [np.zeros(n), np.ones(n), (-1.0) ** np.arange(n), 10.0 ** -np.arange(n), 1 + 1e-13 * np.arange(n)]
    a = np.stack([*(q * values @ q.T for values in spectra), np.ones((n, n)) / n, low @ low.T / n, np.eye(n)[::-1]])
    run = hop.jit(lambda a: (rebuild(a), hop.eigvalsh(a), hop.svdvals(a), hop.matrix_rank(a), hop.qr(a)))
    rebuilt, values, singular, rank, (q, r) = run(a)
    assert_rebuilt(rebuilt, a, 1e-13)
    assert_same((values, singular, q @ r), (np.linalg.eigvalsh(a), np.linalg.svdvals(a), a), 1e-13)
    assert np.asarray(rank).tolist() == np.linalg.matrix_rank(a).tolist()
    for scale in 1e-200, 1e200:
        scaled = [np.asarray(part) / scale for part in run(a * scale)[1:3]]
        assert_same(scaled, [values, singular], 1e-13)
    assert np.isnan(run(a * np.nan)[1]).all()


def test_norms() -> None:
    def run(m: Any, x: Any) -> Any:
        vectors = [m.linalg.norm(x, order, 1) for order in (None, 0, 1, 3, -1.5, np.inf, -np.inf)]
        orders = None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf
        matrices = [m.linalg.norm(x, order, (2, 0), True) for order in orders]
        return vectors, matrices, m.linalg.norm(x), m.linalg.cond(x), m.linalg.cond(x[:, :3], 1)

    x = complex_normal(2, 4, 3)
    assert_same(hop.jit(lambda x: run(hop, x), "interp")(x), run(np, x))
    at_zero = hop.grad(lambda x: sum(hop.norm(x, order) for order in (None, 1, 3, np.inf)))(np.zeros(3))
    assert_same(at_zero, np.zeros(3))
    assert_same(for_any_length(hop.norm, [None])(np.array([3.0, 4])), [5.0])


@pytest.mark.parametrize("a", [normal(5, 5), complex_normal(3, 3)], ids=np.shape)
def test_solving_with_triangles(a: Any) -> None:
    positive, b = a @ adjoint(a), a[:, 0]

    def run(a: Any, positive: Any, b: Any) -> Any:
        halves = hop.cho_factor(hop.triu(positive)), hop.cho_factor(hop.tril(positive), lower=True)
        return [hop.cho_solve(half, b) for half in halves], [hop.solve_triangular(a, b, how) for how in (0, "T", 2)]

    upper = np.triu(a)
    want = [np.linalg.solve(positive, b)] * 2, [np.linalg.solve(t, b) for t in (upper, upper.T, adjoint(upper))]
    assert_same(hop.jit(run, "interp")(a, positive, b), want, 1e-9)


def test_least_squares() -> None:
    a, b = normal(8, 3), normal(8, seed=1)
    x, residual, rank, values = np.linalg.lstsq(a, b)
    assert_same(hop.jit(hop.lstsq, "interp")(a, b), (x, residual, np.int64(rank), values))


def projectors(a: Any) -> Any:
    values, vectors = hop.eigh(a)
    return values, vectors[:, :1] * adjoint(vectors[:, :1])


def first_triple(a: Any) -> Any:
    u, s, vh = hop.svd(a, full_matrices=False)
    return s, u[:, :1] * vh[:1], hop.pinv(a)


FUNCTIONS = {
    "inverses": lambda a: (hop.inv(a), hop.det(a), hop.det(a[:3, :3]), hop.slogdet(a), hop.solve(a, a[0] ** 2)),
    "qr": lambda a: (hop.qr(a[:, :3]), hop.qr(a[:2]), hop.qr(a[:3, :2], "complete")),
    "eigh": projectors,
    "svd": lambda a: first_triple(a[:3]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_and_batches(name: str) -> None:
    assert_transforms(FUNCTIONS[name], normal(5, 5), second=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_complex_derivatives(name: str) -> None:
    assert_transforms(lambda x: FUNCTIONS[name](x[0] + 1j * x[1]), normal(2, 4, 4))


def test_derivatives_at_special_matrices() -> None:
    def run(a: Any) -> Any:
        return hop.grad(lambda a: hop.eigvalsh(a).sum())(a), hop.grad(lambda a: hop.linalg.trace(hop.qr(a, "r")))(a)

    assert_same(hop.jit(run, "interp")(np.eye(3)), (np.eye(3), np.eye(3)))
    assert_same(hop.grad(hop.det)(np.ones((2, 2))), np.array([[1.0, -1], [-1, 1]]))


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 2.0**120), (np.float64, 2.0**1000)])
def test_norms_at_extreme_scales(dtype: Any, scale: float) -> None:
    def run(x: Any) -> Any:
        return hop.norm(x), hop.norm(x * 1j), hop.norm(x, 300), hop.norm(x, -300), hop.grad(hop.norm)(x)

    scales = np.array([scale, 1, 1 / scale], dtype)
    *norms, slopes = map(np.asarray, hop.jit(hop.vmap(run))(scales[:, None] * np.array([5, -12], dtype)))
    assert (norms[0] == 13 * scales).all()
    assert_same(np.stack(norms) / scales, np.outer([13, 13, 12, 5], [1, 1, 1]).astype(dtype), 1e-6)
    assert_same(slopes, np.array([[5 / 13, -12 / 13]] * 3, dtype), 1e-6)


@TARGETS
def test_the_gradient_of_a_singular_determinant(target: str) -> None:
    def cofactors(a: Any) -> Any:
        minors = [[np.linalg.det(np.delete(np.delete(a, i, -2), j, -1)) for j in range(5)] for i in range(5)]
        return np.moveaxis(minors, -1, 0) * (-1.0) ** np.add.outer(range(5), range(5))

    a = np.stack([normal(5, 5), normal(5, 5) * [1, 0, 1, 1, 1], np.eye(5, k=1), np.ones((5, 5)), np.zeros((5, 5))])
    z = a * complex_normal(5)
    got = hop.jit(lambda *both: [hop.grad(lambda a: hop.real(hop.det(a)).sum())(a) for a in both], target)(a, z)
    assert_same(got, [cofactors(a), cofactors(z)], 1e-9)


def test_least_squares_of_no_rows() -> None:
    assert_same(hop.lstsq(np.ones((0, 2)), np.ones(0))[:2], (np.zeros(2), np.zeros(1)))


def test_empty_matrices_and_any_batch() -> None:
    def run(m: Any, a: Any) -> Any:
        return m.linalg.det(a), m.linalg.inv(a), *m.linalg.qr(a), *m.linalg.eigh(a), *m.linalg.svd(a)

    assert_same(hop.jit(lambda a: run(hop, a), "interp")(np.ones((0, 0))), run(np, np.ones((0, 0))))
    a = normal(3, 4, 4)
    got = for_any_length(lambda a: (hop.eigvalsh(a), hop.qr(a, "r")), [None, 4, 4])(a)
    assert_same(tuple(got), (np.linalg.eigvalsh(a + a.mT) / 2, np.linalg.qr(a, "r")))


def test_mistakes() -> None:
    wide = np.ones((2, 3))
    assert_refused(lambda: hop.inv(wide), "square matrices")
    assert_refused(lambda: hop.eigh(wide), "square matrices")
    assert_refused(lambda: hop.qr(wide[0]), "expected matrices")
    assert_refused(lambda: hop.qr(wide, "raw"), "'complete'")
    assert_refused(lambda: hop.trace(hop.svd, hop.ArrayType([None, 3], float)), "static size")
    assert_refused(lambda: hop.norm(wide, 3), "order of a matrix")
    assert_refused(lambda: hop.norm(wide[0], "fro"), "order of a vector")
    assert_refused(lambda: hop.solve_triangular(np.eye(2), wide, 3), "trans")


def test_equal_eigenvalues_give_no_finite_wrong_derivative() -> None:
    def exponential(a: Any) -> Any:
        values, vectors = hop.eigh(a)
        return (vectors * hop.exp(values) @ vectors.T)[0, 1]

    slopes = hop.jit(lambda a: (hop.grad(exponential)(a), hop.grad(lambda a: hop.eigh(a)[0].sum())(a)))(np.eye(3))
    assert not np.isfinite(np.asarray(slopes[0])[0, 1])
    assert_same(slopes[1], np.eye(3))
