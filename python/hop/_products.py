"""Matrix products, convolutions, and linear algebra."""

from collections.abc import Callable, Sequence

from . import _core
from ._array import Array, ArrayLike
from ._eager import eager
from ._errors import error, here
from ._operands import as_sequence, integer, integers, operand, tensor
from ._structure import width_pair

type _PerAxis = int | Sequence[int]
type _Padding = int | Sequence[int | tuple[int, int]]


@eager("a", "b")
def matmul(a: ArrayLike, b: ArrayLike) -> Array:
    """Takes vectors, matrices, and batches of matrices, which are broadcast."""
    return Array(_core.matmul(operand(a), operand(b)))


@eager("a", "b")
def outer(a: ArrayLike, b: ArrayLike) -> Array:
    return Array(_core.outer(operand(a), operand(b)))


@eager("operands")
def einsum(subscripts: str, /, *operands: ArrayLike) -> Array:
    """The operands are contracted from left to right."""
    if not isinstance(subscripts, str):
        raise error(f"einsum: expected a formula such as 'ij,j->i' first, but got a {type(subscripts).__name__}")
    return Array(_core.einsum(subscripts, [tensor(x) for x in operands], here()))


def _convolution(core: Callable[..., _core.Tensor]) -> Callable[..., Array]:
    def op(
        x: ArrayLike,
        kernel: ArrayLike,
        stride: _PerAxis = 1,
        padding: _Padding = 0,
        dilation: _PerAxis = 1,
        groups: int = 1,
    ) -> Array:
        """As in PyTorch: `x` is `[batch, channels, sizes...]`, `kernel` is `[outputs, channels / groups, taps...]`.

        `padding` is one width, or for each spatial axis a width or a `(before, after)`.
        """
        widths = [width_pair(width) for width in as_sequence(padding)]
        options = integers(stride, "stride"), widths, integers(dilation, "dilation"), integer(groups, "groups")
        return Array(core(operand(x), operand(kernel), _core.ConvOptions(*options)))

    op.__name__ = op.__qualname__ = core.__name__
    return eager("x", "kernel")(op)


conv1d = _convolution(_core.conv1d)
conv2d = _convolution(_core.conv2d)


@eager("a")
def cholesky(a: ArrayLike) -> Array:
    """The lower triangle. It holds NaN unless `a` is positive definite."""
    return Array(_core.cholesky(operand(a)))


@eager("a", "b")
def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The x with `a @ x == b`, where `b` is one vector or matrices."""
    return Array(_core.solve(operand(a), operand(b)))


@eager("a", "b")
def solve_triangular(a: ArrayLike, b: ArrayLike, *, lower: bool, unit_diagonal: bool = False) -> Array:
    """`solve` for a triangular `a`, of which only that triangle is read. `unit_diagonal` takes the diagonal for 1."""
    return Array(_core.solve_triangular(operand(a), operand(b), bool(lower), bool(unit_diagonal)))


@eager("a")
def slogdet(a: ArrayLike) -> tuple[Array, Array]:
    """The sign of the determinant, and the logarithm of its magnitude."""
    sign, magnitude = _core.slogdet(operand(a))
    return Array(sign), Array(magnitude)
