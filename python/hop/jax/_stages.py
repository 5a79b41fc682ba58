"""`jit(f).trace(*args).lower().compile()`, as in `jax.stages`."""

from typing import Any

import jax

from .._errors import error
from .._targets import TargetLike
from . import _internals
from ._program import Program


def refuse_compiler_options(options: dict[str, Any] | None) -> None:
    if options:
        raise error(f"hop.jax.jit: compiler_options are XLA's, and Hop has none of them, but got {', '.join(options)}")


class _Executable(_internals.Executable):  # type: ignore[misc]
    def __init__(self, program: Program, lowered: Any) -> None:
        self._program, self._lowered = program, lowered

    def call(self, *leaves: Any) -> list[Any]:
        _internals.check_arguments(self._lowered, [*self._program.first_arguments, *leaves])
        return self._program(leaves)

    def as_text(self) -> str:
        return str(self._program.code.function)


class Lowered:
    """JAX's own `Lowered`, except that Hop compiles it."""

    def __init__(self, traced: Any, target: TargetLike, **options: Any) -> None:
        self._traced, self._lowered, self._target = traced, traced.lower(**options), target

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lowered, name)

    def compile(self, compiler_options: dict[str, Any] | None = None) -> jax.stages.Compiled:
        refuse_compiler_options(compiler_options)
        program = Program(self._traced, self._lowered, self._target)
        return _internals.make_compiled(self._lowered, _Executable(program, self._lowered))


class Traced:
    """JAX's own `Traced`, except that Hop compiles what it lowers to."""

    def __init__(self, traced: Any, target: TargetLike) -> None:
        self._traced, self._target = traced, target

    def __getattr__(self, name: str) -> Any:
        return getattr(self._traced, name)

    def lower(self, **options: Any) -> Lowered:
        return Lowered(self._traced, self._target, **options)
