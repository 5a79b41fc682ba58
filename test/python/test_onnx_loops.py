"""ONNX's If, Loop and Scan, and its recurrent ops, against onnxruntime."""

import numpy as np
import pytest

import hop
from onnx_checks import assert_same, check, check_open, floats, load, onnx, parse, reference

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
STEPS, BATCH, WIDTH, HIDDEN = 4, 3, 2, 5


def recurrent(op, given="", steps=STEPS, **attributes):
    """A model of one node, with the optional inputs that `given` names, and a call of it."""
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[op] * HIDDEN
    values = {
        "X": floats(steps, BATCH, WIDTH),
        "W": floats(directions, rows, WIDTH),
        "R": floats(directions, rows, HIDDEN),
        "B": floats(directions, 2 * rows),
        "lengths": np.array([steps, 0, (steps + 1) // 2], np.int32),
        "h": floats(directions, BATCH, HIDDEN),
        "c": floats(directions, BATCH, HIDDEN, seed=1),
        "P": floats(directions, 3 * HIDDEN),
    }
    used = ["X", "W", "R", *given.split()]
    inputs = {name: values[name] for name in used if name in ("X", "lengths", "h", "c")}
    types = {
        "X": f"float[T, N, {WIDTH}]",
        "lengths": "int32[N]",
        "h": f"float[{directions}, N, {HIDDEN}]",
        "c": f"float[{directions}, N, {HIDDEN}]",
    }
    outputs = ["Y", "Yh", "Yc"][: 3 if op == "LSTM" else 2]
    model = parse(
        f"g ({', '.join(f'{types[name]} {name}' for name in inputs)}) => ({', '.join(outputs)}) {{}}",
        **{name: values[name] for name in used if name not in inputs},
    )
    names = [name if name in used else "" for name in values][: 8 if op == "LSTM" else 6]
    model.graph.node.append(onnx.helper.make_node(op, names, outputs, hidden_size=HIDDEN, **attributes))
    return model, inputs


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("op", "given"), [("RNN", "B lengths h"), ("GRU", "B lengths h"), ("LSTM", "B lengths h c P")])
def test_every_input_in_every_direction(op, given, direction):
    check_open(*recurrent(op, given, direction=direction))
    check(*recurrent(op, given, steps=1, direction=direction))
    check(*recurrent(op, direction=direction))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"clip": 0.3}),
        ("GRU", {"activations": ["HardSigmoid", "Softsign"], "activation_alpha": [0.3], "activation_beta": [0.4]}),
        ("LSTM", {"clip": 0.3}),
        ("LSTM", {"input_forget": 1}),
        (
            "LSTM",
            {
                "direction": "bidirectional",
                "activations": ["Sigmoid", "ScaledTanh", "LeakyRelu", "HardSigmoid", "Elu", "Affine"],
                "activation_alpha": [0.7, 0.2, 0.3, 0.9, 0.5],
                "activation_beta": [1.3, 0.4, 0.1],
            },
        ),
        ("RNN", {"activations": ["Relu"], "clip": 0.5}),
        ("RNN", {"activations": ["Softplus"]}),
        ("RNN", {"activations": ["ThresholdedRelu"], "activation_alpha": [0.2]}),
    ],
)
def test_attributes(op, attributes):
    check(*recurrent(op, "B h", **attributes))


def test_the_batch_may_come_first():
    model, inputs = recurrent("LSTM", "B lengths h c", direction="bidirectional")
    y, h, c = reference(model, inputs)
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("layout", 1))
    for value in model.graph.input:
        value.type.tensor_type.ClearField("shape")
    swapped = {name: x.swapaxes(0, 1) if x.ndim == 3 else x for name, x in inputs.items()}
    assert_same(load(model)(**swapped), [y.transpose(2, 0, 1, 3), h.swapaxes(0, 1), c.swapaxes(0, 1)])


def test_one_step_needs_no_loop_and_weights_are_rearranged_once():
    model, _ = recurrent("GRU", "B", direction="bidirectional")
    text = str(load(model).function({"X": [1, BATCH, WIDTH]}))
    assert "hop.matmul" in text
    assert "hop.scan" not in text
    assert "hop.transpose" not in text


@pytest.mark.parametrize("shapes", [{"X": [None, BATCH, WIDTH]}, {"h": [1, BATCH, HIDDEN]}, {"lengths": [BATCH]}])
def test_one_input_may_fix_the_batch_of_the_others(shapes):
    model, inputs = recurrent("GRU", "lengths h")
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            dim.ClearField("dim_param")
    program = load(model).function(shapes).compile("interp")
    assert_same(program(*inputs.values()), reference(model, inputs))
    name = "h" if "X" in shapes else "X"
    with pytest.raises(hop.Error, match=f"dimension 1 of '{name}' is 1"):
        program(*(inputs | {name: inputs[name][:, :1]}).values())


def test_a_recurrent_op_runs_on_the_cpu():
    check_open(*recurrent("LSTM", "B lengths h c", direction="bidirectional"), target="cpu")


