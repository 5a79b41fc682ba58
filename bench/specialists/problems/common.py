"""What the problems share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays


def noise(rng: Generator, shape: int | tuple[int, ...], deviation: float = 1) -> Array:
    return rng.normal(0, deviation, shape).astype(np.float32)


def loss_and_gradients(m: Any, loss: Callable[..., Array], *parameters: Array) -> Arrays:
    value, gradients = m.value_and_grad(loss, tuple(range(len(parameters))))(*parameters)
    return [value, *gradients]
