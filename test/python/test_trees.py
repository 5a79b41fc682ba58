"""Taking trees apart, and the user's own containers in loops and transforms."""

import collections
import dataclasses
import operator
import pickle
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same


@hop.register_dataclass
@dataclasses.dataclass(frozen=True)
class Particle:
    position: Any
    speed: Any
    bounces: bool = dataclasses.field(default=False, metadata={"static": True})


@hop.register_pytree_node_class
class Layer:
    def __init__(self, weight: Any, options: dict[str, Any]) -> None:
        assert np.ndim(weight) == 1  # Hop must not build one from stand-ins to describe it.
        self.weight, self.options = weight, options

    def tree_flatten(self) -> tuple[Any, Any]:
        return iter([self.weight]), self.options

    @classmethod
    def tree_unflatten(cls, options: dict[str, Any], children: Any) -> "Layer":
        return cls(*children, options)


def test_flatten_and_unflatten() -> None:
    tree = {"b": [1, None, (2,)], "a": collections.OrderedDict(z=3, y=4), "c": Particle(5, 6, True)}
    leaves, treedef = hop.tree_flatten(tree)
    assert leaves == [3, 4, 1, 2, 5, 6]
    assert (treedef.num_leaves, treedef.num_nodes, len(treedef.children())) == (6, 12, 3)
    assert hop.tree_unflatten(treedef, iter(leaves)) == tree
    assert len({treedef, hop.tree_structure(tree), pickle.loads(pickle.dumps(treedef))}) == 1
    assert hop.tree_structure(Particle(1, 2, True)) != hop.tree_structure(Particle(1, 2, False))
    assert repr(hop.tree_structure([(1,), {"k": None}])) == "PyTreeDef([(*,), {'k': None}])"
    assert_refused(lambda: hop.tree_unflatten(treedef, [1]), "has 6 leaves, but got 1")
    assert_refused(lambda: hop.tree_unflatten(leaves, treedef), "expected a PyTreeDef")


def test_the_short_names() -> None:
    leaves, structure = hop.tree.flatten(hop.tree.map(abs, {"b": -1, "a": [-2]}))
    assert leaves == [2, 1] and hop.tree.unflatten(structure, "xy") == {"a": ["x"], "b": "y"}


def test_a_defaultdict_keeps_its_factory() -> None:
    doubled = hop.tree_map(lambda x: 2 * x, collections.defaultdict(list, b=1, a=2))
    assert (hop.tree_leaves(doubled), doubled["new"]) == ([4, 2], [])


def test_is_leaf_and_deeper_later_trees() -> None:
    assert hop.tree_leaves([None, (1, 2)], is_leaf=lambda x: x is None) == [None, 1, 2]
    pairs = {"a": (1, 2), "b": (3, 4)}
    assert hop.tree_map(operator.add, pairs, pairs, is_leaf=lambda x: isinstance(x, tuple))["b"] == (3, 4, 3, 4)
    assert hop.tree_map(lambda n, items: items[n], [0, 1], [[5, 6], [7, 8]]) == [5, 8]
    assert_refused(lambda: hop.tree_map(max, [1, (2, 3)], [1, 2]), r"structure \[\*, \*\], but the first has")


def test_transpose_and_reduce() -> None:
    rows = [{"t": 1, "x": (2, 3)}, {"t": 4, "x": (5, 6)}]
    outer = hop.tree_structure([0, 0])
    for inner in (hop.tree_structure(rows[0]), None):
        assert hop.tree_transpose(outer, inner, rows) == {"t": [1, 4], "x": ([2, 5], [3, 6])}
    assert_refused(lambda: hop.tree_transpose(outer, outer, rows), "tree_transpose: the tree has the structure")
    assert (hop.tree_reduce(operator.add, rows), hop.tree_reduce(operator.add, None, 7)) == (21, 7)
    assert hop.tree_all(rows) and not hop.tree_all([1, {"a": 0}])


def test_ravel_pytree() -> None:
    tree = {"w": np.arange(4, dtype=np.float32).reshape(2, 2), "n": np.int32(7), "empty": np.zeros(0, np.float32)}
    flat, unravel = hop.ravel_pytree(tree)
    assert_same(flat, np.float32([7, 0, 1, 2, 3]))
    assert_same(unravel(flat), tree)
    assert_same(hop.jit(hop.grad(lambda v: (unravel(v)["w"][1] ** 2).sum()))(flat), np.float32([0, 0, 0, 4, 6]))
    assert_refused(lambda: unravel(np.zeros(4)), "expected a vector of 5 elements")
    flat, unravel = hop.ravel_pytree([None])
    assert (flat.shape, unravel(flat)) == ((0,), [None])


def test_a_dataclass_is_a_carry_and_its_static_field_picks_the_program() -> None:
    def last(p: Particle) -> Particle:
        def step(p: Particle, _: None) -> tuple[Particle, None]:
            return Particle(p.position + p.speed, -p.speed if p.bounces else p.speed, p.bounces), None

        return hop.scan(step, p, length=3)[0]

    run = hop.jit(hop.vmap(hop.grad(lambda p: last(p).position)))
    for bounces, slope in ((False, 3.0), (True, 1.0)):
        assert_same(run(Particle(np.zeros(2), np.ones(2), bounces)), Particle(np.ones(2), np.full(2, slope), bounces))
    assert_refused(
        lambda: hop.scan(lambda p, x: (Particle(p.position, x), None), Particle(0.0, np.ones(2)), np.ones((4, 3))),
        r"carry\.speed starts as",
    )


def test_static_data_need_not_be_hashable() -> None:
    traces = []

    @hop.jit
    def apply(layer: Layer) -> Any:
        traces.append(layer.options)
        return layer.weight * layer.options["gain"]

    assert [apply(Layer(np.ones(1), {"gain": gain})).item() for gain in (2, 3, 2)] == [2, 3, 2]
    assert traces == [{"gain": 2}, {"gain": 3}]
    assert_refused(lambda: hop.tree_map(max, Layer(np.ones(1), {}), 1), r"Layer\[\{\}\]\(\*\)")


def test_a_partial_is_an_argument() -> None:
    call = hop.jit(lambda f, x: f(x))
    assert [float(call(hop.Partial(hop.subtract, a), 1.0)) for a in (5.0, 7.0)] == [4, 6]


def test_mistakes_in_registering() -> None:
    @dataclasses.dataclass
    class Pair:
        a: Any
        b: Any

    class Odd:
        pass

    assert_refused(lambda: hop.register_dataclass(Particle), "Particle is a node of trees already")
    assert_refused(lambda: hop.register_dataclass(Pair, ["a"], []), "name each of the fields")
    assert_refused(lambda: hop.register_dataclass(Odd), "give a dataclass alone")
    assert_refused(lambda: hop.register_pytree_node_class(Odd), "needs the methods")
    hop.register_dataclass(Pair, data_fields=["b"], meta_fields=["a"])
    assert hop.tree_map(operator.neg, Pair(1, 2)) == Pair(1, -2)
    hop.register_pytree_node(Odd, lambda odd: odd, lambda _, children: Odd())
    assert_refused(lambda: hop.tree_leaves(Odd()), "must give a pair")


def test_a_node_that_holds_itself() -> None:
    class Ring:
        pass

    hop.register_pytree_node(Ring, lambda ring: ([ring], None), lambda _, children: Ring())
    with pytest.raises(RecursionError):
        hop.tree_leaves(Ring())
