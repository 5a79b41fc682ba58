"""Prints and callbacks from inside a compiled function."""

import string
import sys
from collections.abc import Callable
from typing import Any

from . import _core
from ._callbacks import HostCall
from ._errors import error, here

__all__ = ["callback", "print"]


def callback(callback: Callable[..., object], *args: Any, ordered: bool = False, **kwargs: Any) -> None:
    """Calls `callback(*args, **kwargs)` with NumPy's arrays, each time that the program gets here.

    Callbacks always run in the program's order, whatever `ordered` says.
    """
    call = HostCall("debug.callback", callback, args, kwargs)
    if _core.is_tracing():
        _core.debug_callback(call.ignore_result, call.take_tensors(), here())
    else:
        call([])


class _DryRun(string.Formatter):
    """Looks up the fields of a format, whose values are not known yet."""

    def format_field(self, value: Any, format_spec: str) -> str:
        return ""


def print(fmt: str, /, *args: Any, ordered: bool = False, **kwargs: Any) -> None:
    """Prints `fmt.format(*args, **kwargs)`, each time that the program gets here."""
    if not isinstance(fmt, str):
        raise error(f"debug.print: expected a format string first, but got a {type(fmt).__name__}")
    try:
        _DryRun().vformat(fmt, args, kwargs)
    except (LookupError, ValueError) as failure:
        raise error(f"debug.print: the format {fmt!r} does not fit its arguments: {failure!r}") from None
    callback(lambda args, kwargs: sys.stdout.write(fmt.format(*args, **kwargs) + "\n"), args, kwargs)
