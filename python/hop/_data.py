"""Element types, and reading the arrays of other libraries."""

import sys
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._errors import error
from ._targets import resolve_target

_FROM_NUMPY = {np.dtype(dtype.name): dtype for dtype in _core.DType}
TO_NUMPY = {dtype: numpy for numpy, dtype in _FROM_NUMPY.items()}
_SUPPORTED = "bool, integers, bfloat16, float16 to float64, complex64 or complex128"

# DLPack's kinds of memory, and its names for CUDA's default stream and for none.
DLPACK_HOST, DLPACK_CUDA, _DLPACK_PINNED = 1, 2, 3
_DEFAULT_STREAM, DLPACK_NO_STREAM = 1, -1


def core_dtype(dtype: DTypeLike) -> _core.DType:
    try:
        return _FROM_NUMPY[np.dtype(dtype)]
    except (KeyError, TypeError):
        raise error(f"expected a dtype of {_SUPPORTED}, but got {dtype!r}") from None


def optional_dtype(dtype: DTypeLike | None) -> _core.DType | None:
    return None if dtype is None else core_dtype(dtype)


def is_float(dtype: _core.DType) -> bool:
    """Whether it is real or complex floats, which have derivatives."""
    return TO_NUMPY[dtype].kind in "fc" or dtype == _core.DType.bfloat16


def is_array(value: object) -> bool:
    """Whether it is an array of any library, as a Python number is not."""
    return isinstance(value, np.generic) or (hasattr(value, "__dlpack__") and not isinstance(value, type))


def _export(value: Any, **options: int) -> object:
    try:
        return value.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # It predates DLPack 1.0.
        return value.__dlpack__(**options)


def _borrow_with_dlpack(value: Any) -> _core.Buffer | None:
    kind, number = value.__dlpack_device__()
    if kind == DLPACK_CUDA:
        # The producer makes this stream follow its own work, and Hop follows this stream.
        capsule = _export(value, stream=_core.get_stream() or _DEFAULT_STREAM)
        return _core.borrow_from_gpu(capsule, resolve_target(f"cuda:{number}"))
    return _core.borrow(_export(value)) if kind in (DLPACK_HOST, _DLPACK_PINNED) else None


def _borrow_from_torch(torch: Any, value: Any) -> _core.Buffer | None:
    if value.layout != torch.strided:
        return None
    if value.is_cpu:  # Several times as fast as __dlpack__.
        return _core.borrow(torch.utils.dlpack.to_dlpack(value.resolve_conj().resolve_neg()))
    return _borrow_with_dlpack(value.detach().resolve_conj().resolve_neg().contiguous()) if value.is_cuda else None


def borrow(value: object) -> _core.Buffer | None:
    """The data of a number or an array, which is copied only if it is not dense."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _borrow_from_torch(torch, value)
    if buffer := _core.borrow(value):
        return buffer
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype == ml_dtypes.bfloat16:  # It has no buffer protocol.
            bits = borrow(np.asarray(value).view(np.uint16))
            return bits and bits.view(_core.DType.bfloat16)
        # It may be misaligned, or have its bytes in the other order.
        return _core.borrow(np.array(value, value.dtype.newbyteorder("="), order="C"))
    return _borrow_with_dlpack(value) if is_array(value) else None


def explain_refusal(value: Any) -> str:
    """Why `borrow` gave nothing: the rest of a sentence that starts with the value's name."""
    if isinstance(value, int):
        return f"is {value}, which does not fit in int64"
    if not is_array(value):
        return f"is a {type(value).__name__}, but must be an array or a number"
    facts = [str(getattr(value, fact)) for fact in ("dtype", "layout", "device") if hasattr(value, fact)]
    return f"is an array of {', '.join(facts)}, but Hop takes strided {_SUPPORTED}, on the host or a CUDA device"
