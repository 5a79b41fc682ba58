"""Writes models for the ONNX fuzzer to start from.

    onnx_seeds.py FOLDER [--all]

With --all it adds ONNX's own test of every op, which takes some seconds.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

GRAPHS = [
    """(float[T, N, 2] x, float[2, 4, 2] w, float[2, 4, 1] r, int32[N] n, float[2, 3] p) => (y, h, c) {
      y, h, c = LSTM<hidden_size = 1, direction = "bidirectional", layout = 0, clip = 1.0>(x, w, r, "", n, "", "", p)
    }""",
    """(float[1, 3, 2] x, float[1, 3, 2] w, float[1, 3, 1] r, float[1, 6] b) => (y, h) {
      y, h = GRU<linear_before_reset = 0, activations = ["Elu", "Tanh"], activation_alpha = [0.5]>(x, w, r, b)
    }""",
    """(float[2] s, float[2, T] xs) => (last, ys) {
      last, ys = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_output_directions = [1],
                      body = b (h, x) => (next, y) { next = Add(h, x) y = Mul(next, s) }>(s, xs)
    }""",
    """(float[2] s, float[5, 2] xs) => (last, ys) <int64 count = {4}, int64 two = {2}, bool yes = {1}> {
      last, ys = Loop<body = b (i, c, h) => (go, next, x) {
        x = Gather<axis = 0>(xs, i) next = Add(h, x) go = Less(i, two)
      }>(count, yes, s)
    }""",
    """(float[2] s, int64 count, bool start) => (last) <float top = {9}> {
      last = Loop<body = b (i, c, h) => (go, next) {
        next = If<then_branch = t () => (p) { p = Exp(h) }, else_branch = e () => (q) { q = local.F<k = 0>(h) }>(c)
        sum = ReduceSum<keepdims = 0>(next) go = Less(sum, top)
      }>(count, start, s)
    }
    <domain: "local", opset_import: ["" : 18]> F <k> (a) => (b) { b = Softmax<axis: int = @k>(a) }""",
    """(float[N, T, 4] x) => (y, z, w) <int64[1] zero = {0}, int64[1] two = {2}, int64[2] rest = {2, -1}> {
      shape = Shape(x) outer = Slice(shape, zero, two) asked = Concat<axis = 0>(outer, rest)
      y = Reshape(x, asked) more = Mul(outer, two) z = ConstantOfShape(more) w = Transpose<perm = [2, 0, 1]>(x)
    }""",
    """(float[1, 2, 9] x, float[4, 1, 3] w) => (z) <int64[6] pads = {0, 0, 2, 0, 0, 1}> {
      wide = Pad<mode = "reflect">(x, pads)
      y = Conv<group = 2, strides = [2], dilations = [1], pads = [1, 0]>(wide, w)
      z = MaxPool<kernel_shape = [2], ceil_mode = 1>(y)
    }""",
]


def node_tests() -> Iterator[onnx.ModelProto]:
    """Their small inputs become initializers, since many of those decide a shape."""
    from onnx.backend.test.case.node import collect_testcases

    for case in collect_testcases(None):  # type: ignore[arg-type]
        if not case.model or not case.data_sets or "expanded" in case.name:
            continue
        for value, data in list(zip(case.model.graph.input, case.data_sets[0][0], strict=False))[1:]:
            if isinstance(data, np.ndarray | np.generic) and data.size <= 8 and data.dtype in (np.int64, np.float32):
                kind = value.type.tensor_type.elem_type
                case.model.graph.initializer.append(onnx.helper.make_tensor(value.name, kind, data.shape, data.ravel()))
        yield case.model


def main() -> None:
    header = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]> g '
    models = [onnx.parser.parse_model(header + graph) for graph in GRAPHS]
    if "--all" in sys.argv:
        models += node_tests()
    for number, model in enumerate(models):
        Path(sys.argv[1], f"{number}.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
