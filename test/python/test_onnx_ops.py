"""What ONNX's node tests leave out: old operator sets, `?` extents, gradients, the IR that rules make, and bad nodes.

A model is written as "inputs: nodes", in ONNX's text syntax. An input is f32 unless a type comes before its shape, a
capital is a dynamic extent, a list among a node's inputs is a constant, and outputs have names that start with y.
"""

import ast
import re

import numpy as np
import onnx
import pytest

import hop
import hop.onnx
from onnx_checks import assert_same, reference

END = 2**63 - 1
SIZES = [{"B": 2, "T": 12}, {"B": 3, "T": 7}]


def make_model(text, opset):
    inputs, nodes = text.split(":", 1)
    constants = []

    def name_constant(match):
        values = np.array(ast.literal_eval(match[0]))
        values = values.astype(np.float32) if values.dtype == float else values
        constants.append(onnx.numpy_helper.from_array(values, f"k{len(constants)}"))
        return constants[-1].name

    literal = r"\[[-\d.,\[\]]*\]|(?<![\w.])-?\d+(\.\d+)?"
    nodes = re.sub(r"\(.*?\)", lambda operands: re.sub(literal, name_constant, operands[0]), nodes).replace(";", "\n")
    declared = [
        f"{kind or 'float'}[{shape}] {name}" for name, kind, shape in re.findall(r"(\w+) (\w*)\[(.*?)\]", inputs)
    ]
    outputs = dict.fromkeys(re.findall(r"\by\w*", nodes))
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}]> g ({", ".join(declared)}) => ({", ".join(outputs)}) {{{nodes}}}'
    )
    model.graph.initializer.extend(constants)
    return model


