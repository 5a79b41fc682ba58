"""Lets Hop into the functions that another backend gave up on, because they use a stock recurrent layer.

Dynamo marks such a function's code as skipped for every backend. So the mark is lifted while a call
runs under Hop, and put back afterwards.
"""

import weakref
from collections.abc import Callable
from types import CodeType

from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy
from torch._dynamo.convert_frame import input_codes
from torch._dynamo.utils import counters

_COMPILED = _FrameExecStrategy(_FrameAction.DEFAULT, _FrameAction.DEFAULT)
_SKIPPED = _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.DEFAULT)

# By their ids, since two code objects may be equal.
_skipped_by_others: weakref.WeakValueDictionary[int, CodeType] = weakref.WeakValueDictionary()


def _is_about_a_layer(message: str) -> bool:
    return "Attempted to wrap RNN, GRU, or LSTM" in message


def note_skip(code: CodeType, reason: Exception) -> None:
    """Another backend is about to mark `code`."""
    if _is_about_a_layer(str(reason)):
        _skipped_by_others[id(code)] = code


def forget_skip(code: CodeType) -> None:
    """From now on, the mark on `code` is whatever Dynamo makes it."""
    _skipped_by_others.pop(id(code), None)


def lift_earlier_skips() -> None:
    """Nothing says which frames were skipped before Hop was loaded, so Dynamo is to judge each once more."""
    if any(map(_is_about_a_layer, counters.get("unimplemented", ()))):
        for reference in input_codes.seen:
            if code := reference():
                set_code_exec_strategy(code, _COMPILED)


def _restore_skips() -> None:
    for code in _skipped_by_others.values():
        set_code_exec_strategy(code, _SKIPPED)


def lift_skips() -> Callable[[], None]:
    """Gives the function that puts them back."""
    if not _skipped_by_others:
        return lambda: None
    for code in list(_skipped_by_others.values()):
        set_code_exec_strategy(code, _COMPILED)
        if code not in input_codes:  # torch.compiler.reset() has lifted it for good
            forget_skip(code)
    return _restore_skips
