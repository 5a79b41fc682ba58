"""Hop compiles tensor programs that loop. Its names and signatures are JAX's, in one flat namespace."""

from types import ModuleType as _ModuleType

from numpy import inf, nan, newaxis, pi

from . import _methods, debug, fft, lax, linalg, nn, random, special, tree_util
from ._array import Array, ArrayLike, Extent
from ._associative_scan import associative_scan
from ._control_flow import cond, fori_loop, map, scan, switch, while_loop
from ._core import Target
from ._creation import (
    arange,
    array,
    asarray,
    astype,
    device_put,
    eye,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from ._custom_vjp import custom_vjp
from ._dtypes import *
from ._elementwise import *
from ._errors import Error, InternalError, source_location
from ._forward import *
from ._indexing import dynamic_slice, dynamic_update_slice, take_along_axis
from ._jit import jit
from ._names import *
from ._cumulative import *
from ._linalg import *
from ._padding import *
from ._products import *
from ._program import ArrayType, Executable, Function, trace
from ._reductions import (
    all,
    any,
    argmax,
    argmin,
    cumsum,
    log_softmax,
    logsumexp,
    max,
    mean,
    min,
    prod,
    softmax,
    std,
    sum,
    var,
)
from ._sorting import *
from ._windows import *
from ._structure import (
    broadcast_to,
    concatenate,
    expand_dims,
    flip,
    moveaxis,
    reshape,
    roll,
    split,
    squeeze,
    stack,
    swapaxes,
    transpose,
)
from ._targets import on_stream
from ._transforms import grad, jacrev, stop_gradient, value_and_grad, vjp, vmap
from ._tree import tree_leaves, tree_map
from .special import *

# `from hop import *` leaves alone Python's own `bool` and `pow`, and modules such as `random`.
__all__ = [
    name
    for name, value in sorted(globals().items())
    if not name.startswith("_") and not isinstance(value, _ModuleType) and name not in ("bool", "pow")
]
