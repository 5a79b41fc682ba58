"""Runs one of PyTorch's own operator samples (OpInfo) through the backend.

Dynamo would take most of the time, so the graph that it would give is made here instead.
"""

import functools
import logging
import operator
import warnings
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from torch import Tensor, fx
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import TracingContext, tracing
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv
from torch.utils._pytree import tree_leaves, tree_map_only

import hop.torch
from hop.torch._rules import costs

# Importing them forbids changing torch.backends' flags, which other tests do.
with torch.backends.__allow_nonbracketed_mutation():
    from torch.testing._internal.common_methods_invocations import op_db

# Relative to a result's largest element. Eager mode's own rounding is part of the difference.
_TOLERANCES = {torch.float64: 1e-7, torch.float32: 2e-4, torch.float16: 2e-2, torch.bfloat16: 6e-2}


def _singular_triplets(u: Tensor, s: Tensor, vh: Tensor) -> list[Tensor]:
    return [u[..., : s.shape[-1]].abs(), s, vh[..., : s.shape[-1], :].abs()]


# What is left of an op's results without the choices that PyTorch leaves open.
_SETTLED: dict[str, Callable[..., list[Tensor]]] = {
    "linalg.eigh": lambda values, vectors: [values, vectors.abs()],
    "linalg.svd": _singular_triplets,
    "svd": lambda u, s, v: _singular_triplets(u, s, v.mH),
}

# OpInfo wraps these in a function that seeds the generator. Dynamo would look through that.
_UNWRAPPED = {
    f"nn.functional.{op.__name__}": op
    for op in (torch.nn.functional.scaled_dot_product_attention, torch.nn.functional.multi_head_attention_forward)
}


class Refused(Exception):
    """Hop leaves the sample to PyTorch, for the reason given."""


class Untraceable(Exception):
    """PyTorch itself cannot run the sample on fake tensors, so no backend would be given it."""


@functools.lru_cache(maxsize=16)
def samples_of(name: str, dtype: torch.dtype) -> list[tuple[Any, Any]]:
    """The samples of each variant of an op, each with its variant."""
    pairs = []
    for info in (info for info in op_db if info.name == name and info.supports_dtype(dtype, "cpu")):
        torch.manual_seed(0)
        differentiable = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
        differentiable &= dtype.is_floating_point or dtype.is_complex
        samples = info.sample_inputs_func(info, "cpu", dtype, differentiable)
        pairs += [(info, _without_dropout(name, sample)) for sample in samples]
    return pairs


def _without_dropout(name: str, sample: Any) -> Any:
    if name == "nn.functional.multi_head_attention_forward":
        sample.args = (*sample.args[:9], 0.0, *sample.args[10:])
    sample.kwargs.pop("dropout_p", None)
    return sample


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _graph_of(target: Callable[..., Any], arguments: Any, fake: Callable[[Tensor], Tensor]) -> fx.GraphModule:
    """It takes each tensor among `arguments`, and gives a copy of each result, since PyTorch would take a view."""
    graph = fx.Graph()

    def described(node: fx.Node, value: Any) -> fx.Node:
        node.meta["example_value"] = value
        node.stack_trace = f'File "{__file__}", line 1'
        return node

    def copies(node: fx.Node) -> list[fx.Node]:
        value = node.meta["example_value"]
        if isinstance(value, Tensor):
            return [described(graph.call_method("clone", (node,)), value.clone())]
        items = [described(graph.call_function(operator.getitem, (node, i)), v) for i, v in enumerate(value)]
        return [copy for item in items for copy in copies(item)]

    nodes = tree_map_only(Tensor, lambda x: described(graph.placeholder(f"x{len(graph.nodes)}"), fake(x)), arguments)
    args, kwargs = fx.map_arg(nodes, lambda node: node.meta["example_value"])
    try:
        results = target(*args, **kwargs)
    except GuardOnDataDependentSymNode:
        raise Untraceable from None
    graph.output(copies(described(graph.call_function(target, *nodes), results)))
    return fx.GraphModule({}, graph)


