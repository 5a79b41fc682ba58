"""A mistake raises hop.Error, with the user's line and the path of the leaf at fault."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, import_torch

V, M = np.ones(3), np.ones((2, 3))
F32 = V.astype(np.float32)


def bad_rule(bwd: Any, **options: Any) -> Any:
    function = hop.custom_vjp(lambda p: p["w"].sum(), **options)
    function.defvjp(lambda p: (p["w"].sum(), None), bwd)
    return function


MISTAKES = {
    # Arguments
    r"argument p\['w'\]\[1\] is a str, but must be an array": lambda: hop.jit(lambda p: p)({"w": [V, "x"]}),
    r"argument x is an array of float128, cpu, but Hop takes": lambda: hop.jit(lambda *, x: x)(x=V.astype("g")),
    r"argument 0 is 18446744073709551616, which does not fit": lambda: hop.jit(lambda *a: a)(2**64),
    r"result\['name'\] is a str": lambda: hop.jit(lambda: {"name": "x"})(),
    r"argument n is static, so it must be hashable": lambda: hop.jit(lambda n: 1, static_argnums=0)([1]),
    r"unknown target 'tpu'": lambda: hop.jit(hop.sin, target="tpu")(V),
    r"jit: expected a function": lambda: hop.jit(V),
    r"expected a dtype of .* but got 'U3'": lambda: hop.zeros(3, "U3"),
    r"asarray: .*inhomogeneous": lambda: hop.array([[1], [2, 3]]),
    r"asarray: 2147483648 does not fit in int32": lambda: hop.asarray(2**31, np.int32),
    # Ops
    r"tensor<3xf64>.*tensor<2xf64>": lambda: hop.jit(lambda x: x + x[:2])(V),
    r"matmul: .*tensor<2x3xf64>": lambda: hop.matmul(M, M),
    r"broadcast_to: ": lambda: hop.broadcast_to(V, (2,)),
    r"expected an integer for an axis, but got 1.5": lambda: hop.sum(M, 1.5),
    r"an operand is a str": lambda: hop.add(V, "x"),
    r"expected the mode to be 'constant', 'edge'": lambda: hop.pad(V, 1, "mean"),
    r"astype\(np.int64\)": lambda: hop.ones(3, np.int32) + 2**40,
    r"\b3\b.*tensor<3xf64>": lambda: hop.ones(3)[3],
    r"expected an integer for an index": lambda: hop.ones(3)[0.5],
    r"a mask of shape \(2,\) does not fit": lambda: hop.ones(3)[np.array([True, False])],
    r"x = x.at\[i\].set\(y\)": lambda: hop.ones(3).__setitem__(0, 1),
    # Traced values where data is needed
    r"cannot be a bool; use hop.cond": lambda: hop.jit(lambda x: x if x > 0 else -x)(1.0),
    r"cannot become a NumPy array": lambda: hop.jit(np.tanh)(V),
    r"hop.asarray\(a\)\[i\]": lambda: hop.jit(lambda i: V[i])(1),
    r"cannot be a Python number": lambda: hop.jit(hop.zeros)(3),
    r"use hop.dynamic_slice": lambda: hop.jit(lambda x, i: x[i:])(V, 1),
    r"a traced mask": lambda: hop.jit(lambda x: x[x > 0])(V),
    # Control flow
    r"scan: carry\['h'\] starts as tensor<3xf32>, but the body gives tensor<3xf64>": lambda: hop.scan(
        lambda c, x: ({"a": c["a"], "h": c["h"] + x}, None), {"a": 0, "h": F32}, M
    ),
    r"scan: carry\[1\] starts as tensor<f64>": lambda: hop.while_loop(
        lambda outer: True, lambda outer: hop.scan(lambda c, x: ((c[0], x), None), (0, 0.0), M), {"k": 0}
    ),
    r"while_loop: carry starts as .* the shape": lambda: hop.while_loop(lambda x: True, lambda x: x + V, 0.0),
    r"fori_loop: carry\[0\] starts as": lambda: hop.fori_loop(0, 2, lambda i, c: [M], [V]),
    r"has the structure \[\*, \*\], but the first has \(\*, \*\)": lambda: hop.fori_loop(
        0, 2, lambda i, c: [*c], (V, V)
    ),
    r"must return a pair \(carry, y\), but it returned \*": lambda: hop.scan(lambda c, x: c, V, M),
    r"xs\['a'\] is tensor<3xf64> and xs\['b'\] is tensor<2x3xf64>": lambda: hop.map(hop.tree_leaves, {"a": V, "b": M}),
    r"xs\[0\] is tensor<f64>, which has no axis 0": lambda: hop.scan(lambda c, x: (c, x), 0, [1.0]),
    r"with length=n": lambda: hop.scan(lambda c, x: (c, x), 0),
    r'at least 1 or "auto"': lambda: hop.scan(lambda c, x: (c, x), 0, V, checkpoint=0),
    r"max_trips cannot be negative": lambda: hop.while_loop(lambda x: False, hop.sin, 0.0, max_trips=-1),
    r"cond: result\['y'\] is tensor<3xf64> in one branch": lambda: hop.cond(True, lambda: {"y": V}, lambda: {"y": M}),
    r"switch: result\[1\] is": lambda: hop.switch(0, [lambda: (V, V), lambda: (V, F32)]),
    r"a later branch has the structure None": lambda: hop.cond(True, lambda: V, lambda: None),
    r"a branch must be a function": lambda: hop.cond(True, V, V),
    r"element by element, use where": lambda: hop.cond(V > 0, lambda: 1, lambda: 2),
    # Transforms
    r"cannot differentiate in argument p\['n'\]: expected floats": lambda: hop.grad(lambda p: p["w"])(
        {"n": 1, "w": 1.0}
    ),
    r"sum it, or use vjp": lambda: hop.grad(hop.sin)(V),
    r"must return one scalar, but returned \(\*, \*\)": lambda: hop.grad(lambda x: (x, x))(1.0),
    r"must return a pair \(value, aux\)": lambda: hop.grad(hop.sin, has_aux=True)(1.0),
    r"argnums is 1, but the call has 1": lambda: hop.grad(hop.sin, 1)(1.0),
    r"names an argument twice": lambda: hop.grad(hop.sin, (0, -1))(1.0),
    r"cotangent\[0\] is tensor<2x3xf64>, but that result is": lambda: hop.vjp(lambda x: [x], V)[1]([M]),
    r"jacrev: expected floats, but result is": lambda: hop.jacrev(hop.argmax)(V),
    r"argument x gives 3 rows, but argument y gives 2": lambda: hop.vmap(hop.add)(V, M),
    r"argument y is tensor<f64>, which has no axis 0": lambda: hop.vmap(hop.add)(V, 1.0),
    r"in_axes has the structure \(\*,\), but must fit \(\*, \*\)": lambda: hop.vmap(hop.add, (0,))(V, V),
    r"map at least one argument": lambda: hop.vmap(hop.sin, None)(V),
    r"custom_vjp: argument p\['w'\] is tensor<3xf64>, but": lambda: bad_rule(lambda _, g: ({"w": g},))({"w": V}),
    r"bwd must return a tuple": lambda: bad_rule(lambda _, g: g)({"w": V}),
    r"nondiff_argnums is \[1\], but the call has 1": lambda: bad_rule(None, nondiff_argnums=[1])({"w": V}),
    r"argument x gives \? rows": lambda: hop.trace(lambda x: hop.vmap(hop.add)(x, V), hop.ArrayType([None], float)),
    r"call defvjp": lambda: hop.custom_vjp(hop.sin)(V),
    r"a later tree has the structure": lambda: hop.tree_map(max, [1], (1,)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(message: str) -> None:
    assert_refused(MISTAKES[message], message)


def test_the_line_is_the_ops_own() -> None:
    def step(h: Any, x: Any) -> Any:
        y = h + 1
        return y @ M, x

    with pytest.raises(hop.Error, match=rf"^{__file__}:{step.__code__.co_firstlineno + 2}: matmul"):
        hop.jit(hop.grad(lambda h: hop.scan(step, h, M)[0].sum()))(V)


def test_a_front_end_can_name_another_line() -> None:
    with pytest.raises(hop.Error, match=r"^modelFile.py:7: "), hop.source_location("modelFile.py", 7):
        hop.matmul(M, M)


def test_an_escaped_array() -> None:
    kept: list[Any] = []
    hop.jit(kept.append)(V)
    assert_refused(lambda: kept[0] + 1, "has escaped")
    assert_refused(lambda: hop.jit(lambda x: x)(kept[0]), "argument x is a traced tensor<3xf64> that has escaped")
    assert_refused(lambda: hop.jit(lambda x: x + kept[0])(V), "has escaped from the function traced at")


def test_a_container_that_holds_itself() -> None:
    cycle: list[Any] = []
    cycle.append(cycle)
    with pytest.raises(RecursionError):
        hop.tree_leaves(cycle)


def test_arrays_that_hop_cannot_read() -> None:
    torch, sine = import_torch(), hop.jit(hop.sin)
    assert_refused(lambda: sine(torch.ones(2, device="meta")), "argument x is an array of .*meta")
    assert_refused(lambda: sine(torch.ones(2).to_sparse()), "argument x is an array of .*sparse")
    assert_refused(lambda: sine(torch.ones(2).to(torch.float8_e5m2)), "argument x is an array of torch.float8_e5m2")
