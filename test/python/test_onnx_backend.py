"""ONNX's own node tests, for every operator that docs/onnx-ops.md lists."""

import os
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

import hop
import hop.onnx

TARGET = os.environ.get("HOP_TEST_ONNX_TARGET", "interp")
TABLE = (Path(__file__).parents[2] / "docs" / "onnx-ops.md").read_text().split("\n## ")[0]
LISTED = set(re.findall(r"`(\w+)`", TABLE))
ELEMENTS = re.compile(r"BOOL|U?INT(8|16|32|64)|B?FLOAT16|FLOAT|DOUBLE")


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nodes_of(attribute.g)


def is_listed(case):
    return all(node.domain == "" and node.op_type in LISTED for node in nodes_of(case.model.graph))


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def find_limit(case):
    """The documented limit that rules a case out, if there is one."""
    graph = case.model.graph
    for value in [*graph.input, *graph.output]:
        if not value.type.HasField("tensor_type"):
            return "inputs and outputs must be tensors"
        if not ELEMENTS.fullmatch(TensorProto.DataType.Name(value.type.tensor_type.elem_type)):
            return "Hop has no strings, and no numbers of fewer than 8 bits or floats of 8"
    given = dict(zip([value.name for value in graph.input], case.data_sets[0][0], strict=True))
    for node in graph.node:
        if node.op_type == "Dropout" and len(node.input) == 3 and all(given[name] for name in node.input[1:]):
            return "Dropout has no training mode"
    return None


with warnings.catch_warnings(action="ignore"):
    CASES = [case for case in collect_testcases() if is_listed(case)]


def compare(run, case):
    # The expected inverse DFT has a rounding error of 2e-7 where the result is 0.
    atol = 3e-7 if case.name.startswith("test_dft_inverse") else case.atol
    for inputs, outputs in case.data_sets:
        results = run(**{x.name: as_array(value) for x, value in zip(case.model.graph.input, inputs, strict=True)})
        for result, expected in zip(map(np.asarray, results), map(as_array, outputs), strict=True):
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind in "biu":
                np.testing.assert_array_equal(result, expected)
            else:
                # ONNX's own runner allows bfloat16 two units in the last place.
                rtol = max(case.rtol, 2**-6 if expected.dtype.name == "bfloat16" else 0)
                np.testing.assert_allclose(result.astype(float), expected.astype(float), rtol=rtol, atol=atol)


def passes_in_reference(case):
    try:
        compare(lambda **inputs: ReferenceEvaluator(case.model).run(None, inputs), case)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name.removeprefix("test_"))
def test_node(case):
    if limit := find_limit(case):
        pytest.skip(limit)
    try:
        compare(hop.onnx.load(case.model.SerializeToString(), target=TARGET), case)
    except AssertionError:
        if re.match("test_logsoftmax_.*_expanded", case.name) and not passes_in_reference(case):
            pytest.skip("this expansion of the op is not accurate enough even in ONNX's reference evaluator")
        raise


def test_the_docs_list_exactly_the_operators_that_are_imported():
    known = {schema.name for schema in onnx.defs.get_all_schemas() if schema.domain == ""}
    nodes = [helper.make_node(op, [], [f"y{i}"]) for i, op in enumerate(sorted(known))]
    outputs = [helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None) for node in nodes]
    with pytest.raises(hop.Error) as refusal:
        hop.onnx.load(helper.make_model(helper.make_graph(nodes, "all", [], outputs)).SerializeToString())
    assert known - set(re.findall(r"\w+", str(refusal.value))) == LISTED
