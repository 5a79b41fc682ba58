"""examples/stream_wav.c, with a library built from an ONNX file, against onnxruntime."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from checks import normal
from machines import AARCH64, HOST, INPUTS, WASM32, Machine, name_machine

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

EXAMPLE = Path(__file__).parents[2] / "examples" / "stream_wav.c"
FRAME, HIDDEN, RATE = 32, 20, 16000
PCM, FLOAT, MU_LAW, EXTENSIBLE = 1, 3, 7, 0xFFFE

MODEL = f"""
<ir_version: 8, opset_import: ["" : 17]>
denoiser (float[1, 1, {FRAME}] noisy, float[1, 1, {HIDDEN}] h, float[1, 1, {HIDDEN}] c)
    => (float[1, 1, {FRAME}] clean, float[1, 1, {HIDDEN}] next_h, float[1, 1, {HIDDEN}] next_c) {{
  all, next_h, next_c = LSTM <hidden_size = {HIDDEN}> (noisy, w, r, b, "", h, c)
  change = Sub (next_h, h)
  logits = MatMul (change, out)
  mask = Sigmoid (logits)
  clean = Mul (noisy, mask)
}}
"""


def make_model() -> bytes:
    model = onnx.parser.parse_model(MODEL)
    shapes = {"w": (1, 4 * HIDDEN, FRAME), "r": (1, 4 * HIDDEN, HIDDEN), "b": (1, 8 * HIDDEN), "out": (HIDDEN, FRAME)}
    for name, shape in shapes.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(normal(*shape, dtype=np.float32) / 4, name))
    return bytes(model.SerializeToString())


def denoise(samples: Any, step: int = FRAME) -> Any:
    session = onnxruntime.InferenceSession(make_model(), providers=["CPUExecutionProvider"])
    padded = np.pad(samples.astype(np.float32), (FRAME - step, -len(samples) % step))
    h = c = np.zeros((1, 1, HIDDEN), np.float32)
    frames = [np.zeros(0, np.float32)]
    for start in range(0, len(samples), step):
        clean, h, c = session.run(None, {"noisy": padded[None, None, start : start + FRAME], "h": h, "c": c})
        frames.append(clean.ravel())
    return np.concatenate(frames)[: len(samples) * FRAME // step]


def chunk(name: bytes, contents: bytes, size: int | None = None) -> bytes:
    return name + struct.pack("<I", len(contents) if size is None else size) + contents + bytes(len(contents) % 2)


def describe(encoding: int, bits: int, channels: int = 1, *, extensible: bool = False) -> bytes:
    block = channels * bits // 8
    fields = struct.pack("<HHIIHH", EXTENSIBLE if extensible else encoding, channels, RATE, RATE * block, block, bits)
    if extensible:
        fields += struct.pack("<HHIH", 22, bits, 0, encoding) + bytes.fromhex("000000001000800000aa00389b71")
    return chunk(b"fmt ", fields)


def riff(*chunks: bytes) -> bytes:
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


class Example:
    def __init__(self, machine: Machine, folder: Path) -> None:
        self.machine, self.folder = machine.require(), folder
        (folder / "denoiser.onnx").write_bytes(make_model())
        machine.build(folder / "denoiser.onnx", folder / "model", "--state=h=next_h", "--state=c=next_c")
        # Only glibc lets a program stand in for malloc this way.
        guard = [] if machine == WASM32 else [INPUTS / "forbid_allocation.c", "-Wl,--wrap=model_run"]
        self.program = machine.link(folder / "model", EXAMPLE, *guard)

    def run(self, wav: bytes, *arguments: str) -> tuple[int, str]:
        (self.folder / "in.wav").write_bytes(wav)
        return self.machine.run(self.program, "in.wav", "out.wav", *arguments)

    def assert_gives(self, want: Any, rate: int = RATE) -> None:
        written = (self.folder / "out.wav").read_bytes()
        assert struct.unpack_from("<I", written, 24) == (rate,)
        assert written[36:44] == b"data" + struct.pack("<I", 4 * len(want))
        np.testing.assert_allclose(np.frombuffer(written, np.float32, offset=44), want, atol=1e-5)


@pytest.fixture(scope="module")
def example(tmp_path_factory: Any) -> Example:
    return Example(HOST, tmp_path_factory.mktemp("example"))


@pytest.mark.parametrize("machine", [HOST, AARCH64, WASM32], ids=name_machine)
def test_it_matches_onnxruntime_and_allocates_nothing(machine: Machine, tmp_path: Path) -> None:
    # Longer than stdio's buffers, and no whole number of frames.
    samples = (6000 * normal(10_001)).astype(np.int16)
    example = Example(machine, tmp_path)
    assert example.run(riff(describe(PCM, 16), chunk(b"data", samples.tobytes()))) == (0, "")
    example.assert_gives(denoise(samples / 2**15))


def test_an_allocation_would_be_caught(example: Example, monkeypatch: Any) -> None:
    monkeypatch.setenv("SINNER", "1")
    assert example.run(riff(describe(PCM, 16), chunk(b"data", bytes(2)))) == (3, "")


def test_it_reads_what_other_programs_write(example: Example) -> None:
    steps = np.random.default_rng(0).integers(-128, 128, (101, 2))
    mono, comment = steps[:, 0] / 128, chunk(b"LIST", b"odd")
    stereo24 = (steps << 24).astype("<i4").view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()
    for wav, samples in [
        (riff(comment, describe(PCM, 8), chunk(b"data", (steps[:, 0] + 128).astype("u1").tobytes()), comment), mono),
        (riff(describe(PCM, 24, 2, extensible=True), comment, chunk(b"data", stereo24)), steps.mean(1) / 128),
        (riff(describe(FLOAT, 64, extensible=True), chunk(b"data", mono.tobytes())), mono),
        (riff(describe(FLOAT, 32), chunk(b"data", mono.astype("f4").tobytes(), size=2**32 - 1)), mono),
        # SoX leaves this size when it writes to a pipe, and others leave none.
        (riff(describe(FLOAT, 64), chunk(b"data", mono.tobytes(), size=0x7FFFF000)), mono),
        (riff(describe(FLOAT, 64), comment, chunk(b"data", b"")) + mono.tobytes(), mono),
        (riff(describe(FLOAT, 64), chunk(b"data", b""), comment), mono[:0]),
    ]:
        assert example.run(wav) == (0, "")
        example.assert_gives(denoise(samples))

    wav = riff(describe(FLOAT, 64), chunk(b"data", mono.tobytes()))
    assert example.run(wav, "8") == (0, "")
    example.assert_gives(denoise(mono, step=8), rate=4 * RATE)
    assert example.run(wav[:-3]) == (0, "warning: in.wav is shorter than its header says\n")
    example.assert_gives(denoise(mono[:-1]))


@pytest.mark.parametrize(
    ("wav", "cause"),
    [
        (b"ID3 and so on", "not a RIFF WAVE file"),
        (riff(describe(MU_LAW, 8), chunk(b"data", b"12")), "neither integers"),
        (riff(describe(PCM, 16, channels=0), chunk(b"data", b"12")), "do not make sense"),
        (riff(chunk(b"data", b"12"), describe(PCM, 16)), "before their format"),
        (riff(describe(PCM, 16), chunk(b"LIST", b"", size=2**32 - 1)), "ends before its samples"),
    ],
    ids=["mp3", "mu-law", "no channels", "no format", "huge chunk"],
)
def test_it_refuses_the_rest(example: Example, wav: bytes, cause: str) -> None:
    status, message = example.run(wav)
    assert status == 1
    assert cause in message


def test_it_keeps_its_input(example: Example) -> None:
    (example.folder / "in.wav").write_bytes(wav := riff(describe(PCM, 16), chunk(b"data", b"12")))
    assert HOST.run(example.program, "in.wav", "./in.wav")[0] == 1
    assert (example.folder / "in.wav").read_bytes() == wav


def test_a_frame_must_be_f32(tmp_path: Path) -> None:
    (tmp_path / "echo.mlir").write_text(
        "func.func @main(%x: tensor<8xi32>) -> tensor<8xi32> { return %x : tensor<8xi32> }"
    )
    HOST.require().build(tmp_path / "echo.mlir", tmp_path / "model")
    status, message = HOST.run(HOST.link(tmp_path / "model", EXAMPLE), "in.wav", "out.wav")
    assert status == 1
    assert "must be f32" in message
