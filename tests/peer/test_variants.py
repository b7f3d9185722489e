"""Weight variants against NumPy, ml_dtypes and the safetensors library."""

import json
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
import safetensors
from blocks import Net
from onnx import numpy_helper
from safetensors.numpy import save_file
from test_onnxruntime import expected
from test_quantizer import decibels, save

REFERENCE = Path(__file__).parents[3] / "shared/reference/variants"
FLOATS = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp8": ml_dtypes.float8_e4m3fn}


def stored(folder):
    return dict(safetensors.deserialize(Path(folder, "model.safetensors").read_bytes()))


def rounded(weights, variant):
    """The codes, the scales, and what they stand for."""
    top = np.float32(127 if variant == "int8" else 7)
    padded = np.append(weights, np.zeros(-weights.size % 64, np.float32)).reshape(-1, 64)
    rows = weights.reshape(len(weights), -1) if variant == "int8" else padded
    scales = np.abs(rows).max(1, keepdims=True) / top
    scales[scales == 0] = 1
    codes = np.round(rows / scales)
    real = (codes * np.float32(np.float16(scales))).ravel()[: weights.size].reshape(weights.shape)
    return codes.astype(np.int8).ravel(), np.float16(scales), real


def test_every_variant(cli):
    random = np.random.default_rng(0)
    every_half = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = every_half[np.abs(every_half) <= 464]
    weights = np.float32(random.normal(size=(9, 50, 3)) * random.random((9, 1, 1)))
    weights[2] = 0
    Path("src").mkdir()
    save_file({"w": weights, "ties": ties, "ids": np.arange(3)}, "src/model.safetensors", {"format": "pt"})
    for name in "config.json", "tokenizer.json", "README.md":
        Path("src", name).write_text(name)
    cli("variants", "--src", "src", "--out", "out", "--version", "1.2")

    for variant, dtype in FLOATS.items():
        assert stored(f"out/{variant}")["w"]["data"] == weights.astype(dtype).tobytes()
        assert stored(f"out/{variant}")["ties"]["data"] == ties.astype(dtype).tobytes()
    for variant in "int8", "int4":
        got, (codes, scales, _) = stored(f"out/{variant}"), rounded(weights, variant)
        nibbles = np.uint8(codes + 8)
        assert got["w"]["data"] == (codes if variant == "int8" else nibbles[::2] << 4 | nibbles[1::2]).tobytes()
        assert got["w.__scale__"]["data"] == scales.tobytes()
        assert (got["ties"]["dtype"], got["ids"]["data"]) == ("F16", np.arange(3).tobytes())
    assert stored("out/int4")["w.__pad__"]["data"] == struct.pack("<i", 58)
    assert list(json.loads(Path("out/variants.json").read_text())["variants"]) == [*FLOATS, "int8", "int4"]
    assert Path("out/VERSION.txt").read_text() == "1.2\n"
    assert sorted(path.name for path in Path("out/fp8").iterdir()) == [
        "config.json",
        "model.safetensors",
        "tokenizer.json",
    ]


@pytest.mark.skipif(not REFERENCE.exists(), reason="../shared is missing")
def test_reference(cli):
    cli("variants", "--src", REFERENCE / "fp32", "--out", "out")
    for folder in REFERENCE.iterdir():
        assert stored(f"out/{folder.name}") == stored(folder)


def test_loss_is_reported(cli):
    save_file({"big": np.float32([[1e5, 1]]), "tiny": np.float32([[1e-9, 0]])}, "model.safetensors")
    printed = cli("variants", "--src", ".", "--out", "out", "--variants", "fp8,fp16", "int8")
    assert all(cause in printed for cause in ("448 in size: 'big'", "infinite: 'big'", "zero: 'tiny.__scale__'"))
    assert not Path("out/int4").exists()


@pytest.mark.parametrize("variant", [*FLOATS, "int8", "int4"])
def test_weights_load_by_name(variant, cli):
    net = Net(0, shape=[1, 10, 4, 4])
    frames = save(net, net.same("x"))
    model = onnx.load("float.onnx")
    new = {t.name: np.float32(net.random.normal(size=t.dims)) for t in model.graph.initializer}
    save_file(new | {"ghost": np.float32([1])}, "model.safetensors")
    cli("variants", "--src", ".", "--out", ".", "--variants", variant)
    for tensor in model.graph.initializer:
        w = new[tensor.name]
        real = w.astype(FLOATS.get(variant, np.float16)) if variant in FLOATS or w.ndim < 2 else rounded(w, variant)[2]
        tensor.CopyFrom(numpy_helper.from_array(real.astype(np.float32), tensor.name))
    onnx.save(model, "peer.onnx")
    words = ["float.onnx", "--input", "x.npy", "--weights", f"{variant}/model.safetensors"]
    result, got = cli.result("infer", *words)
    np.testing.assert_allclose(got, expected("peer.onnx", frames), atol=1e-4)
    assert any("NOT LOADED" in note and "'ghost'" in note for note in result["notes"])
    assert decibels(cli.result("run", *words, "--calib", "x.npy")[1], got) > (18 if variant == "int4" else 32)
    unit = json.loads(Path("out/mapping.json").read_text())["map_dict"]["0,0,0,0"]
    assert unit["tqc"]["weight_bits"] == (4 if variant == "int4" else 8)


def entry(begin=0, end=8, shape=(2,), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def file_of(header, data=bytes(8)):
    text = header if isinstance(header, str) else json.dumps(header)
    return struct.pack("<Q", len(text)) + text.encode() + data


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "cut off"),
        (b"\xff" * 99, "not a safetensors file"),
        (file_of({"a": entry()})[:20], "cut off"),
        (file_of({"a": entry()})[:-1], "cut off: tensor 'a'"),
        (file_of({"a": entry()}, bytes(9)), "1 bytes after"),
        (file_of({"a": entry(shape=[3])}), "is not the 8 bytes"),
        (file_of({"a": entry(shape=[-2])}), "not whole numbers"),
        (file_of({"a": entry(shape=[2**40, 2**40])}), "too large"),
        (file_of({"a": entry(dtype="F33")}), "'F33'"),
        (file_of({"a": entry(), "b": entry()}), "overlaps"),
        (file_of(f'{{"a": {json.dumps(entry())}, "a": {json.dumps(entry())}}}'), "repeated"),
        (file_of("{"), "damaged"),
        (file_of({"a": entry(shape=[1, 2])}, np.float32([1, np.nan]).tobytes()), "tensor 'a.__scale__': it holds NaN"),
    ],
)
def test_refusal(file, cause, cli):
    Path("model.safetensors").write_bytes(file)
    assert cause in cli("variants", "--src", ".", "--out", "out", status=2)
    assert not Path("out").exists()


def test_weights_that_do_not_suit(cli):
    net = Net(0)
    save(net, net.same("x"))
    for tensors, cause in ({"c1": np.float32([1])}, "but the model's has"), ({"z": np.float32([1])}, "none of its"):
        save_file(tensors, "w.safetensors")
        assert cause in cli("infer", "float.onnx", "--weights", "w.safetensors", status=2)
