"""Each tool's config must give the scales that it means. The model is x -> Conv(c0) -> Relu -> y."""

import json
import struct
from pathlib import Path

import numpy as np
import onnx
import pytest
from blocks import Net
from onnxruntime import quantization
from test_quantizer import grids, rounded, save

SUMS, Y = "Conv_0:0", "Relu_1:0"


@pytest.fixture
def quantize(cli):
    net = Net(0, shape=[1, 3, 2, 2])
    save(net, net.op("Relu", net.conv("x", 2)))

    def run(config, *options, status=0):
        Path("config").write_text(config if isinstance(config, str) else json.dumps(config))
        return cli("quantize", "float.onnx", "--quant", "config", "-o", "q.onnx", *options, status=status)

    return run


def ppq(dominator, state="ACTIVATED", bits=8):
    return {"bit_width": bits, "state": state, "quant_min": -128, "quant_max": 127, "hash": 9, "dominator": dominator}


def ppl(scale, zero):
    return {"bit_width": 8, "quant_flag": True, "scale": scale, "zero_point": zero, "q_min": -128, "q_max": 127}


def old(scale, offset, symmetric="False"):
    return {"dtype": "int", "bitwidth": 8, "is_symmetric": symmetric, "offset": offset, "scale": scale}


def qnn(scale, zero):
    return [{"bitwidth": 8, "min": -zero * scale, "max": (255 - zero) * scale, "offset": zero, "scale": scale}]


def one(name, scale, offset, symmetric=False, **more):
    return {"name": name, "dtype": "INT", "bw": 8, "is_sym": symmetric, "scale": scale, "offset": offset, **more}


def tensorrt(**scales):
    lines = (f"{name}: {struct.pack('>f', scale).hex()}\r\n" for name, scale in scales.items())
    return "TRT-8601-EntropyCalibration2\r\n" + "".join(lines)


PPQ = {
    "configs": {
        "Conv_0": {"x": ppq(2**62), "c0": ppq(2, "BAKED"), "c1": ppq(7, "PASSIVE", 32), SUMS: ppq(3, "OVERLAPPED")},
        "Relu_1": {SUMS: ppq(77, "FP32"), Y: ppq(3)},
    },
    "values": {
        str(2**62): {"scale": 0.02, "zero_point": -28.0},
        "2": {"scale": [0.01, 0.03], "zero_point": [0.0, 0.0]},
        "3": {"scale": 0.05, "zero_point": -128.0},
    },
}
AIMET_1 = {
    "version": "1.0.0",
    "activation_encodings": [one("x", [0.02], [-100]), one(Y, [0.05], [0], True)],
    "param_encodings": [one("c0", [0.01, 0.03], [-128, -128], True, enc_type="PER_CHANNEL")],
}
WITH_WEIGHTS = {
    "ppq": PPQ,
    "ppl": {"quant_info": {"x": ppl(0.02, -28), "c0": ppl([0.01, 0.03], [0, 0]), Y: ppl(0.05, -128)}, "op_info": {}},
    "aimet 0.6": {
        "version": "0.6.1",
        "activation_encodings": {"x": [old(0.02, -100.0)], Y: [old(0.05, 0)]},
        "param_encodings": {"c0": [old(0.01, -127, "True"), old(0.03, -127, "True")]},
    },
    "aimet 1": AIMET_1,
    "aimet 2": {
        "version": "2.0.0",
        "encodings": [
            {"name": "x", "output_dtype": "uint8", "y_scale": 0.02, "y_zero_point": 100},
            {"name": "c0", "output_dtype": "int8", "y_scale": [0.01, 0.03], "axis": 0},
            {"name": "c1", "output_dtype": "int32", "y_scale": [1, 1], "axis": 0},
            {"name": Y, "output_dtype": "uint8", "y_scale": 0.05},
        ],
    },
    "ours": f"""\ufeff# by hand
inputs: {{x: {{min: -2, max: 3.1}}}}
operators:
  Conv_0: {{weight: {{scale: [0.01, 0.03]}}}}
  Relu_1:
    output: {{codes: [0, 255], scale: 0.05}}  # {Y}
""",
}
ASYMMETRIC = {
    **WITH_WEIGHTS,
    "qnn": {"activation_encodings": {"x": qnn(0.02, 100), Y: qnn(0.05, 0)}, "param_encodings": {}},
    "old onnxruntime": {"x": [-2, 3.1], Y: [0, 12.75], SUMS: [-9, 12.75]},
}
SYMMETRIC = {
    "tensorrt": tensorrt(**{"x": 0.02, Y: 0.05, SUMS: 1, "(Unnamed Layer* 3) [Shuffle]_output": 1}) + "366: 0\n",
    "ppq for tensorrt": {"act_quant_info": {"x": 2.54, Y: 6.35}},
    "onnxruntime's text": f"{Y} 6.35\nx 2.54\n",
}


