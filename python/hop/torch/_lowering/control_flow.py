"""PyTorch's loops and branches as Hop's.

A rule takes a scope of its own and the op's arguments, with each body as a function, and gives the
op's results.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch.utils._pytree import tree_leaves

import hop

from .._rules import as_array, is_extent
from .._rules.faults import Faults
from .scope import Body, Scope, Values, as_arrays


def _truth(predicate: Any) -> Any:
    return as_array(tree_leaves(predicate)[0]).astype(np.bool_).reshape(())


def _scan(scope: Scope, body: Body, init: Values, xs: Values, captured: Values) -> Values:
    def step(carry: Values, inputs: tuple[Values, Any]) -> tuple[Any, Any]:
        slices, key = inputs
        inner = scope.nested(key)
        results = as_arrays(body(inner, *carry, *slices, *captured))
        # The codes are stacked as they are. To reduce them here would tie a batch's rows together.
        return results[: len(init)], (results[len(init) :], inner.faults.codes)

    length = xs[0].shape[0]
    # Hop folds the flips around a reversed scan only if every input and output has one.
    keys = hop.tree_map(lambda keys: hop.flip(keys, 0), scope.keys(length))
    carry, (ys, codes) = hop.scan(step, list(init), (list(xs), keys))
    if is_extent(length) or length != 0:
        scope.faults.codes += [hop.flip(code, 0) for code in codes]
    return [*carry, *ys]


def _map(scope: Scope, body: Body, xs: Values, captured: Values) -> Values:
    return _scan(scope, body, [], xs, captured)


def _associative_scan(scope: Scope, body: Body, xs: Values, captured: Values) -> Values:
    def combine(first: Values, then: Values) -> Values:
        inner = scope.nested(None)
        results = as_arrays(body(inner, *first, *then, *captured))
        inner.refuse_checks("its body")
        return results

    return list(hop.associative_scan(combine, list(xs), batched=False))


def _while_loop(scope: Scope, condition: Body, body: Body, init: Values, captured: Values) -> Values:
    """The state is the carry, the code of a fault if the body has checks, and the trip's number if it draws."""
    condition_key, body_key = scope.new_key(), scope.new_key()

    def on_trip(key: Any, trip: Any) -> Any:
        return None if key is None else hop.random.fold_in(key, trip)

    def test(state: tuple[Values, Any, Any]) -> Any:
        """A fault ends the loop, which might otherwise go on for ever on clamped values."""
        carry, code, trip = state
        inner = scope.nested(on_trip(condition_key, trip))
        proceed = _truth(condition(inner, *carry, *captured))
        inner.faults.codes += [code] if can_fail else []
        return proceed & (inner.faults.code() == 0) if inner.faults.codes else proceed

    def step(state: tuple[Values, Any, Any]) -> tuple[Values, Any, Any]:
        carry, _, trip = state
        inner = scope.nested(on_trip(body_key, trip))
        carry = as_arrays(body(inner, *carry, *captured))
        return carry, inner.faults.code() if can_fail else None, None if trip is None else trip + 1

    # What `body` and `condition` trace out here is never used, except for the checks of the last condition.
    init = as_arrays(init)
    body(probe := Scope(Faults(), body_key), *init, *captured)
    can_fail = bool(probe.faults.codes)
    first = init, hop.zeros((), np.int32) if can_fail else None, None if scope.key is None else hop.zeros((), np.int64)
    carry, code, trip = hop.while_loop(test, step, first)
    condition(scope.with_key(on_trip(condition_key, trip)), *carry, *captured)
    scope.faults.codes += [code] if can_fail else []
    return list(carry)


def _branch(scope: Scope, choose: Callable[..., Any], bodies: Sequence[Body], operands: Values) -> Values:
    def traced(body: Body) -> Callable[[], Any]:
        key = scope.new_key()

        def branch() -> Values:
            inner = scope.nested(key)
            return [*as_arrays(body(inner, *operands)), inner.faults.code()]

        return branch

    known = len(scope.faults.errors)
    *results, code = choose(*map(traced, bodies))
    if len(scope.faults.errors) > known:
        scope.faults.codes.append(code)
    return list(results)


def _cond(scope: Scope, predicate: Any, yes: Body, no: Body, operands: Values) -> Values:
    return _branch(scope, lambda *branches: hop.cond(_truth(predicate), *branches), (yes, no), operands)


def _switch(scope: Scope, index: Any, bodies: Sequence[Body], operands: Values) -> Values:
    return _branch(scope, lambda *branches: hop.switch(as_array(index).reshape(()), branches), bodies, operands)


CONTROL_FLOW: dict[str, Callable[..., Values]] = {
    "associative_scan": _associative_scan,
    "cond": _cond,
    "map_impl": _map,
    "scan": _scan,
    "switch": _switch,
    "while_loop": _while_loop,
}
