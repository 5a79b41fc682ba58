"""Random unrolled loops, some with steps that only look alike, mean the same after they are rolled.

HOP_RANDOM_GRAPHS sets how many are tried.
"""

import functools
import itertools
import operator
import os
import random
import warnings

import pytest
import torch
from torch import fx
from torch._guards import TracingContext, tracing
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch_checks import assert_same, compile_hop

from hop.torch import FallbackWarning
from hop.torch._passes.in_place import make_writes_functional
from hop.torch._passes.loops import roll_loops

GRAPHS = int(os.environ.get("HOP_RANDOM_GRAPHS", "100"))
ROWS = 24
# Every value is 2 by 2, so that any node can stand for any other, and no shape gives a mistake away.
BINARY = [operator.add, operator.sub, operator.mul, operator.matmul, torch.maximum]
WRITES = ["add_", "sub_", "copy_"]


class Program:
    """Records a graph as Dynamo would, but with real tensors for examples, and with no lines to go by."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.graph = fx.Graph()
        torch.manual_seed(seed)
        self.arguments = [torch.randn(shape, requires_grad=True) for shape in [(ROWS, 2, 2), (2, 2), (2, 2)]]
        self.xs, *self.invariants = map(self.placeholder, self.arguments)
        self.buffer = self.call("clone", self.xs)
        self.rows = [
            self.call(operator.getitem, unbound, t) for unbound in [self.call("unbind", self.xs)] for t in range(ROWS)
        ]
        self.history = [list(self.invariants)]  # each step's values
        self.kept = [[], []]
        for _ in range(self.random.choice([1, 1, 2])):
            self.loop(self.plan(depth=0), self.random.randint(3, ROWS // 2))
        self.graph.output(self.results())

    def placeholder(self, value):
        node = self.graph.placeholder(f"x{len(self.graph.nodes)}")
        node.meta["example_value"] = value
        return node

    def call(self, target, *args):
        node = self.graph.create_node("call_method" if isinstance(target, str) else "call_function", target, args)
        values = fx.map_arg(args, lambda operand: operand.meta["example_value"])
        function = getattr(torch.Tensor, target) if isinstance(target, str) else target
        node.meta["example_value"] = function(*values)
        return node

    def plan(self, depth):
        """A step, as the seeds of its statements. One seed makes the same choices in every step."""
        plan = [self.random.random() for _ in range(self.random.randint(1, 5))]
        if depth == 0 and self.random.random() < 0.2:
            plan.insert(self.random.randint(0, len(plan)), (self.plan(depth + 1), self.random.choice([2, 9, 17])))
        return plan

    def loop(self, plan, count):
        odd_steps = self.random.choice([[], [], [0], [count - 1], [self.random.randrange(count)], range(0, count, 2)])
        # Both kinds of change leave the ops as they were.
        odd_statement, change = self.random.randrange(len(plan)), self.random.choice(["wiring", "number"])
        for t in range(count):
            self.history.append([])
            for i, statement in enumerate(plan):
                if isinstance(statement, tuple):
                    self.loop(*statement)
                else:
                    self.statement(statement, t, change if t in odd_steps and i == odd_statement else None)

    def statement(self, seed, t, change):
        ops, wiring, numbers = (
            random.Random(f"{seed} {part} {part == change}") for part in ("ops", "wiring", "number")
        )

        def position():
            return numbers.choice([t, t, -1 - t, t - 1, t // 2, t * t % ROWS, 3])

        def operand():
            kind = ops.choice(["value"] * 4 + ["index", "buffer", "window"])
            if kind == "value":
                step = self.history[max(0, len(self.history) - wiring.choice([1, 1, 2, 2, 2, 3, 11]))]
                step = step or self.history[0]
                others = [self.rows[position()], self.invariants[0], self.invariants[t % 2], self.history[0][-1]]
                return wiring.choice([step[int(wiring.random() * len(step))]] * 8 + others)
            if kind == "window":
                start = position() % (ROWS - 1)
                return self.call(operator.getitem, self.xs, (slice(start, start + 2), numbers.choice([0, t % 2])))
            row = self.call(operator.getitem, self.xs if kind == "index" else self.buffer, position())
            return row if kind == "index" else self.call("clone", row)

        kind = ops.choice(["binary"] * 4 + ["number", "axis", "view", "no_grad", "put", "write", "own write"])
        x = operand()
        if kind == "binary":
            x = self.call("tanh", self.call(ops.choice(BINARY), x, operand()))
        elif kind == "number":
            x = self.call("sin", self.call(operator.mul, x, numbers.choice([t, t / 4, 0.5, 1.5, 2])))
        elif kind == "axis":
            x = self.call("softmax", x, numbers.choice([0, 1]))
        elif kind == "view":
            x = self.call("t", x)
        elif kind == "no_grad":
            self.call(torch._C._set_grad_enabled, False)
            x = self.call("cos", x)
            self.call(torch._C._set_grad_enabled, True)
        elif kind == "put":
            self.call(operator.setitem, self.buffer, position(), x)
        elif kind == "write":
            row = self.call(operator.getitem, self.buffer, position())
            self.call(ops.choice(WRITES), self.call("t", row) if ops.random() < 0.3 else row, x)
        else:
            view = self.call(operator.getitem, copy := self.call("clone", x), 0)
            self.call(operator.iadd, copy, operand())
            x = self.call(operator.add, copy, view)
        self.history[-1].append(x)
        if ops.random() < 0.4:
            ops.choice(self.kept).append(x)

    def results(self):
        results = [self.buffer, *self.random.choice([*self.history[-2:], self.random.choice(self.history)])]
        for nodes in filter(None, self.kept):
            nodes = nodes[:: self.random.choice([1, 1, -1, 2])]
            if self.random.random() < 0.2:
                nodes = [functools.reduce(lambda *pair: self.call(torch.cat, pair, 1), nodes)]
            join = self.random.choice([torch.stack, torch.cat, None])
            results += [self.call(join, nodes, self.random.choice([0, 1, -1]))] if join else nodes
        return results


class PlainScans(fx.Interpreter):
    def call_function(self, target, args, kwargs):
        if target is not torch.ops.higher_order.scan:
            return super().call_function(target, args, kwargs)
        body, carry, xs, captured = args
        ys = []
        for slices in zip(*xs, strict=True):
            results = PlainScans(body).run(*carry, *slices, *captured)
            carry = results[: len(carry)]
            ys.append(results[len(carry) :])
        return [*carry, *map(torch.stack, zip(*ys, strict=True))]


def test_rolled_graphs_give_the_same_values_and_gradients():
    scans = 0
    for seed in range(GRAPHS):
        program = Program(seed)
        want = [node.meta["example_value"] for node in program.graph.output_node().args[0]]
        module = fx.GraphModule({}, program.graph)
        with tracing(TracingContext(FakeTensorMode(shape_env=ShapeEnv()))), warnings.catch_warnings():
            warnings.simplefilter("ignore", FallbackWarning)
            make_writes_functional(module)
            roll_loops(module, check=lambda body, scan: None)
        module.graph.lint()
        scans += bool(module.graph.find_nodes(op="call_function", target=torch.ops.higher_order.scan))
        try:
            assert_same(list(PlainScans(module).run(*program.arguments)), want, program.arguments)
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert scans > GRAPHS / 2


@pytest.mark.filterwarnings("ignore::hop.torch.FallbackWarning")
@pytest.mark.parametrize("case", range(GRAPHS // 25))
def test_small_random_graphs_through_dynamo_and_hop(case):
    program = next(p for p in map(Program, itertools.count(100 * case)) if len(p.graph.nodes) < 150)
    want = [node.meta["example_value"] for node in program.graph.output_node().args[0]]
    compiled = compile_hop(fx.GraphModule({}, program.graph), options={"target": "interp"})
    got = compiled(*program.arguments)
    assert_same(list(got), want, program.arguments)
    assert [y.requires_grad for y in got] == [y.requires_grad for y in want]
