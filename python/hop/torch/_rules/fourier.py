"""The three transforms that all of `torch.fft` is made of."""

from collections.abc import Sequence

import hop

from .registry import Array, Op, aten, constant, rule

# ATen numbers the divisors 1, sqrt(n) and n. NumPy names the direction that is divided by n.
_FORWARD_NORMS = "backward", "ortho", "forward"
_INVERSE_NORMS = _FORWARD_NORMS[::-1]


@rule(aten._fft_c2c)
def _complex_to_complex(op: Op, z: Array, dims: Sequence[int], divisor: int, forward: bool) -> Array:
    if not dims:
        return z
    transform, norms = (hop.fft.fftn, _FORWARD_NORMS) if forward else (hop.fft.ifftn, _INVERSE_NORMS)
    return transform(z, axes=tuple(dims), norm=norms[divisor])


@rule(aten._fft_r2c)
def _real_to_complex(op: Op, x: Array, dims: Sequence[int], divisor: int, onesided: bool) -> Array:
    return (hop.fft.rfftn if onesided else hop.fft.fftn)(x, axes=tuple(dims), norm=_FORWARD_NORMS[divisor])


@rule(aten._fft_c2r)
def _complex_to_real(op: Op, z: Array, dims: Sequence[int], divisor: int, last_length: int) -> Array:
    lengths = [*(z.shape[dim] for dim in dims[:-1]), last_length]
    return hop.fft.irfftn(z, list(map(constant, lengths)), tuple(dims), _INVERSE_NORMS[divisor])
