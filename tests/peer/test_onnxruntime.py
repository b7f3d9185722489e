"""The built program against onnxruntime, on models that onnxruntime's own quantizer writes.

$TILECAST names the program (default build/tilecast). $TILECAST_SEEDS runs more seeds of each case.
"""

import json
import os
import subprocess

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from blocks import ON_TILES, THROUGH_THE_HOST, Net
from onnxruntime import quantization

ort.set_default_logger_severity(3)
SEEDS = int(os.environ.get("TILECAST_SEEDS", "2"))
BLOCKS = ON_TILES + THROUGH_THE_HOST


def tilecast(command, model, frames, *options):
    folder = model.parent / command
    np.save(model.parent / "x.npy", np.concatenate(frames))
    program = os.environ.get("TILECAST", "build/tilecast")
    words = [program, command, model, "--input", model.parent / "x.npy", "-o", folder, *options]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    result = json.loads((folder / "result.json").read_text())
    return result, np.load(folder / next(iter(result["outputs"].values())))


def expected(model, frames):
    """Unoptimized, onnxruntime computes a model exactly as it is written."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(str(model), options)
    return np.concatenate([session.run(None, {"x": frame})[0] for frame in frames])


class Frames(quantization.CalibrationDataReader):
    def __init__(self, frames):
        self.frames = iter(frames)

    def get_next(self):
        return next(({"x": frame} for frame in self.frames), None)


def saved(net, output, folder):
    onnx.save(net.model(output), folder / "float.onnx")
    return folder / "float.onnx", [net.random.normal(size=net.shape).astype(np.float32) for _ in range(2)]


def quantized(net, model, frames, form):
    signed, unsigned = quantization.QuantType.QInt8, quantization.QuantType.QUInt8
    is_qdq = form == quantization.QuantFormat.QDQ
    activations, weights = net.pick((unsigned, signed), (unsigned, unsigned), (signed if is_qdq else unsigned, signed))
    # onnxruntime's quantizer gives a grouped ConvTranspose per-channel scales that onnxruntime then rejects.
    per_channel = net.pick(False, True) and all(node.op_type != "ConvTranspose" for node in net.nodes)
    # It lays the scales of a MatMul's left weights along the summed axis, which no crossbar can hold.
    per_channel &= all(node.op_type != "MatMul" or node.input[0][0] != "c" for node in net.nodes)
    path = model.with_name("int8.onnx")
    # On a CPU without VNNI, onnxruntime's unsigned x signed products saturate unless weights have only 7 bits.
    types = {"activation_type": activations, "weight_type": weights}
    quantization.quantize_static(
        model, path, Frames(frames), form, per_channel=per_channel, reduce_range=not is_qdq, **types
    )
    return path


def random_chip(net):
    keys = {
        "tile.crossbar.rows": net.pick(7, 40, 256),
        "tile.crossbar.cols": net.pick(3, 8, 64),
        "tile.mvm_cycles": net.pick(1, 9),
        "tile.requant": net.pick("float", "fixed"),
        "noc.link_bits": net.pick(20, 64, 512),
        "noc.vcs": net.pick(1, 3),
        "noc.vc_depth": net.pick(2, 5),
        "mapping.slice_align": net.pick("true", "false"),
        "mapping.placement": net.pick("snake", "zigzag"),
    }
    return [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]


def assert_within_a_step(got, wanted, mean_steps):
    """The output's step is taken as 1/255 of its range, which is what the quantizer chose."""
    assert got.shape == wanted.shape
    step = (max(wanted.max(), 0) - min(wanted.min(), 0)) / 255
    assert np.abs(got - wanted).mean() <= mean_steps * step


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("block", BLOCKS)
def test_float_block(block, seed, tmp_path):
    net = Net(seed)
    model, frames = saved(net, block(net, net.conv("x")), tmp_path)
    np.testing.assert_allclose(tilecast("infer", model, frames)[1], expected(model, frames), rtol=1e-4, atol=1e-5)
    result = json.loads(
        subprocess.check_output([os.environ.get("TILECAST", "build/tilecast"), "inspect", model, "--json"])
    )
    assert result["device_macs"] == result["macs"]
    assert any(op["reason"] for op in result["operators"]) == (block in THROUGH_THE_HOST)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("form", quantization.QuantFormat)
@pytest.mark.parametrize("block", BLOCKS)
def test_quantized_block(block, form, seed, tmp_path):
    net = Net([seed, BLOCKS.index(block)])
    # The last Conv has the quantizer round whatever the block ends in.
    model, frames = saved(net, net.conv(block(net, net.conv("x"))), tmp_path)
    model = quantized(net, model, frames, form)
    result, got = tilecast("run", model, frames, "--verify", *random_chip(net))
    # A mean of an even number of codes is often an exact tie, which onnxruntime's float error breaks either way.
    # It also truncates a linear Resize of codes, which tiles round, as ONNX's reference does.
    takes_means = block.__name__.startswith(("average", "linear_resize"))
    assert_within_a_step(got, expected(model, frames), 0.4 if takes_means else 0.1)
    if form == quantization.QuantFormat.QDQ:
        assert result["macs"]["host"] == 0
        assert bool(result["host_operators"]) == (block in THROUGH_THE_HOST), result["host_operators"]


@pytest.mark.parametrize("seed", range(5 * SEEDS))
def test_chain_of_blocks(seed, tmp_path):
    net = Net(seed)
    x = "x"
    for _ in range(3):
        x = net.pick(*BLOCKS)(net, x)
    model, frames = saved(net, net.conv(x), tmp_path)
    model = quantized(net, model, frames, net.pick(*quantization.QuantFormat))
    assert_within_a_step(tilecast("run", model, frames, "--verify", *random_chip(net))[1], expected(model, frames), 0.5)
