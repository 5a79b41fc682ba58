"""Small ONNX models, written in ONNX's text form, and their comparison with onnxruntime."""

import numpy as np
import pytest

import hop

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnx.parser")


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def parse(text, opset=18, **initializers):
    """`text` is a graph, and then any functions, which are in the domain `local`."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]> {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in initializers.items())
    return model


def load(model, target="interp", **options):
    return hop.onnx.load(model.SerializeToString(), target, **options)


def reference(model, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, {name: np.asarray(value) for name, value in inputs.items()})


def assert_same(actual, expected):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(np.asarray(got), wanted, rtol=1e-4, atol=1e-5, strict=True)


def check(model, *calls, target="interp"):
    """Calls one loaded model with each dictionary of inputs."""
    loaded = load(model, target)
    for inputs in calls:
        assert_same(loaded(**inputs), reference(model, inputs))
    return loaded


def check_open(model, *calls, target="interp"):
    """The same for one program, whose open extents stay open. Gives its IR."""
    function = load(model).function()
    executable = function.compile(target)
    for inputs in calls:
        assert_same(executable(*inputs.values()), reference(model, inputs))
    return str(function)
