"""Reading ONNX files: the forms that they take, and the ones that are refused."""

import ml_dtypes
import numpy as np
import pytest

import hop
from onnx_checks import assert_same, check, floats, load, onnx, parse

helper, TensorProto = onnx.helper, onnx.TensorProto
X = {"x": floats(2)}
DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64 complex128"


def holding(*tensors):
    """A model that returns its initializers."""
    model = parse(f"g () => ({', '.join(tensor.name for tensor in tensors)}) {{}}")
    model.graph.initializer.extend(tensors)
    return model


def refuse(model, message, **inputs):
    with pytest.raises(hop.Error, match=message):
        load(model)(**inputs)


def test_every_type_in_both_encodings():
    arrays = [np.array([[-3, 0, 100]]).astype(dtype) for dtype in [*DTYPES.split(), ml_dtypes.bfloat16]]
    arrays += [np.complex64([1 + 2j, 3 - 4j]), np.zeros((0, 2), np.float32)]
    tensors = []
    for i, x in enumerate(arrays):
        tensors.append(onnx.numpy_helper.from_array(x, f"raw{i}"))
        tensors.append(helper.make_tensor(f"list{i}", tensors[-1].data_type, x.shape, x.flatten()))
    for got, expected in zip(load(holding(*tensors))(), [x for x in arrays for _ in range(2)], strict=True):
        np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


def sparse(indices, shape):
    model = parse("g () => (s) {}")
    parts = onnx.numpy_helper.from_array(np.float32([5, 7]), "s"), onnx.numpy_helper.from_array(np.array(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, shape))
    return model


def test_sparse_initializers():
    for indices in [1, 5], [[0, 1], [1, 2]]:
        assert_same(load(sparse(indices, [2, 3]))(), [np.float32([[0, 5, 0], [0, 0, 7]])])
    refuse(sparse([1, 6], [2, 3]), "initializer 's': the index 6 is outside")
    refuse(sparse([1, 6], [2**20, 2**20]), "the model's tensors take over 256 MiB more")


def test_the_forms_of_a_constant():
    check(
        parse(
            """g () => (a, b, c, d) {
              a = Constant<value_int = 3>()
              b = Constant<value_ints = [1, 2]>()
              c = Constant<value_float = 0.5>()
              d = Constant<value_floats = [1.5, 2.5]>()
            }"""
        ),
        {},
    )


def test_an_initializer_may_be_an_input_too():
    model = check(
        parse("g (float[2] w, float[2] x) => (y) { y = Sub(x, w) }", w=floats(2, seed=1)), X, X | {"w": X["x"]}
    )
    assert list(model.inputs) == ["x"]


def test_nodes_may_come_in_any_order():
    check(parse("g (float[2] x) => (z) { z = Neg(y) y = Exp(x) }"), X)


def test_functions_of_the_model():
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]'
    model = parse(
        f"""g (float[2] x) => (y, z, w) {{
          y = local.Twice<slope = 0.25>(x)
          z = local.Leak(x)
          w = local.Leak:other(x)
        }}
        {header}> Twice <slope> (a) => (c) {{ b = local.Leak<k: float = @slope>(a) c = Add(b, b) }}
        {header}> Leak <k: float = 0.5> (a, unused) => (b) {{
          n = Abs(a) m = Neg(n) b = LeakyRelu<alpha: float = @k>(m)
        }}
        {header}, overload: "other"> Leak (a) => (b) {{ b = Neg(a) }}"""
    )
    assert_same(load(model)(**X), [-abs(X["x"]) / 2, -abs(X["x"]) / 2, -X["x"]])