def test_weights_that_do_not_fit_are_refused():
    model, inputs = recurrent("GRU")
    model.graph.node[0].op_type = "LSTM"
    with pytest.raises(hop.Error, match=r"node of 'Y': LSTM: expected W of type tensor<1x20x2xf32>"):
        load(model)(**inputs)


SCAN = """g (float[2] s, float[T, 2] a, float[2, T] b) => (last, y, z) {
  last, y, z = Scan<num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = %s,
                    scan_output_axes = [1, 0], scan_output_directions = [0, 1],
                    body = step (float[2] h, float[2] p, float[2] q) => (float[2] next, float[2] u, float[2] v) {
    kept = Mul(h, s)
    next = Add(kept, p)
    u = Sub(next, q)
    v = Mul(next, q)
  }>(s, a, b)
}"""


@pytest.mark.parametrize("directions", [[0, 0], [0, 1], [1, 1]])
def test_scan_with_axes_and_directions(directions):
    calls = [{"s": floats(2), "a": floats(steps, 2), "b": floats(2, steps)} for steps in (3, 5)]
    assert "hop.scan" in check_open(parse(SCAN % directions), *calls)


@pytest.mark.parametrize("direction", [0, 1])
def test_scan_of_opset_8_with_lengths(direction):
    model = parse(
        f"""g (int64[2] lengths, float[2, 3] s, float[2, 4, 3] xs) => (last, ys) {{
          last, ys = Scan<num_scan_inputs = 1, directions = [{direction}],
                          body = step (float[3] h, float[3] x) => (float[3] next, float[3] y) {{
            next = Add(h, x)
            y = Mul(next, x)
          }}>(lengths, s, xs)
        }}""",
        opset=8,
    )
    check(model, {"lengths": np.array([4, 2]), "s": floats(2, 3), "xs": floats(2, 4, 3)})


def loop(inputs, count, condition, goes_on, before="", outputs="last, ys", read="Gather(xs, i)"):
    """Sums the rows of `xs`. `goes_on` makes the condition from `i`, `c`, `next` or `down`."""
    return parse(
        f"""g (float[T, 2] xs, float[2] first{inputs}) => ({outputs})
        <int64 one = {{1}}, int64 three = {{3}}, int64 zero = {{0}}, float top = {{4}}, bool yes = {{1}},
         int64[1] axis = {{0}}> {{
          {before}
          last, left, ys = Loop<body = step (int64 i, bool c, float[2] h, int64 n) =>
                                            (bool go, float[2] next, int64 down, float[2] y) {{
            x = {read}
            next = Add(h, x)
            down = Sub(n, one)
            go = {goes_on}
            y = Mul(next, next)
          }}>({count}, {condition}, first, three)
        }}"""
    )


ROWS = {"xs": floats(6, 2) + 1, "first": floats(2)}
LENGTH = "shape = Shape(xs) length = Gather(shape, zero)"
IS_SMALL = "Identity(c) total = ReduceSum<keepdims = 0>(next) small = Less(total, top)"


def until_large(inputs, count, **options):
    model = loop(inputs, count, "yes", IS_SMALL, **options)
    model.graph.node[-1].attribute[0].g.output[0].name = "small"
    return model


@pytest.mark.parametrize(
    "model",
    [
        loop("", "three", '""', "Identity(c)"),
        loop("", "three", "yes", "Identity(yes)"),
        loop("", "length", "yes", "Identity(c)", LENGTH),
        loop("", '""', "yes", "Less(i, three)"),
        loop("", "length", "yes", "Greater(down, zero)", LENGTH),
    ],
    ids=["count", "steady", "extent", "counter", "carried counter"],
)
def test_a_loop_whose_trips_are_known_is_a_scan(model):
    text = check_open(model, ROWS, ROWS | {"xs": floats(5, 2)})
    assert text.count("hop.scan") == 1
    assert "while_loop" not in text


@pytest.mark.parametrize(
    ("count", "steps", "is_scan"), [("length", None, True), ("three", 6, True), ("three", 2, False)]
)
def test_a_slice_by_the_counter_is_no_reason_to_unroll_unless_it_passes_the_end(count, steps, is_scan):
    read = """Identity(h) start = Unsqueeze(i, axis) stop = Add(start, one)
              row = Slice(xs, start, stop) sum = ReduceSum<keepdims = 0>(row, axis)"""
    model = loop("", count, "yes", "Identity(c)", LENGTH, read=read)
    body = model.graph.node[-1].attribute[0].g
    next(node for node in body.node if node.output == ["next"]).input[1] = "sum"
    function = load(model).function({"xs": [steps, 2]})
    assert ("hop.scan" in str(function)) == is_scan
    inputs = ROWS | {"xs": floats(steps or 4, 2)}
    assert_same(function.compile("interp")(*inputs.values()), reference(model, inputs))


def test_the_body_ends_a_loop_that_has_no_first_condition():
    check(loop("", "three", '""', "Less(i, one)"), ROWS)


