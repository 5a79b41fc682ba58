"""Hop as a `torch.compile` backend: `torch.compile(f, backend="hop")`.

A function goes through these modules, in order:

    _dynamo      lets Dynamo capture its loops without differentiating them
    _partition   cuts the graph into segments for Hop, and the ops between them for PyTorch
    _program     turns a segment into loops, branches and straight-line code
    _aten        traces straight-line code down to functional core ATen ops
    _lowering    runs that on Hop's traced arrays, by `_rules` and `_control_flow`
    _segment     compiles a segment for each shape that it meets
    _autograd    joins Hop's forward and backward functions to PyTorch's autograd
    _runtime     runs one function on PyTorch's memory
"""

from ._dynamo import skip_pytorchs_loop_gradients
from ._errors import FallbackWarning, SpecializationWarning, UnsupportedError
from ._partition import backend

__all__ = ["FallbackWarning", "SpecializationWarning", "UnsupportedError", "backend"]

skip_pytorchs_loop_gradients(backend)
