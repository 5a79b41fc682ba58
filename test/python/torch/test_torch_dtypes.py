"""Narrow floats, complex numbers and small integers, in loops. test_torch_op_samples.py has each op."""

from typing import Any

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_checks import assert_same, check, compile_hop, leaf

INTERPRET = {"options": {"target": "interp"}}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_an_op_on_narrow_floats_is_rounded_once(dtype: torch.dtype) -> None:
    def f(x: Tensor, w: Tensor, b: Tensor) -> Any:
        by_a_number = x * 0.1, torch.add(x, b, alpha=0.3), torch.lerp(x, b, 0.7)
        return *by_a_number, F.gelu(x), x.softmax(1), F.layer_norm(x, (16,), b, b), F.linear(x, w, b), x.cumsum(1)

    arguments = [torch.randn(shape).to(dtype) for shape in [(8, 16), (16, 16), (16,)]]
    for got, exact in zip(compile_hop(f)(*arguments), f(*(x.double() for x in arguments)), strict=True):
        torch.testing.assert_close(got.double(), exact, rtol=0.51 * torch.finfo(dtype).eps, atol=1e-6)


def test_constants_of_each_type() -> None:
    def f(x: Tensor) -> Any:
        narrow = torch.tensor([0.1, 3], dtype=torch.bfloat16) * x.bfloat16(), torch.full_like(x.half(), 0.1)
        return *narrow, x * 2j + torch.tensor([1j, 2]), x.byte() + 255, x.char() * 100, x.to(torch.uint16) ^ 40000

    x = torch.tensor([1.0, 2])
    assert_same(compile_hop(f, **INTERPRET)(x), f(x), ())


def test_a_complex_loop_has_pytorchs_gradients() -> None:
    def f(flow: Any, pole: Tensor, h: Tensor, xs: Tensor) -> Any:
        def step(h: Tensor, x: Tensor) -> Any:
            h = pole.conj() * h + torch.polar(x.exp(), x)
            return h, (h.angle(), h.conj().imag * h.abs(), torch.fft.fft(h))

        return flow.scan(step, h, xs)

    check(f, leaf(3, dtype=torch.cdouble), leaf(3, dtype=torch.cdouble), leaf(4, 3))


def test_inputs_whose_conj_or_neg_bit_is_set() -> None:
    z = leaf(3, dtype=torch.cdouble)
    conjugate = z.conj()
    arguments = conjugate, conjugate.imag
    assert arguments[0].is_conj() and arguments[1].is_neg()
    assert_same(compile_hop(lambda a, b: a.exp() * b, **INTERPRET)(*arguments), conjugate.exp() * conjugate.imag, z)


def test_bits_seen_as_another_type() -> None:
    def f(x: Tensor) -> Tensor:
        return (x.view(torch.int64) ^ 1 << 62).view(torch.float64) * 2

    x = torch.tensor([2.5, -3])
    assert_same(compile_hop(f, **INTERPRET)(x), f(x), ())
