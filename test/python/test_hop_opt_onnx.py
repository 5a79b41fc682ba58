"""hop-opt converts an ONNX model as it reads it."""

import subprocess
from pathlib import Path

import onnx
import onnx.parser

import hop

HOP_OPT = Path(hop.__file__).parents[2] / "bin" / "hop-opt"
MODEL = """<ir_version: 8, opset_import: ["" : 17]>
layer (float[2, 2] x) => (float[2, 2] y) <float[2, 2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }"""


def test_a_model_is_read_from_a_file_or_from_standard_input(tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), path := tmp_path / "layer.onnx")
    assert b"hop.matmul" in subprocess.check_output([HOP_OPT, path])
    assert b"hop.stage" in subprocess.check_output([HOP_OPT, "--hop-cpu-pipeline"], input=path.read_bytes())
