"""Fourier transforms, against NumPy's."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, normal
from op_checks import TARGETS, assert_transforms, complex_normal, for_any_length


def four_ways(m: Any, z: Any) -> Any:
    return m.fft.fft(z), m.fft.ifft(z), m.fft.rfft(z.real), m.fft.irfft(z, z.shape[-1])


# One factor, several, a prime too large for a matrix, and tables too large to write out.
@pytest.mark.parametrize("length", [1, 2, 15, 101, 400, 1001, 262, 1009, 3 * 2**15])
def test_any_length(length: int) -> None:
    z = complex_normal(2, length)
    assert_same(hop.jit(lambda z: four_ways(hop, z))(z), four_ways(np, z), 1e-14 * (10 + length**0.5))


@TARGETS
def test_single_precision_on_every_target(target: str) -> None:
    z = complex_normal(48).astype(np.complex64)
    assert_same(hop.jit(lambda z: four_ways(hop, z), target)(z), four_ways(np, z), 1e-5)


def test_options() -> None:
    def run(m: Any, x: Any) -> Any:
        f = m.fft
        return [
            (f.fft(x, 30, 0, "ortho"), f.ifft(x, 3, 1, "forward"), f.rfft(x, 45), f.irfft(x), f.irfft(x, 50, 1)),
            (f.fft2(x), f.ifftn(x), f.rfft2(x, (3, 9)), f.irfftn(x, (5, 4), (2, 0)), f.hfft(x), f.ihfft(x)),
            (f.fftshift(x), f.ifftshift(x, 1), f.fftfreq(5, 0.1), f.fftfreq(6), f.rfftfreq(7, 2.0)),
        ]

    x = normal(4, 5, 6)
    assert_same(hop.jit(lambda x: run(hop, x), "interp")(x), run(np, x))


def test_derivatives_and_batches() -> None:
    def run(x: Any) -> Any:
        return hop.fft.irfft(hop.fft.rfft(x[:24]) ** 2, 24), hop.fft.fft(x, norm="ortho")

    assert_transforms(run, normal(131) / 2)


def test_the_code_does_not_grow_with_the_length() -> None:
    def count_lines(length: int) -> int:
        return str(hop.trace(hop.fft.rfft, hop.ArrayType([length], float))).count("\n")

    assert count_lines(2**24) < 4 * count_lines(2**12)


def test_any_batch() -> None:
    x = normal(3, 50)
    assert_same(for_any_length(hop.fft.rfft, [None, 50])(x), [np.fft.rfft(x)])


def test_frequencies_of_a_narrow_spacing() -> None:
    assert_same(hop.fft.rfftfreq(4096, np.float16(64))[1024:], (np.arange(1024, 2049) / 2**18).astype(np.float16), 0)


def test_mistakes() -> None:
    v = np.ones(4)
    assert_refused(lambda: hop.trace(hop.fft.fft, hop.ArrayType([None], float)), "to be static")
    assert_refused(lambda: hop.fft.rfft(v * 1j), "real numbers")
    assert_refused(lambda: hop.fft.fft(v, 0), "expected a length")
    assert_refused(lambda: hop.fft.fft(v, norm="unit"), "'ortho'")
    assert_refused(lambda: hop.fft.fft2(v), "axis")
    assert_refused(lambda: hop.fft.fftn(v, (2, 2), (0,)), "a length for each")
