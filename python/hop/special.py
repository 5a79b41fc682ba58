"""Special functions, as in `jax.scipy.special`."""

from . import _core
from ._array import Array, ArrayLike
from ._eager import eager
from ._elementwise import _binary, _unary, erf, erfc
from ._elementwise import sigmoid as expit
from ._operands import integer, operand
from ._reductions import log_softmax, logsumexp, softmax

__all__ = [
    "betainc",
    "betaln",
    "digamma",
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "gamma",
    "gammainc",
    "gammaincc",
    "gammaln",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "softmax",
    "xlog1py",
    "xlogy",
]

digamma = _unary(_core.digamma)
erfinv = _unary(_core.erfinv)
gamma = _unary(_core.gamma)
gammaln = _unary(_core.gammaln)
log_ndtr = _unary(_core.log_ndtr)
logit = _unary(_core.logit)
ndtr = _unary(_core.ndtr)
ndtri = _unary(_core.ndtri)

betaln = _binary(_core.betaln)
gammainc = _binary(_core.gammainc)
gammaincc = _binary(_core.gammaincc)
polygamma = _binary(_core.polygamma)
xlog1py = _binary(_core.xlog1py)
xlogy = _binary(_core.xlogy)


@eager("a", "b", "x")
def betainc(a: ArrayLike, b: ArrayLike, x: ArrayLike) -> Array:
    return Array(_core.betainc(operand(a), operand(b), operand(x)))


@eager("a")
def multigammaln(a: ArrayLike, d: int) -> Array:
    return Array(_core.multigammaln(operand(a), integer(d, "d")))
