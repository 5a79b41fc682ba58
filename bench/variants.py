"""What each framework gives the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

MODES = ("forward", "training")


@dataclass(frozen=True)
class Options:
    device: str
    inductor: bool
    #: Where the plain loop's results, in f64, are kept for Hop to be checked against.
    reference: str
    #: Whether every framework may round the factors of a product to TF32.
    tf32: bool


@dataclass(frozen=True)
class Variant:
    """One way to run one workload."""

    name: str
    mode: str
    #: One synchronous call. The first may compile.
    call: Callable[[], Any]
    facts: dict[str, float] = field(default_factory=dict)
