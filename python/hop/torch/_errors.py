"""How the backend tells the user what it will not, or did not, compile."""

import logging
import warnings
from typing import NamedTuple

import hop

log = logging.getLogger("hop.torch")


class Line(NamedTuple):
    """A line of the user's source."""

    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


class UnsupportedError(hop.Error):
    """A loop or a branch holds something that Hop cannot compile."""


class FallbackWarning(UserWarning):
    """An op outside any loop or branch runs in PyTorch."""


class SpecializationWarning(UserWarning):
    """A loop is compiled again for each value of a size that changes between calls."""


class NoLoopWarning(UserWarning):
    """No loop of a model reached Hop, so compiling it gains little."""


class CannotLower(Exception):
    """Why Hop cannot take an op. Outside a loop this is no error, since PyTorch can."""

    def __init__(self, reason: str, line: Line | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line


def warn(category: type[Warning], message: str, line: Line) -> None:
    warnings.warn_explicit(message, category, line.file, line.number)