def test_one_error_lists_all_that_is_lacking():
    model = parse(
        """g (float[2] x, bool c, string[1] words, seq(float[2]) list) => (y) {
          [first] a = Mystery(x)
          [second] b = Mystery(a)
          [foreign] d = com.example.Fused(b)
          [narrow] e = Cast<to = 19>(d)
          f = local.Old(e)
          y = If<then_branch = t () => (p) { [inner] p = Riddle(f) }, else_branch = e () => (q) { q = Neg(f) }>(c)
        }
        <domain: "local", opset_import: ["" : 5]> Old (a) => (b) { [sum] b = Add(a, a) }"""
    )
    model.graph.initializer.append(helper.make_tensor("packed", TensorProto.INT4, [2], [1, 2]))
    with pytest.raises(hop.Error) as caught:
        load(model)
    assert str(caught.value).splitlines()[1:] == [
        "  the op 'Add' in opset 5 (the oldest is 7): node 'sum' in function 'Old'",
        "  the op 'Fused' of the domain 'com.example': node 'foreign'",
        "  the op 'Mystery': node 'first', node 'second'",
        "  the op 'Riddle': node 'inner'",
        "  the type float8e5m2: node 'narrow'",
        "  the type int4: initializer 'packed'",
        "  the type sequence: input 'list'",
        "  the type string: input 'words'",
    ]
    refuse(parse("g (float[2] x) => (y) { [minus] y = Neg(x) }", opset=1000), r"opset 1000 .*: node 'minus'")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("a = Add(x, y) y = Neg(a)", "the graph has a cycle"),
        ("y = Neg(x) y = Abs(x)", "gives 'y', which has a value already"),
        ("y = Add(x, ghost)", "no input, initializer or node gives 'ghost'"),
        ("[lonely] y = Add(x)", "node 'lonely': Add: "),
        ("z, y = Neg(x)", "Neg: it has no output 1"),
        ('y = LeakyRelu<alpha = "steep">(x)', "the attribute alpha must be a float"),
        ("y = Scan<num_scan_inputs = 1>(x)", "expected a graph in the attribute body"),
    ],
)
def test_a_malformed_graph_is_refused(nodes, message):
    refuse(parse(f"g (float[2] x) => (y) {{ {nodes} }}"), message, **X)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [3], "raw_data": b"1234"}, "takes 12 bytes, but its data has 4"),
        ({"dims": [2**40], "float_data": [1]}, "but its data has 4"),
        ({"dims": [-1]}, "negative or too large"),
        ({"dims": [2**40, 2**40]}, "negative or too large"),
        ({"dims": [1] * 33}, "its rank is 33"),
    ],
)
def test_a_malformed_tensor_is_refused(fields, message):
    refuse(holding(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields)), f"initializer 'w': .*{message}")


def test_a_truncated_file_is_refused(tmp_path):
    model = parse("g (float[2] x) => (y) { y = Add(x, w) }", w=floats(2))
    del model.opset_import[1:]
    whole = model.SerializeToString()
    for length in range(len(whole)):
        with pytest.raises(hop.Error, match=r"truncated|imports no version"):
            hop.onnx.load(whole[:length])
    with pytest.raises(hop.Error, match=r"cannot read .*missing\.onnx"):
        hop.onnx.load(tmp_path / "missing.onnx")
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(hop.Error, match="at most 2 GiB"):
        hop.onnx.load(tmp_path / "huge.onnx")