def test_a_loop_that_nothing_ends_is_refused():
    with pytest.raises(hop.Error, match="Loop: it never ends"):
        load(loop("", '""', "yes", "Identity(c)", outputs="last"))(**ROWS)


def test_a_loop_that_data_ends_is_a_while_loop():
    model = until_large(", int64 count", "count", outputs="last")
    calls = [ROWS | {"count": np.array(count)} for count in (0, 1, 6)]
    assert "while_loop" in check_open(model, *calls)


def test_scan_outputs_have_as_many_rows_as_there_were_trips():
    model = until_large("", '""')
    loaded = check(model, ROWS, ROWS | {"xs": np.ones((6, 2), np.float32) / 2}, ROWS)
    with pytest.raises(hop.Error, match="Loop: its number of trips must be known"):
        loaded.function()


def test_a_count_and_a_condition_may_be_inputs():
    model = loop(", int64 count, bool start", "count", "start", "Identity(c)")
    calls = [ROWS | {"count": count, "start": start} for count, start in [(2, True), (5, True), (2, True)]]
    loaded = check(model, *calls)
    assert_same(loaded(**ROWS, count=3, start=False), [ROWS["first"], np.zeros((0, 2), np.float32)])
    with pytest.raises(hop.Error, match=r"Fix the value of 'count' with hopc's --value"):
        load(loop(", int64 count", "count", "yes", "Identity(c)")).function()


def test_a_carry_may_grow():
    model = parse(
        """g (float[1] first) => (last) <int64 count = {4}> {
          last = Loop<body = step (int64 i, bool c, float[] h) => (bool go, float[] next) {
            go = Identity(c)
            twice = Add(h, h)
            next = Concat<axis = 0>(h, twice)
          }>(count, "", first)
        }"""
    )
    check(model, {"first": floats(1)})


@pytest.mark.parametrize(
    ("first", "item", "is_scan"),
    [
        ("SequenceEmpty()", "Identity(next)", True),
        ("SequenceConstruct(start, start)", "Identity(next)", True),
        ("SequenceConstruct(start)", "SequenceAt(sofar, i)", False),
    ],
)
def test_a_sequence_that_is_only_appended_to_is_a_scan_output(first, item, is_scan):
    model = parse(
        f"""g (float[2] start) => (all, last) <int64 count = {{3}}> {{
          first = {first}
          list, last = Loop<body = step (int64 i, bool c, seq(float[2]) sofar, float[2] h) =>
                                        (bool go, seq(float[2]) longer, float[2] next) {{
            go = Identity(c)
            next = Add(h, start)
            item = {item}
            longer = SequenceInsert(sofar, item)
          }}>(count, "", first, start)
          all = ConcatFromSequence<axis = 1, new_axis = 1>(list)
        }}"""
    )
    assert ("hop.scan" in check_open(model, {"start": floats(2)})) == is_scan


def test_a_loop_has_a_gradient():
    model = load(loop("", "three", '""', "Identity(c)"))
    slope = hop.jit(hop.grad(lambda xs: model(xs, ROWS["first"])[0].sum()), "interp")(ROWS["xs"])
    np.testing.assert_array_equal(slope, [[1, 1]] * 3 + [[0, 0]] * 3)


def branches(inputs, condition, otherwise):
    return parse(
        f"""g (float[N, 4] x{inputs}) => (y) <int64 one = {{1}}, int64 zero = {{0}}, float half = {{0.5}}> {{
          {condition}
          y = If<then_branch = a () => (float[] p) {{ p = Neg(x) }},
                 else_branch = b () => (float[] q) {{ {otherwise} }}>(c)
        }}"""
    )


def test_branches_of_one_type_are_a_cond():
    model = branches(", bool c", "", "q = Add(x, half)")
    assert "hop.cond" in check_open(model, *({"x": floats(2, 4), "c": np.array(c)} for c in (True, False)))


@pytest.mark.parametrize(
    ("inputs", "condition", "calls"),
    [
        (", int64 mode", "c = Equal(mode, one)", [{"mode": 1}, {"mode": 2}, {"mode": 1}]),
        ("", "s = Shape(x) n = Gather(s, zero) c = Equal(n, one)", [{}, {"x": floats(1, 4)}]),
        ("", "m = ReduceMin<keepdims = 0>(x) c = Less(m, half)", [{}, {"x": floats(2, 4) + 2}, {}]),
    ],
    ids=["an input", "a shape", "data"],
)
def test_branches_may_differ_in_rank(inputs, condition, calls):
    model = branches(inputs, condition, "q = ReduceSum<keepdims = 0>(x)")
    loaded = check(model, *({"x": floats(2, 4)} | call for call in calls))
    with pytest.raises(hop.Error, match=r"(?s)If: its condition 'c' must be known.*fix the open extents"):
        loaded.function()


def test_a_branch_that_is_not_taken_need_not_fit():
    loaded = load(branches(", bool c", "", "q = MatMul(x, x)"))
    assert_same(loaded(floats(2, 4), True), [-floats(2, 4)])
    with pytest.raises(hop.Error, match="node of 'q': MatMul: "):
        loaded(floats(2, 4), False)
