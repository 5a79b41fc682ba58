"""Random numbers from keys, as in `jax.random`.

Without a `dtype`, floats have the type of the parameters, and are weak if those are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._array import Array, ArrayLike, Extent, Shape
from ._assembly import take
from ._creation import arange
from ._data import core_dtype, optional_dtype
from ._eager import eager
from ._errors import error
from ._operands import extent, extents, integer, operand, tensor
from ._structure import moveaxis

__all__ = [
    "PRNGKey",
    "bernoulli",
    "beta",
    "binomial",
    "bits",
    "categorical",
    "cauchy",
    "chisquare",
    "choice",
    "dirichlet",
    "exponential",
    "fold_in",
    "gamma",
    "gumbel",
    "key",
    "key_data",
    "laplace",
    "loggamma",
    "logistic",
    "multivariate_normal",
    "normal",
    "permutation",
    "poisson",
    "rademacher",
    "randint",
    "split",
    "t",
    "truncated_normal",
    "uniform",
    "wrap_key_data",
]


def _extents(shape: Shape | None) -> _core.Extents:
    return extents(() if shape is None else shape)


def _word(number: ArrayLike) -> ArrayLike:
    """A Python integer as data, so that a new one compiles nothing. It may be too large for an int64."""
    return np.uint64(number % 2**64) if type(number) is int and -(2**63) <= number < 2**64 else number


def _check_impl(impl: str | None) -> None:
    if impl not in (None, "threefry2x32"):
        raise error(f"the only generator is 'threefry2x32', but got {impl!r}")


@eager("seed")
def _key(seed: ArrayLike) -> Array:
    return Array(_core.random_key(operand(seed)))


def key(seed: ArrayLike, *, impl: str | None = None) -> Array:
    """A key, which is a `uint64` of shape `()`."""
    _check_impl(impl)
    return _key(_word(seed))


def PRNGKey(seed: ArrayLike, *, impl: str | None = None) -> Array:
    """The same key as two `uint32`. Every function takes either form."""
    return key_data(key(seed, impl=impl))


@eager("keys")
def key_data(keys: ArrayLike) -> Array:
    return Array(_core.random_key_data(operand(keys)))


@eager("key_bits_array")
def wrap_key_data(key_bits_array: ArrayLike, *, impl: str | None = None) -> Array:
    _check_impl(impl)
    return Array(_core.random_wrap_key_data(operand(key_bits_array)))


@eager("key")
def split(key: ArrayLike, num: Shape = 2) -> Array:
    """New keys, in the same form as `key`. `num` is their number or their shape."""
    return Array(_core.random_split(operand(key), extents(num)))


@eager("key", "data")
def _fold_in(key: ArrayLike, data: ArrayLike) -> Array:
    return Array(_core.random_fold_in(operand(key), operand(data)))


def fold_in(key: ArrayLike, data: ArrayLike) -> Array:
    """The new key that belongs to the low 32 bits of the integer `data`."""
    return _fold_in(key, _word(data))


@eager("key")
def bits(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    """Unsigned integers, by default `uint32`."""
    return Array(_core.random_bits(operand(key), extents(shape), core_dtype(np.uint32 if dtype is None else dtype)))


@eager("key", "minval", "maxval")
def uniform(
    key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None, minval: ArrayLike = 0.0, maxval: ArrayLike = 1.0
) -> Array:
    bounds = operand(minval), operand(maxval)
    return Array(_core.random_uniform(operand(key), extents(shape), optional_dtype(dtype), *bounds))


@eager("key", "parameters")
def _draw(
    core: Callable[..., _core.Tensor],
    key: ArrayLike,
    parameters: tuple[ArrayLike, ...],
    shape: Shape | None,
    dtype: DTypeLike | None,
    options: tuple[Any, ...] = (),
) -> Array:
    return Array(core(operand(key), *map(operand, parameters), _extents(shape), optional_dtype(dtype), *options))


def normal(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_normal, key, (), shape, dtype)


def exponential(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_exponential, key, (), shape, dtype)


def gumbel(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_gumbel, key, (), shape, dtype)


def laplace(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_laplace, key, (), shape, dtype)


def logistic(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_logistic, key, (), shape, dtype)


def cauchy(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_cauchy, key, (), shape, dtype)


def rademacher(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_rademacher, key, (), shape, dtype)


def truncated_normal(
    key: ArrayLike, lower: ArrayLike, upper: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None
) -> Array:
    return _draw(_core.random_truncated_normal, key, (lower, upper), shape, dtype)


def gamma(key: ArrayLike, a: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_gamma, key, (a,), shape, dtype)


def loggamma(key: ArrayLike, a: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
    """The logarithm of `gamma`, which does not underflow for a small `a`."""
    return _draw(_core.random_loggamma, key, (a,), shape, dtype)


def beta(
    key: ArrayLike, a: ArrayLike, b: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None
) -> Array:
    return _draw(_core.random_beta, key, (a, b), shape, dtype)


def dirichlet(key: ArrayLike, alpha: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_dirichlet, key, (alpha,), shape, dtype)


def chisquare(key: ArrayLike, df: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_chisquare, key, (df,), shape, dtype)


def t(key: ArrayLike, df: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
    return _draw(_core.random_t, key, (df,), shape, dtype)


def poisson(key: ArrayLike, lam: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None) -> Array:
    """Integers, and -1 where `lam` is negative or NaN."""
    return _draw(_core.random_poisson, key, (lam,), shape, dtype)


def binomial(
    key: ArrayLike, n: ArrayLike, p: ArrayLike, shape: Shape | None = None, dtype: DTypeLike | None = None
) -> Array:
    """Floats, and NaN where `n` or `p` is out of range."""
    return _draw(_core.random_binomial, key, (n, p), shape, dtype)


def multivariate_normal(
    key: ArrayLike,
    mean: ArrayLike,
    cov: ArrayLike,
    shape: Shape | None = None,
    dtype: DTypeLike | None = None,
    method: str = "cholesky",
) -> Array:
    """The methods "eigh" and "svd" are the same, and take a singular covariance too."""
    if method not in ("cholesky", "eigh", "svd"):
        raise error(f"multivariate_normal: expected the method 'cholesky', 'eigh' or 'svd', but got {method!r}")
    factor = _core.Factor.cholesky if method == "cholesky" else _core.Factor.eigh
    return _draw(_core.random_multivariate_normal, key, (mean, cov), shape, dtype, (factor,))


@eager("key", "p")
def bernoulli(key: ArrayLike, p: ArrayLike = 0.5, shape: Shape | None = None) -> Array:
    return Array(_core.random_bernoulli(operand(key), operand(p), _extents(shape)))


@eager("key", "minval", "maxval")
def randint(
    key: ArrayLike, shape: Shape, minval: ArrayLike, maxval: ArrayLike, dtype: DTypeLike | None = None
) -> Array:
    """From `minval` up to but not including `maxval`."""
    bounds = operand(minval), operand(maxval)
    return Array(_core.random_randint(operand(key), extents(shape), *bounds, optional_dtype(dtype)))


@eager("key", "logits")
def categorical(
    key: ArrayLike, logits: ArrayLike, axis: int = -1, shape: Shape | None = None, replace: bool = True
) -> Array:
    """Positions along `axis`, with the probabilities `softmax(logits, axis)`."""
    options = integer(axis, "axis"), _extents(shape), bool(replace)
    return Array(_core.random_categorical(operand(key), operand(logits), *options))


def _as_count(x: Any) -> int | Extent | None:
    """A single number stands for `arange` of it."""
    if isinstance(x, Extent):
        return x
    return None if isinstance(x, list | tuple | range) or getattr(x, "ndim", 0) > 0 else integer(x, "a count")


@eager("key", "a", "p")
def _choose(
    key: ArrayLike, a: ArrayLike | None, count: Any, shape: Shape, replace: bool, p: ArrayLike | None, axis: int
) -> Array:
    items = None if a is None else moveaxis(a, axis, 0)
    size = extent(count if items is None else items.shape[0])
    weights = None if p is None else tensor(p)
    positions = Array(_core.random_choice(operand(key), size, extents(shape), bool(replace), weights))
    return positions if a is None else take(a, positions, axis)


def choice(
    key: ArrayLike, a: ArrayLike, shape: Shape = (), replace: bool = True, p: ArrayLike | None = None, axis: int = 0
) -> Array:
    """Slices of `a` along `axis`, in proportion to `p`. An integer `a` stands for `arange(a)`."""
    count = _as_count(a)
    return _choose(key, a if count is None else None, count, shape, replace, p, axis)


@eager("key", "x")
def _permute(key: ArrayLike, x: ArrayLike, axis: int, independent: bool) -> Array:
    return Array(_core.random_permutation(operand(key), operand(x), integer(axis, "axis"), bool(independent)))


def permutation(key: ArrayLike, x: ArrayLike, axis: int = 0, independent: bool = False) -> Array:
    """Shuffles the slices along `axis`, or if `independent` each line. An integer `x` stands for `arange(x)`."""
    count: Any = _as_count(x)
    return _permute(key, x if count is None else arange(count), axis, independent)
