"""Hop: each plain program under `hop.jit`."""

from functools import partial

import hop
from specialists import Array, Calls
from specialists.problems import PROBLEMS


def variants(name: str, *inputs: Array) -> Calls:
    yield "hop", partial(hop.jit(partial(PROBLEMS[name].program, hop)), *hop.device_put(inputs))