def test_a_pointer_of_git_lfs_is_recognized():
    with pytest.raises(hop.Error, match="git lfs pull"):
        hop.onnx.load(b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")


def test_a_small_file_cannot_take_much_memory():
    # Messages that follow one another are merged, so this has three million empty initializers.
    thousand = onnx.ModelProto(graph=onnx.GraphProto(initializer=[TensorProto()] * 1000)).SerializeToString()
    with pytest.raises(hop.Error, match="the model's graph takes over 256 MiB more"):
        hop.onnx.load(thousand * 3000)


def calling(levels, calls, last="Neg(a)"):
    """Each function calls the next `calls` times."""
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    text = "g (float[2] x) => (y) { y = local.F0(x) }"
    for level in range(levels):
        body = " ".join(f"v{i + 1} = local.F{level + 1}(v{i})" for i in range(calls))
        text += f" {header} F{level} (v0) => (v{calls}) {{ {body} }}"
    return parse(f"{text} {header} F{levels} (a) => (b) {{ b = {last} }}")


def nested(levels):
    body = "v0 = Neg(x)"
    for i in range(levels):
        body = f"v{i + 1} = If<then_branch = t () => (v{i}) {{ {body} }}, else_branch = e () => (x) {{}}>(c)"
    return parse(f"g (float[2] x, bool c) => (v{levels}) {{ {body} }}")


def test_nesting_and_expansion_are_limited():
    assert_same(load(calling(29, 1))(**X), [-X["x"]])
    assert_same(load(nested(30))(**X, c=True), [-X["x"]])
    refuse(calling(30, 1), "nested more than 30 deep")
    refuse(nested(31), "nested more than 30 deep")
    refuse(calling(20, 10), "more than 100000 nodes")
    refuse(calling(2, 1, "local.F0(a)"), "the function 'F0' calls itself")


def test_folding_stops_before_constants_grow_large():
    doubling = " ".join(f"v{i + 1} = Concat<axis = 0>(v{i}, v{i})" for i in range(36))
    function = load(parse(f"g () => (v36) {{ {doubling} }}", v0=floats(2))).function()
    assert function.result_types[0].shape == (2**37,)
    refuse(parse("g () => (y) { y = ConstantOfShape(shape) }", shape=np.array([2**40, 2**40])), "a tensor has at most")


def test_unrolling_is_limited():
    model = parse(
        """g (float[1] x) => (y) <int64 count = {1000000000}> {
          y = Loop<body = b (i, c, h) => (c, next) { next = Concat<axis = 0>(h, x) }>(count, "", x)
        }"""
    )
    refuse(model, "more than 1024 trips, and must be unrolled", x=floats(1))


@pytest.fixture
def external(tmp_path):
    """Loads a model whose one tensor has the given `external_data`."""
    folder = tmp_path / "model"
    (folder / "data").mkdir(parents=True)
    for path in folder / "data" / "w.bin", tmp_path / "outside.bin", tmp_path / "model.bin":
        path.write_bytes(np.float32([1, 2, 3]).tobytes())
    (folder / "inner").symlink_to("data/w.bin")
    (folder / "outer").symlink_to("../model.bin")
    (folder / "up").symlink_to("..")

    def read(**entries):
        tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
        for key, value in entries.items():
            tensor.external_data.add(key=key, value=value.format(root=tmp_path))
        (folder / "m.onnx").write_bytes(holding(tensor).SerializeToString())
        return hop.onnx.load(folder / "m.onnx", "interp")()

    return read


def test_external_data(external, tmp_path):
    assert_same(external(location="data/w.bin", offset="4", length="8"), [np.float32([2, 3])])
    assert_same(external(location="./inner"), [np.float32([1, 2])])
    with pytest.raises(hop.Error, match="must be loaded by its path"):
        hop.onnx.load((tmp_path / "model" / "m.onnx").read_bytes())


def test_a_model_and_its_data_may_be_links_into_one_folder(external, tmp_path):
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    (snapshot / "m.onnx").symlink_to("../model/m.onnx")
    (snapshot / "inner").symlink_to("../model/data/w.bin")
    assert_same(external(location="inner"), hop.onnx.load(snapshot / "m.onnx", "interp")())
    (snapshot / "inner").unlink()
    (snapshot / "inner").symlink_to("../outside.bin")
    with pytest.raises(hop.Error, match="must lie inside the model's folder"):
        hop.onnx.load(snapshot / "m.onnx")


@pytest.mark.parametrize("location", ["../outside.bin", "{root}/outside.bin", "outer", "up/outside.bin", "", "inner\0"])
def test_external_data_must_lie_in_the_folder(external, location):
    with pytest.raises(hop.Error, match="must lie inside the model's folder"):
        external(location=location)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"offset": "8"}, "8 bytes from byte 8 on, but 'inner' has only 12"),
        ({"offset": str(2**64 - 1)}, "has only 12"),
        ({"offset": "-4"}, "no number of bytes"),
        ({"length": "12"}, "takes 8 bytes, but its data has 12"),
        ({"location": "data"}, "is not a regular file"),
        ({"location": "missing"}, "cannot read its data file 'missing'"),
    ],
)
def test_external_data_must_be_there(external, entries, message):
    with pytest.raises(hop.Error, match=message):
        external(**{"location": "inner"} | entries)
