"""Element types, and reading the arrays of other libraries."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._errors import error

_FROM_NUMPY = {np.dtype(dtype.name): dtype for dtype in _core.DType}
TO_NUMPY = {dtype: numpy for numpy, dtype in _FROM_NUMPY.items()}
_SUPPORTED = "float32, float64, int32, int64 or bool"

_DLPACK_HOST_DEVICES = (1, 3)  # Ordinary memory, and memory pinned for CUDA.


def core_dtype(dtype: DTypeLike) -> _core.DType:
    try:
        return _FROM_NUMPY[np.dtype(dtype)]
    except (KeyError, TypeError):
        raise error(f"expected one of NumPy's {_SUPPORTED}, but got {dtype!r}") from None


def optional_dtype(dtype: DTypeLike | None) -> _core.DType | None:
    return None if dtype is None else core_dtype(dtype)


def is_float(dtype: _core.DType) -> bool:
    return dtype in (_core.DType.float32, _core.DType.float64)


def is_array(value: object) -> bool:
    """Whether it is an array of any library, as a Python number is not."""
    return isinstance(value, np.generic) or (hasattr(value, "__dlpack__") and not isinstance(value, type))


def _export(value: Any) -> object:
    """Something that `_core.borrow` can read, if `value` is an array on the host."""
    if isinstance(value, np.ndarray | np.generic):
        # It is misaligned, or its bytes are in the other order.
        return np.array(value, value.dtype.newbyteorder("="), order="C")
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        # Several times as fast as __dlpack__, which also refuses parameters.
        return torch.utils.dlpack.to_dlpack(value.resolve_neg()) if value.is_cpu else None
    if not is_array(value) or value.__dlpack_device__()[0] not in _DLPACK_HOST_DEVICES:
        return None
    try:
        return value.__dlpack__(max_version=(1, 0))
    except TypeError:
        return value.__dlpack__()


def borrow(value: object) -> _core.Buffer | None:
    """The data of a number or an array, which is copied only if it is not dense."""
    return _core.borrow(value) or _core.borrow(_export(value))


def explain_refusal(value: Any) -> str:
    """Why `borrow` gave nothing: the rest of a sentence that starts with the value's name."""
    if isinstance(value, int):
        return f"is {value}, which does not fit in int64"
    if not is_array(value):
        return f"is a {type(value).__name__}, but must be an array or a number"
    if _export(value) is None:
        return f"is on the device {getattr(value, 'device', '')}, but must be in the host's memory"
    return f"has elements of {getattr(value, 'dtype', 'another type')}, but Hop takes {_SUPPORTED}"
