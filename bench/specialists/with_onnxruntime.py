"""ONNX Runtime's LSTM op, with constant weights and bound buffers, on one thread and on all."""

import os

import numpy as np
import onnx
import onnxruntime

from specialists import Array, Arrays, Call, Calls

GRAPH = """
<ir_version: 8, opset_import: ["" : 14]>
stream (float[1,1,N] frame, float[1,1,N] h0, float[1,1,N] c0, float[1,1,N] h1, float[1,1,N] c1)
    => (float[1,1,N] H0, float[1,1,N] C0, float[1,1,N] H1, float[1,1,N] C1) {
  "", H0, C0 = LSTM <hidden_size = N> (frame, W0, R0, B0, "", h0, c0)
  "", H1, C1 = LSTM <hidden_size = N> (H0, W1, R1, B1, "", h1, c1)
}
"""


def build_model(width: int, *layers: Arrays) -> onnx.ModelProto:
    model = onnx.parser.parse_model(GRAPH.replace("N", str(width)))
    # ONNX puts the gate that reads second, and has another bias for the state.
    order = np.arange(4 * width).reshape(4, width)[[0, 3, 1, 2]].ravel()
    for number, (wx, wh, bias) in enumerate(layers):
        constants = {"W": wx.T[order], "R": wh.T[order], "B": np.append(bias[order], 0 * bias)}
        for letter, value in constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(value[None], f"{letter}{number}"))
    return model


def bind(model: onnx.ModelProto, threads: int, inputs: Arrays) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding, outputs = session.io_binding(), [np.empty_like(state) for state in inputs[1:]]
    wrap = onnxruntime.OrtValue.ortvalue_from_numpy
    for port, array in zip(model.graph.input, inputs, strict=True):
        binding.bind_ortvalue_input(port.name, wrap(array[None]))
    for port, array in zip(model.graph.output, outputs, strict=True):
        binding.bind_ortvalue_output(port.name, wrap(array[None]))

    def call() -> Arrays:
        session.run_with_iobinding(binding)
        return outputs

    return call


def variants(name: str, frame: Array, lower: Arrays, upper: Arrays, *states: Arrays) -> Calls:
    model, inputs = build_model(frame.size, lower, upper), [frame, *states[0], *states[1]]
    yield "onnxruntime", bind(model, 1, inputs)
    yield "onnxruntime+threads", bind(model, len(os.sched_getaffinity(0)), inputs)
