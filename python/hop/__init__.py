"""Hop compiles tensor programs that loop. Its names and signatures are JAX's, in one flat namespace."""

from numpy import bool_, float32, float64, inf, int32, int64, nan, newaxis, pi

from . import _methods  # noqa: F401  (completes Array)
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
from ._elementwise import (
    abs,
    add,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    ceil,
    clip,
    cos,
    divide,
    equal,
    erf,
    exp,
    expm1,
    floor,
    floor_divide,
    greater,
    greater_equal,
    invert,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    maximum,
    minimum,
    mod,
    multiply,
    negative,
    not_equal,
    power,
    relu,
    remainder,
    round,
    rsqrt,
    sigmoid,
    sign,
    sin,
    softplus,
    sqrt,
    square,
    subtract,
    tanh,
    where,
)
from ._errors import Error, InternalError, source_location
from ._indexing import dynamic_slice, dynamic_update_slice, take_along_axis
from ._jit import jit
from ._products import cholesky, conv1d, conv2d, einsum, matmul, outer, slogdet, solve, solve_triangular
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
from ._structure import (
    broadcast_to,
    concatenate,
    expand_dims,
    flip,
    moveaxis,
    pad,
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

__all__ = [
    "Array", "ArrayLike", "ArrayType", "Error", "Executable", "Extent", "Function", "InternalError", "Target", "abs",
    "add", "all", "any", "arange", "argmax", "argmin", "array", "asarray", "associative_scan", "astype",
    "bitwise_and", "bitwise_or", "bitwise_xor", "bool_", "broadcast_to", "ceil", "cholesky", "clip", "concatenate",
    "cond", "conv1d", "conv2d", "cos", "cumsum", "custom_vjp", "device_put", "divide", "dynamic_slice",
    "dynamic_update_slice", "einsum", "equal", "erf", "exp", "expand_dims", "expm1", "eye", "flip", "float32",
    "float64", "floor", "floor_divide", "fori_loop", "full", "full_like", "grad", "greater", "greater_equal", "inf",
    "int32", "int64", "invert", "isfinite", "isinf", "isnan", "jacrev", "jit", "less", "less_equal", "log", "log1p",
    "log_softmax", "logaddexp", "logical_and", "logical_not", "logical_or", "logsumexp", "map", "matmul", "max",
    "maximum", "mean", "min", "minimum", "mod", "moveaxis", "multiply", "nan", "negative", "newaxis", "not_equal",
    "on_stream", "ones", "ones_like", "outer", "pad", "pi", "power", "prod", "relu", "remainder", "reshape", "roll",
    "round", "rsqrt", "scan", "sigmoid", "sign", "sin", "slogdet", "softmax", "softplus", "solve", "solve_triangular",
    "source_location", "split", "sqrt", "square", "squeeze", "stack", "std", "stop_gradient", "subtract", "sum",
    "swapaxes", "switch", "take_along_axis", "tanh", "trace", "transpose", "tree_leaves", "tree_map", "value_and_grad",
    "var", "vjp", "vmap", "where", "while_loop", "zeros", "zeros_like",
]  # fmt: skip
