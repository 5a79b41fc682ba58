"""What a user does first with the installed package."""

import sys
from importlib.metadata import entry_points

import numpy as np

import hop

assert hop.__file__.startswith(sys.prefix), hop.__file__
assert "hop" in entry_points(group="torch_dynamo_backends").names


def product(xs: hop.Array) -> hop.Array:
    last, _ = hop.scan(lambda carry, x: (carry * x, None), 2.0, xs)
    return last


np.testing.assert_array_equal(hop.jit(hop.grad(product))(np.array([3, 4], np.float32)), [8, 6])