def reach(name):
    scale, zero = grids()[name]
    return [(code - int(zero)) * float(scale) for code in (np.iinfo(zero.dtype).min, np.iinfo(zero.dtype).max)]


@pytest.mark.parametrize("kind", [*ASYMMETRIC, *SYMMETRIC])
def test_format(kind, quantize, cli):
    quantize((ASYMMETRIC | SYMMETRIC)[kind])
    onnx.checker.check_model("q.onnx", full_check=True)
    assert rounded() == ["x", f"{Y}_float"]
    assert reach("x") + reach(Y) == pytest.approx(
        [-2, 3.1, 0, 12.75] if kind in ASYMMETRIC else [-2.56, 2.54, -6.4, 6.35]
    )
    if kind in WITH_WEIGHTS:
        np.testing.assert_allclose(grids()["c0"], [[0.01, 0.03], [0, 0]])
    assert cli.result("run", "float.onnx", "--quant", "config", "--verify")[0]["macs"]["host"] == 0
    cli("quantize", "float.onnx", "--quant", "q.quant.yaml", "-o", "again.onnx")
    assert Path("again.onnx").read_bytes() == Path("q.onnx").read_bytes()


def test_what_onnxruntime_writes(quantize):
    x = np.load("x.npy")

    class Reader(quantization.CalibrationDataReader):
        frames = iter(x)

        def get_next(self):
            return next(({"x": frame[None]} for frame in self.frames), None)

    calibrator = quantization.create_calibrator(Path("float.onnx"), None, "augmented.onnx")
    calibrator.collect_data(Reader())
    quantization.write_calibration_table(calibrator.compute_data())
    quantize(Path("calibration.json").read_text())
    assert grids()["x"][0] == pytest.approx((x.max() - x.min()) / 255)
    assert "below zero" in quantize(Path("calibration.cache").read_text())
    assert grids()["x"][0] * 127 in (pytest.approx(x.max()), pytest.approx(np.abs(x).max()))


def test_names_are_reported(quantize):
    assert "passed over: 'ghost'" in quantize(tensorrt(**{"x": 1, Y: 1, "ghost": 1}))
    assert f"no scale for these tensors, where tiles must round: '{Y}'" in quantize(tensorrt(x=1), status=2)
    quantize(tensorrt(x=0.5), "--calib", "x.npy")
    assert grids()["x"][0] == 0.5
    assert "x (16-bit)" in quantize(AIMET_1 | {"activation_encodings": [one("x", [1], [0], bw=16), one(Y, [1], [0])]})


def test_editing_bits_changes_the_scale(quantize, cli):
    cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "first.onnx")
    quantize(Path("first.quant.yaml").read_text().replace("bits: 8", "bits: 4"))
    assert grids()["x"][0] == pytest.approx(grids("first.onnx")["x"][0] * 255 / 15)
    assert grids()["c0"][0] == pytest.approx(grids("first.onnx")["c0"][0] * 127 / 7)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "is empty"),
        (json.dumps(PPQ)[:-40], "cut off"),
        (tensorrt(x=1) + f"{Y}: 3c01", "line 3: its scale is"),
        (tensorrt(x=1) + Y, "line 3: it is not"),
        (tensorrt(x=-1), "its scale is -1"),
        (tensorrt(a=1), "is it for this model?"),
        (PPQ | {"values": {}}, "is not in 'values'"),
        ({"x": [3, 1]}, "not a least and a greatest"),
        ({"hello": 1}, "not that of PPQ"),
        (AIMET_1 | {"param_encodings": [one("c0", [1, 1, 1], [0, 0, 0])]}, "3 scales"),
        (AIMET_1 | {"param_encodings": [one("c0", [1, 1], [0])]}, "2 scales but 1 offsets"),
        (AIMET_1 | {"param_encodings": [one("c0", [1], [0], enc_type="PER_BLOCK")]}, "by block"),
        (AIMET_1 | {"param_encodings": [one("c0", [1], [100])]}, "zero point is -100"),
        (AIMET_1 | {"param_encodings": [one("x", [1], [0])]}, "repeated"),
        ("inputs:\n  x: {bit: 4}", "line 2: unknown key 'bit'; did you mean 'bits'?"),
        ("inputs:\n  x: {min: 0}", "both min and max"),
        ("inputs:\n  x: {min: .nan, max: 1}", "must be a number"),
        ("operators:\n  Conv0: float", "did you mean 'Conv_0'?"),
        ("format: 3", "newer format"),
    ],
)
def test_refusal(config, cause, quantize):
    assert cause in quantize(config, status=2)
    assert not Path("q.onnx").exists()