def compile_call(info: Any, args: Any, kwargs: Any, device: str = "cpu", varying: bool = False) -> Callable[..., Any]:
    """Raises `Refused` unless Hop takes the whole op. On another device than the CPU, the result cannot be called."""
    mode = FakeTensorMode(shape_env=(shapes := ShapeEnv()), allow_non_fake_inputs=True)

    def fake(x: Tensor) -> Tensor:
        if device == "cpu":
            return mode.from_tensor(x, static_shapes=not varying)
        return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=device)

    arguments = args, kwargs | ({"device": device} if "device" in kwargs else {})
    target = _UNWRAPPED.get(info.name, info.op)
    options = {"target": "interp"} if device == "cpu" else {}
    log, handler = logging.getLogger("hop.torch"), logging.Handler()
    handler.emit = _refuse_a_view_left_to_pytorch
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        # As in a loop, Hop is to take even what PyTorch does faster.
        with tracing(TracingContext(mode)), warnings.catch_warnings(), mock.patch.dict(costs._LIMITS, clear=True):
            warnings.simplefilter("error", hop.torch.FallbackWarning)
            warnings.simplefilter("ignore", hop.torch.SpecializationWarning)
            with mode, enable_python_dispatcher(), shapes.ignore_fresh_unbacked_symbols():
                module = _graph_of(target, arguments, fake)
            compiled = hop.torch.backend(module, _tensors(arguments), options=options)
    except hop.torch.FallbackWarning as warning:
        raise Refused(str(warning)) from None
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
    assert all(node.target is not target for node in compiled.__self__.graph.nodes), "PyTorch runs it, unannounced"
    return compiled


def _refuse_a_view_left_to_pytorch(record: logging.LogRecord) -> None:
    if "PyTorch takes this view" in record.getMessage():
        raise Refused(record.getMessage())


def _assert_close(got: list[Tensor], want: list[Tensor], dtype: torch.dtype, what: str) -> None:
    for actual, expected in zip(got, want, strict=True):
        tolerance = scale = 0.0
        if expected.is_floating_point() or expected.is_complex():
            tolerance = max(_TOLERANCES.get(kind.to_real(), 0) for kind in (dtype, expected.dtype))
            scale = max([1.0, *expected.detach().abs().nan_to_num(0, 0).flatten().tolist()])
        close = {"rtol": tolerance, "atol": tolerance * scale, "equal_nan": True}
        torch.testing.assert_close(actual, expected, **close, msg=lambda message: f"{what}: {message}")


def check_sample(info: Any, sample: Any, dtype: torch.dtype, varying: bool = False) -> None:
    """Compares values and gradients with eager mode's. With `varying`, every size is a symbol."""

    def in_hop(*args: Any, **kwargs: Any) -> Any:
        return compile_call(info, args, kwargs, varying=varying)(*_tensors((args, kwargs)))

    def in_float64(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = tree_map_only(Tensor, lambda x: x.double() if x.dtype == dtype else x, (args, kwargs))
        return [y.to(dtype) if y.dtype == torch.float64 else y for y in _tensors(info.op(*args, **kwargs))]

    try:
        _compare(info, sample, dtype, in_hop, info.op)
    except AssertionError:
        if dtype not in (torch.float16, torch.bfloat16):
            raise
        # Eager mode may itself overflow, or round many times, on the way to a narrow result.
        _compare(info, sample, dtype, in_hop, in_float64)


def _compare(info: Any, sample: Any, dtype: torch.dtype, in_hop: Any, reference: Any) -> None:
    # The wrapper gives an op the kind of input that it assumes, such as a triangular matrix.
    args, inputs = (sample.input, *sample.args), _tensors((sample.input, sample.args, sample.kwargs))
    want, got = (_tensors(info.gradcheck_wrapper(op, *args, **sample.kwargs)) for op in (reference, in_hop))
    if settle := _SETTLED.get(info.name):
        got, want = settle(*got), settle(*want)
    _assert_close(got, want, dtype, "value")
    pairs = [(a, b) for a, b in zip(got, want, strict=True) if b.requires_grad]
    if pairs:
        wrt, cotangents = [x for x in inputs if x.requires_grad], [torch.randn_like(b) for _, b in pairs]
        # Hop gives a constant where PyTorch gives a result whose gradient is 0.
        anchor = sum(x.flatten()[:0].real.sum() for x in wrt)
        gradients = [
            list(torch.autograd.grad([y + anchor.to(y.dtype) for y in ys], wrt, cotangents, retain_graph=True))
            for ys in zip(*pairs, strict=True)
        ]
        _assert_close(*gradients, dtype, "gradient")


def check_lowers_for_cuda(info: Any, sample: Any) -> None:
    try:
        compile_call(info, (sample.input, *sample.args), sample.kwargs, device="cuda:0")
    except (RuntimeError, Refused) as error:
        # A build without CUDA cannot apply Python's brackets to a fake CUDA tensor.
        if "not linked with support for cuda" in str(error):
            raise Untraceable from None
        raise
