"""Prints, callbacks and debug_nans."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, needs_cuda, normal

TARGETS = ["interp", "cpu", pytest.param("cuda", marks=needs_cuda)]


class Log(list[Any]):
    def note(self, *values: Any) -> None:
        hop.debug.callback(lambda *given: self.append(tuple(np.asarray(x).tolist() for x in given)), *values)


def doubling(log: Log, checkpoint: Any = None) -> Callable[[Any], Any]:
    def f(x: Any) -> Any:
        def step(h: Any, t: Any) -> Any:
            log.note(t, h)
            hop.cond(t == 3, lambda: log.note("branch"), lambda: None)
            return 2 * h, hop.sin(h)

        log.note("before")
        ys = hop.scan(step, x, hop.arange(5), checkpoint=checkpoint)[1]
        log.note("after")
        return ys.sum()

    return f


STEPS = [("before",), (0, 1.0), (1, 2.0), (2, 4.0), (3, 8.0), ("branch",), (4, 16.0), ("after",)]
TRANSFORMS: dict[str, Callable[[Any], Any]] = {
    "grad": hop.grad,
    "jacfwd": hop.jacfwd,
    "hessian": hop.hessian,
    "vjp": lambda f: lambda x: hop.vjp(f, x)[1](1.0),
    "linearize": lambda f: lambda x: hop.linearize(f, x)[1](1.0),
    "third": lambda f: hop.grad(hop.grad(hop.grad(f))),
}


@pytest.mark.parametrize("checkpoint", [None, 2])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_once_a_step_and_in_order(name: str, checkpoint: Any) -> None:
    log = Log()
    hop.jit(TRANSFORMS[name](doubling(log, checkpoint)))(1.0)
    assert log == STEPS


@pytest.mark.parametrize("target", TARGETS)
def test_rows_that_disagree_report_their_own_trips(target: str) -> None:
    log = Log()

    def f(x: Any) -> Any:
        def trip(v: Any) -> Any:
            log.note(v)
            return v * x

        log.note("row", x)
        return hop.while_loop(lambda v: v < 10, trip, x)

    slopes = hop.jit(hop.grad(lambda xs: hop.vmap(f)(xs).sum()), target)(np.array([2.0, 4.0]))
    assert_same(slopes, np.array([32.0, 8.0]))
    assert log == [("row", 2.0), ("row", 4.0), (2.0,), (4.0,), (8.0,), (4.0,)]


def test_a_loop_that_threads_would_share_reports_whole_tensors() -> None:
    log, w, xs = Log(), normal(64, 64) / 8, normal(40, 128, 64)

    def loss(w: Any, xs: Any, note: bool) -> Any:
        def step(h: Any, x: Any) -> Any:
            h = hop.tanh(h @ w + x @ w)
            if note:
                log.note(h.T[:2, ::64], w[0, 0])
            return h, h

        return (hop.scan(step, xs[0], xs)[1] ** 2).mean()

    slope = hop.jit(hop.grad(loss), hop.Target.cpu(2), static_argnums=2)
    assert_same(slope(w, xs, True), slope(w, xs, False))
    assert len(log) == 40
    assert_same(np.array(log[0][0]), np.tanh(2 * xs[0] @ w).T[:2, ::64])


def test_a_backward_rule_reports_each_cotangent() -> None:
    log = Log()
    watch = hop.custom_vjp(lambda x: x)
    watch.defvjp(lambda x: (log.note("forward"), (x, None))[1], lambda _, dy: (log.note(dy), (dy,))[1])  # type: ignore[func-returns-value]
    hop.grad(lambda x: hop.fori_loop(0, 2, lambda _, h: 3 * watch(h), x))(1.0)
    assert log == [("forward",), ("forward",), (3.0,), (9.0,)]


def test_print(capsys: pytest.CaptureFixture[str]) -> None:
    def f(x: Any) -> None:
        hop.debug.print("{} {x:.2f} {tree}", "at", x=x[0], tree={"flags": x > 1}, ordered=True)

    hop.jit(f)(np.array([1.0, 2.0]))
    f(hop.asarray([1.0, 2.0]))
    assert capsys.readouterr().out == "at 1.00 {'flags': array([False,  True])}\n" * 2


def test_an_exception_reaches_the_caller() -> None:
    def check(t: Any) -> None:
        if t == 3:
            raise KeyError(int(t))

    def body(t: Any) -> Any:
        hop.debug.callback(check, t)
        return t + 1

    endless = hop.jit(lambda t: hop.while_loop(lambda t: t >= 0, body, t))
    with pytest.raises(KeyError, match="3"):
        endless(0)
    assert int(endless(-1)) == -1


@pytest.mark.parametrize("target", TARGETS)
def test_a_pure_callback_with_a_rule(target: str) -> None:
    cbrt = hop.custom_jvp(lambda x: hop.pure_callback(np.cbrt, x, x))
    cbrt.defjvps(lambda dx, y, _: dx / (3 * y * y))
    f = hop.vmap(hop.value_and_grad(lambda x: hop.fori_loop(0, 2, lambda _, h: cbrt(h), x)))
    xs = np.array([512.0, 2.0])
    assert_same(hop.jit(f, target)(xs), (xs ** (1 / 9), xs ** (-8 / 9) / 9))


def test_mistakes() -> None:
    x = np.ones(2)
    assert_refused(lambda: hop.pure_callback(np.sum, x, x), "expected result 0 to be tensor<2xf64>")
    assert_refused(lambda: hop.grad(lambda x: hop.pure_callback(np.sin, x, x).sum())(x), "no derivative rule")
    assert_refused(lambda: hop.debug.print("{y}", x=x), "does not fit its arguments")
    assert_refused(lambda: hop.debug.callback(3), "expected a function")  # type: ignore[arg-type]


def test_debug_nans_names_the_op_its_line_and_the_steps() -> None:
    def f(xs: Any) -> Any:
        def step(total: Any, x: Any) -> Any:
            harmless = hop.where(x < 0, hop.sqrt(-x), 0)
            _, total = hop.while_loop(
                lambda s: s[0] < 3,
                lambda s: (s[0] + 1, s[1] + hop.log(x - s[0])),
                (0, total + harmless),
            )
            return total, total

        return hop.tanh(hop.scan(step, 0.0, xs)[1])

    run, bad = hop.jit(f), np.array([5, 4, 3, 1.5, 0.5])
    line = inspect.getsourcelines(f)[1] + 5
    assert np.isnan(run(bad)[-1])
    with hop.debug_nans(True):
        assert np.isfinite(np.asarray(run(bad + 5))).all()
        with pytest.raises(
            FloatingPointError, match=f"py:{line}: .* in log, at step 3 of the scan .* step 2 of the while"
        ):
            run(bad)
        with pytest.raises(FloatingPointError, match="in div"):
            hop.zeros(2) / 0
        with pytest.raises(FloatingPointError, match="in div"):
            hop.grad(lambda x: 0 * hop.sqrt(x))(0.0)
    assert np.isnan(run(bad)[-1])


@pytest.mark.parametrize("target", TARGETS)
def test_every_kind_of_element_goes_both_ways(target: str) -> None:
    xs = [np.array([[1, 0, 200]]).T.astype(t) for t in (bool, np.uint8, np.int16, np.float16, np.complex64)]
    xs += [xs[-1] * 1j, np.zeros((0, 2))]

    def echo(xs: Any) -> Any:
        return hop.pure_callback(lambda given: [x[::-1] for x in given], xs, xs)

    assert_same(hop.jit(echo, target)(xs), [x[::-1] for x in xs])
