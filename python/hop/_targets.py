"""Where a function runs."""

import functools

from ._core import Target
from ._errors import error

type TargetLike = str | Target


def resolve_target(target: TargetLike) -> Target:
    if isinstance(target, Target):
        return target
    if not isinstance(target, str):
        raise error(f"expected a target's name or a hop.Target, but got {target!r}")
    return _named_target("cuda" if target == "cuda:0" else target)


@functools.cache
def _named_target(name: str) -> Target:
    """One for each name, so that all functions share its threads or its device."""
    kind, _, device = name.partition(":")
    return Target.cuda(int(device)) if kind == "cuda" and device.isdecimal() else Target.named(name)
