"""Discrete Fourier transforms of any static length, with the signatures of `jax.numpy.fft`."""

from collections.abc import Callable, Sequence

from numpy.typing import DTypeLike

from . import _core, _operands
from ._array import Array, ArrayLike, Axes
from ._choices import choose
from ._creation import astype
from ._eager import eager
from ._elementwise import conj
from ._operands import integer, integers, operand

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_NORMS = {None: _core.FftNorm.backward} | {norm.name: norm for norm in _core.FftNorm}
_OPPOSITE_NORMS = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}


def _forms(core: Callable[[_core.Operand, _core.FftOptions], _core.Tensor]) -> list[Callable[..., Array]]:
    """The transform along one axis, two, and any number."""

    def many(a: ArrayLike, s: Sequence[int] | None = None, axes: Axes = None, norm: str | None = None) -> Array:
        """Transforms along `axes`, after cutting or padding the signal to the lengths `s`."""
        lengths = [] if s is None else integers(s, "a length")
        along = tuple(range(-len(lengths), 0)) if axes is None and lengths else axes
        return Array(core(operand(a), _core.FftOptions(_operands.axes(along), lengths, choose(_NORMS, norm, "norm"))))

    def two(a: ArrayLike, s: Sequence[int] | None = None, axes: Axes = (-2, -1), norm: str | None = None) -> Array:
        """Transforms along two axes, after cutting or padding the signal to the lengths `s`."""
        return many(a, s, axes, norm)

    def one(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
        """Transforms along `axis`, after cutting or padding the signal to the length `n`."""
        return many(a, None if n is None else [n], integer(axis, "axis"), norm)

    forms: dict[str, Callable[..., Array]] = {"": one, "2": two, "n": many}
    for suffix, form in forms.items():
        form.__name__ = form.__qualname__ = core.__name__ + suffix
    return [eager("a")(form) for form in forms.values()]


fft, fft2, fftn = _forms(_core.fft)
ifft, ifft2, ifftn = _forms(_core.ifft)
rfft, rfft2, rfftn = _forms(_core.rfft)
irfft, irfft2, irfftn = _forms(_core.irfft)


@eager("a")
def hfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    """The real spectrum of a Hermitian signal, of which `a` is the first half."""
    return irfft(conj(a), n, axis, choose(_OPPOSITE_NORMS, norm, "norm"))


@eager("a")
def ihfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
    return conj(rfft(a, n, axis, choose(_OPPOSITE_NORMS, norm, "norm")))


@eager("d")
def fftfreq(n: int, d: ArrayLike = 1.0, *, dtype: DTypeLike | None = None, device: object = None) -> Array:
    """The frequency of each element of a transform of `n` samples that are `d` apart."""
    frequencies = Array(_core.fftfreq(integer(n, "n"), operand(d)))
    return frequencies if dtype is None else astype(frequencies, dtype)


@eager("d")
def rfftfreq(n: int, d: ArrayLike = 1.0, *, dtype: DTypeLike | None = None, device: object = None) -> Array:
    frequencies = Array(_core.rfftfreq(integer(n, "n"), operand(d)))
    return frequencies if dtype is None else astype(frequencies, dtype)


@eager("x")
def fftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """Moves the frequency 0 to the middle."""
    return Array(_core.fftshift(operand(x), _operands.axes(axes)))


@eager("x")
def ifftshift(x: ArrayLike, axes: Axes = None) -> Array:
    return Array(_core.ifftshift(operand(x), _operands.axes(axes)))