def make_inputs(model, sizes):
    rng = np.random.default_rng(0)
    inputs = {}
    for value in model.graph.input:
        shape = [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in value.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        inputs[value.name] = np.asarray(
            rng.normal(size=shape) if dtype.kind == "f" else rng.integers(0, 3, shape), dtype
        )
    return inputs


def load(text, opset=18):
    model = make_model(text, opset)
    return model, hop.onnx.load(model.SerializeToString(), target="interp")


def check(results, model, inputs):
    assert_same(results if isinstance(results, list | tuple) else [results], reference(model, inputs))


OLD = [
    (7, "x [2,3,4]: y = Softmax(x); y1 = LogSoftmax<axis=0>(x); y2 = Hardmax<axis=1>(x)"),
    (7, "x [2,3,4]: y = Clip<min=-0.5>(x); y1 = Clip<max=0.5, min=0.0>(x); y2 = Dropout<ratio=0.3>(x)"),
    (7, "x [2,3,4]: y = Slice<starts=[1,-3], ends=[9,-1], axes=[0,2]>(x); y1, y2 = Split<axis=2, split=[1,3]>(x)"),
    (7, 'x [2,3,4]: y = Pad<pads=[0,1,2,1,0,-1], value=2.0>(x); y1 = Pad<pads=[0,0,2,0,1,1], mode="reflect">(x)'),
    (7, "x [2,1,4,1]: y = Squeeze<axes=[1]>(x); y1 = Squeeze(x); y2 = Unsqueeze<axes=[5,0]>(x)"),
    (7, "x [2,3,4]: y = ReduceSum<axes=[0,2], keepdims=0>(x); y1 = ReduceL2(x); y2, y3 = TopK<k=2, axis=1>(x)"),
    (7, "x [2,3,2], s [3,2], b [3,2]: v = Abs(s); y = BatchNormalization<spatial=0>(x, s, b, b, v)"),
    (7, "x [1,2,3,4]: y = Upsample<scales=[1.0,1.0,2.0,3.0]>(x);"
        'y1 = Upsample<scales=[1.0,1.0,2.0,1.5], mode="linear">(x)'),
    (9, "x [3,4], i int64[1,4], u [1,4]: y = Scatter(x, i, u); y1 = Upsample(x, [1.5,2.0])"),
    (10, 'x [1,1,5,9]: y = Resize(x, [1.0,1.0,0.6,0.7]); y1 = Resize<mode="linear">(x, [1.0,1.0,1.7,0.5])'),
    (11, 'x [1,1,5,6], r [0]: y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn">(x, r, r, [1,1,8,4])'),
    (11, "x [2,6]: s = SplitToSequence<axis=1>(x, 2); y = SequenceAt(s, -1); y1 = SequenceLength(s);"
         "t = SequenceErase(s, 0); u = SequenceInsert(t, y, 1); y2 = ConcatFromSequence<axis=0>(u);"
         "y3 = ConcatFromSequence<axis=-1, new_axis=1>(u)"),
    (11, "x [2,3]: e = SequenceEmpty(); s = SequenceInsert(e, x); y = SequenceAt(s, 0); n = Neg(x);"
         "t = SequenceConstruct(x, n); y1 = ConcatFromSequence<axis=1>(t)"),
    (17, "x [2,8,1]: y = DFT<onesided=1>(x); y1 = DFT<inverse=1, axis=0>(y); y2 = HammingWindow(5)"),
    (19, "x [1,2,6]: y = AveragePool<kernel_shape=[3], strides=[2], ceil_mode=1, count_include_pad=1>(x);"
         'y1 = MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1, auto_pad="VALID">(x)'),
    (18, f"x [2,5]: y = Slice(x, [3], [{END}], [1], [-1]); y1 = Slice(x, [-1], [{2**31 - 1}], [0], [-1])"),
    (18, "x [2,3,5]: y = GlobalLpPool<p=3>(x); y1 = Slice(x, [-9], [-9], [2], [-1]); y2 = Pow(x, [[[[2.0]]]])"),
]  # fmt: skip

REGULAR = [
    "x [3,9]: y = Gather<axis=1>(x, [7,4,1]); y1 = Gather(x, -1); y2 = Gather<axis=1>(x, [[2],[3]])",
    "x [3,9]: y = Gather<axis=1>(x, [[0,1,2,3],[2,3,4,5]]); y1 = Gather<axis=1>(x, [[0,2],[1,3],[2,4]])",
    "x [3,4,2], u [2,2,2]: y = ScatterND(x, [[[1,2],[1,3]],[[2,2],[2,3]]], u)",
    'x [3,4], u [4]: y = ScatterND<reduction="add">(x, [[1,0],[1,1],[1,2],[1,3]], u)',
    'x [1,2,5]: y = Resize<nearest_mode="floor", coordinate_transformation_mode="asymmetric">(x, , [1.0,1.0,3.0])',
]
IRREGULAR = [
    "x [3,9]: y = Gather<axis=1>(x, [1,1,1]); y1 = Gather<axis=1>(x, [0,1,3]);"
    "y2 = Gather<axis=1>(x, [[0,1,3],[2,4,4]])",
    "x [3,4], u [4]: y = ScatterND(x, [[0,0],[1,0],[0,1],[1,1]], u); y1 = ScatterND(x, [[0,0],[0,1],[1,0],[1,2]], u)",
    'x [3,4], u [4]: y = ScatterND<reduction="add">(x, [[0,1],[0,2],[0,1],[0,2]], u)',
    "x [3,4], u [4]: y = ScatterND(x, [[2,3],[2,1],[0,3],[0,1]], u)",
]

DYNAMIC = [
    "x [B,T,6]: y = Reshape(x, [0,0,2,-1]); y1 = Reshape(x, [-1,6]); y2 = Reshape(x, [0,-1,3]);"
    "y3 = Flatten<axis=3>(x)",
    "x [B,T,4], w [4,5], c [5]: f = Flatten<axis=2>(x); g = Gemm(f, w, c); s = Shape<end=2>(x);"
    "t = Concat<axis=0>(s, [-1]); y = Reshape(g, t)",
    "x [B,T]: s = Shape(x); r = Gather(s, [1,0]); y = Reshape(x, r); n = ReduceProd(s); y1 = Reshape(x, n);"
    "y2 = Size(x)",
    f"x [B,T]: y = Slice(x, [1], [{END}], [1], [2]); y1 = Slice(x, [-1], [-{END}], [1], [-3]);"
    "y2 = Slice(x, [-3], [-1], [1])",
    "x [B,T], p [20]: n = Shape<start=1>(x); q = Slice(p, [0], n); y = Add(x, q); h = Div(n, 2);"
    "y1 = Slice(x, h, [-1], [1]); y2 = Slice(x, h, [0], [1], [-1])",
    "x [B,T], c [4]: s = Slice(x, [-4], [99], [1]); y = Mul(s, c); u = Slice(x, [0], [1], [1]); y1 = Squeeze(u, [1])",
    'x [B,T]: y = Pad(x, [0,2,1,-1], 3.0); y1 = Pad<mode="reflect">(x, [0,3,0,2]); n = Shape<start=1>(x);'
    "m = Mod(n, 5); p = Concat<axis=0>([0,1,0], m); y2 = Pad(x, p)",
    "x [B,T], v [3,1,1]: s = Shape(x); y = Expand(v, s); y1 = ConstantOfShape(s); n = Gather(s, 1);"
    "y2 = Range(n, 1, -2); y3 = Tile(x, [2,3]); y4 = Trilu(x, 1); y5 = EyeLike(x)",
    "x [B,T]: y, y1 = Split<axis=1, num_outputs=2>(x); y2 = Concat<axis=1>(y1, x);"
    "y3 = CumSum<exclusive=1, reverse=1>(x, 1); y4, y5 = TopK(x, [3]); y6 = ArgMax<axis=1, select_last_index=1>(x);"
    "y7 = Hardmax(x)",
    'x [B,4,T], w [6,2,3], c [6]: y = Conv<group=2, pads=[4,0], dilations=[2]>(x, w, c);'
    'y1 = Conv<group=2, strides=[2], auto_pad="SAME_LOWER">(x, w)',
    'x [B,4,T], w [4,3,5]: y = ConvTranspose<strides=[2], pads=[1,2], output_padding=[1], group=2>(x, w);'
    'y1 = ConvTranspose<strides=[3], auto_pad="SAME_UPPER">(x, w)',
    "x [B,2,T,3,4], w [2,2,2,2,3]: y = Conv<pads=[1,0,1,0,0,1]>(x, w); y1 = ConvTranspose<strides=[1,2,1]>(x, w)",
    "x [B,2,T]: y, y1 = MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1, pads=[1,0]>(x); y2 = GlobalAveragePool(x);"
    'y3 = AveragePool<kernel_shape=[4], strides=[3], auto_pad="SAME_UPPER">(x)',
    "x [B,4,T], s [4]: v = Abs(s); y = BatchNormalization(x, s, s, s, v); y1 = InstanceNormalization(x, s, v);"
    "t = Transpose<perm=[0,2,1]>(x); y2 = LayerNormalization(t, s, v)",
    'x [B,2,T]: y = Resize(x, , [1.0,1.0,2.0]); y1 = Resize<mode="linear">(x, , [1.0,1.0,1.5]);'
    'y2 = Resize<mode="linear", axes=[2]>(x, , , [9])',
    "x [B,T]: n = Shape<end=1>(x); y, y1 = TopK<axis=0>(x, n)",
    'x [B,2,T]: b = Shape<end=2>(x); s = Concat<axis=0>(b, [5]); y = Resize<mode="linear">(x, , , s)',
    "x [B,T]: s = SplitToSequence<axis=1, keepdims=0>(x, 1); y = SequenceAt(s, -1)",
    "x [B,T], c [4], w [4,3,2]: s = Slice(x, [0], [4], [1]); y = Max(s, c); y1 = PRelu(s, c); v = Abs(c);"
    "y2 = LayerNormalization(s, c); y3 = BatchNormalization(s, c, c, c, v); y4 = Sum(s, s, c);"
    "t = ReduceSum<keepdims=0>(s, [0]); y5 = ScatterND(c, [[2],[0],[3],[1]], t); y6 = ScatterElements(c, [2,0,3,1], t);"
    "u = Unsqueeze(t, [1,2]); e = Tile(u, [1,1,3]); y7 = MatMul(e, w)",
    "x [B,T]: s = Slice(x, [0], [2], [0]); y = ReverseSequence<batch_axis=0, time_axis=1>(s, [3,5])",
    "x [B,T,0]: y = Flatten(x); y1 = Tile(x, [2,1,3])",
    "x [B,T,1], w [4]: y = STFT(x, 2, w)",
    "x [B,8,T,2]: y = DepthToSpace<blocksize=2>(x); y1 = SpaceToDepth<blocksize=2>(y)",
    "x [B,T,3], i int64[B,T,1]: y = GatherElements<axis=2>(x, i); y1 = ScatterElements<axis=2>(x, i, y);"
    "y2 = GatherND<batch_dims=1>(x, i); y3 = Gather<axis=1>(x, -1)",
    "x [B,T]: s = SplitToSequence<axis=1, keepdims=0>(x); y = SequenceAt(s, 2); y1 = ConcatFromSequence<axis=0>(s)",
]  # fmt: skip


@pytest.mark.parametrize(("opset", "text"), [*OLD, *((18, text) for text in REGULAR + IRREGULAR)])
def test_static_models_match_onnxruntime(opset, text):
    model, loaded = load(text, opset)
    inputs = make_inputs(model, {})
    check(loaded(**inputs), model, inputs)


@pytest.mark.parametrize("text", DYNAMIC)
def test_one_program_serves_every_extent(text):
    model, loaded = load(text)
    program = loaded.function().compile(target="interp")
    for sizes in SIZES:
        inputs = make_inputs(model, sizes)
        check(program(*inputs.values()), model, inputs)


@pytest.mark.parametrize("text", REGULAR)
def test_regular_positions_become_slices(text):
    assert not re.search(r"hop\.(gather|scatter_add|scan)", str(load(text)[1].function()))


def test_a_reshape_that_keeps_each_dynamic_axis_copies_nothing():
    text = "x [B,T,6]: s = Shape<end=2>(x); t = Concat<axis=0>(s, [-1,2]); y = Reshape(x, t); y1 = Reshape(y, [0,-1,6])"
    function = load(text)[1].function()
    assert not re.search(r"hop\.(gather|scatter_add)", str(function))
    assert "-> (tensor<?x?x3x2xf32>, tensor<?x?x6xf32>)" in str(function)


@pytest.mark.parametrize(
    ("attributes", "taps"),
    [
        ("pads=[2,2]", 3),
        ("pads=[4,0]", 2),
        ("pads=[2,2], strides=[2]", 2),
        ("pads=[4,4], dilations=[2]", 3),
        ("pads=[4,4]", 5),
    ],
)
def test_a_convolution_leaves_out_taps_that_meet_only_padding(attributes, taps):
    model, loaded = load(f"x [1,3,2], w [4,3,5]: y = Conv<{attributes}>(x, w)")
    inputs = make_inputs(model, {})
    check(loaded(**inputs), model, inputs)
    assert f"tensor<1x4x3x{taps}xf32>" in str(loaded.function())


@pytest.mark.parametrize(
    "text",
    [
        "x [B,T]: y = Reshape(x, [-1,4])",
        "x [B,T]: y = Reshape(x, [4,6])",
        "x [B,T], c [12]: y = Add(x, c)",
        "x [B,T]: y, y1 = Split<axis=1>(x, [2,10])",
    ],
)
def test_a_call_checks_what_a_rule_assumed_of_an_extent(text):
    model, loaded = load(text)
    program = loaded.function().compile(target="interp")
    fitting, other = (make_inputs(model, sizes) for sizes in SIZES)
    check(program(*fitting.values()), model, fitting)
    with pytest.raises(hop.Error, match="needs them equal"):
        program(*other.values())


def make_loop(shape, trips, window):
    """A Loop that adds up a window of `x`, from `i * 2` on."""
    body = onnx.parser.parse_graph(
        f"""body (int64 i, bool go, float[] sum) => (bool again, float[] next) {{
            zero = Constant<value_ints=[0]>() two = Constant<value_int=2>() size = Constant<value_int={window}>()
            start = Mul(i, two) stop = Add(start, size) starts = Unsqueeze(start, zero) stops = Unsqueeze(stop, zero)
            part = Slice(x, starts, stops) total = ReduceSum(part) next = Add(sum, total) again = Identity(go) }}"""
    )
    model = make_model(f"x [{shape}]: y = Loop({trips}, , [0.0])", 18)
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("body", body))
    return model, hop.onnx.load(model.SerializeToString(), target="interp")


