"""`jit` for JAX's own functions: JAX traces and lowers them, and Hop compiles them. See docs/jax.md."""

from . import _internals as _internals  # First, since it explains a JAX that is missing or untested.
from ._jit import jit

__all__ = ["jit"]