@pytest.mark.parametrize(("shape", "trips", "is_scan"), [(3001, 1500, True), (12, 6, False), ("T", 5, True)])
def test_a_loop_that_slices_by_its_counter_is_a_scan_unless_a_window_is_cut_short(shape, trips, is_scan):
    model, loaded = make_loop(shape, trips, 3)
    function, inputs = loaded.function(), make_inputs(model, SIZES[0])
    assert ("hop.scan" in str(function)) == is_scan
    program = function.compile(target="interp")
    check(program(*inputs.values()), model, inputs)
    if shape == "T":
        with pytest.raises(hop.Error, match="needs them equal"):
            program(*make_inputs(model, SIZES[1]).values())


def test_a_window_at_an_offset_is_compiled_once_for_each_length(monkeypatch):
    model, loaded = load(
        "x [2,20], i int64[1]: j = Add(i, [4]); s = Concat<axis=0>([1], i); e = Concat<axis=0>([2], j);"
        "y = Slice(x, s, e); a = Squeeze(i); b = Add(a, 3); y1 = Range(a, b, 1)"
    )
    inputs = make_inputs(model, {})
    for offset in [18, 25, -2, -30, 0]:
        inputs["i"] = np.array([offset])
        check(loaded(**inputs), model, inputs)
    monkeypatch.setattr(loaded, "_compile", None)
    for offset in [5, 16, -9]:
        inputs["i"] = np.array([offset])
        check(loaded(**inputs), model, inputs)


@pytest.mark.parametrize(
    "nodes",
    [
        "a = Elu(x); b = Selu(a); c = Gelu(b); d = Mish(c); y = HardSwish(d)",
        "a = MaxPool<kernel_shape=[2]>(x); b = AveragePool<kernel_shape=[3], pads=[1,1]>(a); y = LRN<size=3>(b)",
        "a = ConvTranspose<strides=[2]>(x, x); y = Conv<strides=[3]>(a, x)",
        'a = Resize<mode="cubic", axes=[2]>(x, , , [7]); b = Transpose<perm=[0,2,1]>(a);'
        "y = STFT<onesided=0>(b, 2, , 4)",
        "a = Gather<axis=2>(x, [3,0,0]); b = ScatterElements<axis=2>(x, [[[1,2,0]]], [[[1.0,2.0,3.0]]]);"
        "c = Concat<axis=2>(a, b); d, i = TopK(c, [4]); y = CumSum(d, 2)",
    ],
)
def test_gradients_match_finite_differences(nodes):
    model, loaded = load(f"x [2,2,5]: {nodes}", 20)
    x = make_inputs(model, {})["x"]
    direction = np.random.default_rng(1).normal(size=x.shape).astype(np.float32)
    measure = hop.jit(hop.value_and_grad(lambda x: hop.sum(hop.sin(loaded(x)[0] / 4))), target="interp")
    step = 1e-3
    slope = (float(measure(x + step * direction)[0]) - float(measure(x - step * direction)[0])) / (2 * step)
    assert np.vdot(np.asarray(measure(x)[1]), direction) == pytest.approx(slope, rel=2e-2, abs=2e-3)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Add(x)", "length 2"),
        ("y = Add(x, 1)", "one element type"),
        ("y = Softmax<axis=3>(x)", "axis 3 is out of range"),
        ("y = Unsqueeze(x, [1,1])", "named twice"),
        ("y = Reshape(x, [5,-1])", "cannot give"),
        (f"y = Tile(x, [1,1,{END}])", "at most|does not fit"),
        (f"y = Pad(x, [0,0,{END},0,0,{END}])", "at most|does not fit"),
        ("y = Pad(x, [0,0,-3,0,0,-3])", "cannot be negative"),
        ('y = Pad<mode="mirror">(x, [0,0,1,0,0,1])', "one of constant, edge, wrap, reflect"),
        ("y = Slice(x, [0], [1], [0], [0])", "step of a slice cannot be 0"),
        ("y = Slice(x, [0,0], [1])", "ends to have the length 2"),
        ("y, y1 = Split<axis=2>(x, [1,2])", "do not add up"),
        ("y = Gather(x, [0,2])", "index 2 is out of range"),
        ("y = GatherND(x, [[0,0,0,0]])", "cannot index"),
        ("y = Range(0, 5, 0)", "by 0"),
        ("y = Conv<strides=[0]>(x, x)", "strides to be from 1"),
        ("y = Conv<pads=[1]>(x, x)", "pads to have the length 2"),
        ("y = Conv<kernel_shape=[3]>(x, x)", "kernel_shape is"),
        (f"y = MaxPool<kernel_shape=[{END}]>(x)", "kernel_shape to be from 1"),
        ("y = Resize(x, , [1.0,1.0,0.0])", "scale above 0"),
        ("s = SplitToSequence<axis=2>(x, [1,3]); y = SequenceAt(s, 0)", "one shape"),
    ],
)
def test_a_malformed_node_is_refused(nodes, message):
    with pytest.raises(hop.Error, match=message):
        load(f"x [2,3,4]: {nodes}")[1].function()
