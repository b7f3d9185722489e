"""QONNX, scikit-learn's operators and 4-bit weights: against onnxruntime, or by hand where that has no kernel."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort
import pytest
from onnx import numpy_helper

DOMAINS = '"": 21, "ai.onnx.ml": 3, "com.microsoft": 1, "qonnx.custom_op.general": 1'
RANDOM = np.random.default_rng(1)


def outputs(cli, x, text, command="infer", **constants):
    head = f"<ir_version: 10, opset_import: [{DOMAINS}]> g (float{list(x.shape)} x) => "
    model = onnx.parser.parse_model(head + text)
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    onnx.save(model, "model.onnx")
    np.save("x.npy", x)
    result = cli.result(command, "model.onnx", "--input", "x.npy")[0]
    return result, [np.load(Path("out", path)) for path in result["outputs"].values()]


def assert_as_onnxruntime(cli, x, text, **constants):
    got = outputs(cli, x, text, **constants)[1]
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    for ours, theirs in zip(got, ort.InferenceSession("model.onnx", options).run(None, {"x": x}), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("attributes", "bits", "steps"),
    [
        ("signed = 1, narrow = 0", 3, [-4, -2, 0, 2, 3]),
        ("signed = 1, narrow = 1", 3, [-3, -2, 0, 2, 3]),
        ("signed = 0, narrow = 0", 2, [0, 0, 0, 2, 3]),
        ('signed = 1, narrow = 0, rounding_mode = "FLOOR"', 3, [-4, -2, 0, 1, 3]),
        ("signed = 1, narrow = 0", 1, [-1, -1, 1, 1, 1]),
        ("signed = 1, narrow = 0", 12, [-18, -2, 0, 2, 18]),
    ],
)
def test_quant(attributes, bits, steps, cli):
    text = f"""(float[1, 5] y) <float s = {{0.5}}, float z = {{0}}, float b = {{{bits}}}>
        {{ y = qonnx.custom_op.general.Quant<{attributes}>(x, s, z, b) }}"""
    assert outputs(cli, np.float32([[-9, -0.75, 0.25, 0.75, 9]]), text)[1][0].tolist() == [[n / 2 for n in steps]]


def test_quant_around_a_product_runs_on_tiles(cli):
    quant = "qonnx.custom_op.general.Quant<signed = 1, narrow = 0>"
    text = f"""(float[1, 2] y) <float s = {{1}}, float z = {{0}}, float b = {{4}}, float[2, 2] w = {{1.2, -9, 2, 0.4}}>
        {{ a = {quant}(x, s, z, b) v = {quant}(w, s, z, b) p = MatMul(a, v) y = {quant}(p, s, z, b) }}"""
    result, (y,) = outputs(cli, np.float32([[0.9, 2.2]]), text, "run")
    # (1, 2) times ((1, -8), (2, 0)).
    assert (y.tolist(), result["macs"]) == ([[5, -8]], {"device": 4, "host": 0})


@pytest.mark.parametrize("norm", ["L1", "L2", "MAX"])
def test_linear_classifier(norm, cli):
    text = f"""(int64[5] label, float[5, 3] y) {{
        s = ai.onnx.ml.Scaler<offset = [1.0, 0.0], scale = [2.0, 0.5]>(x)
        label, p = ai.onnx.ml.LinearClassifier<classlabels_ints = [7, 8, 9], post_transform = "LOGISTIC",
            coefficients = [1.0, 0.0, -1.0, 2.0, 0.5, -3.0], intercepts = [0.5, -2.0, 0.0]>(s)
        y = ai.onnx.ml.Normalizer<norm = "{norm}">(p) }}"""
    assert_as_onnxruntime(cli, RANDOM.normal(size=(5, 2)).astype(np.float32), text)


def test_tail_of_a_network(cli):
    text = """(int64[1, 4] label) <int64[3] classes = {5, 3, 9}>
        { i = ArgMax<axis = 1>(x) label = ai.onnx.ml.ArrayFeatureExtractor(classes, i) }"""
    assert_as_onnxruntime(cli, RANDOM.normal(size=(4, 3)).astype(np.float32), text)


@pytest.mark.parametrize(("dtype", "low"), [(ml_dtypes.int4, -8), (ml_dtypes.uint4, 0)])
def test_4_bit_weights(dtype, low, cli):
    text = "(float[1, 3] y) <float s = {0.25}> { v = DequantizeLinear(w, s) y = MatMul(x, v) }"
    weights = np.arange(low + 1, low + 16).reshape(5, 3).astype(dtype)
    assert_as_onnxruntime(cli, RANDOM.normal(size=(1, 5)).astype(np.float32), text, w=weights)


def test_matmul_of_packed_weights(cli):
    text = "(float[1, 3] y) { y = com.microsoft.MatMulNBits<K = 32, N = 3, bits = 4, block_size = 16>(x, w, s) }"
    weights, scales = RANDOM.integers(256, size=(3, 2, 8), dtype=np.uint8), RANDOM.random((3, 2), np.float32)
    assert_as_onnxruntime(cli, RANDOM.normal(size=(1, 32)).astype(np.float32), text, w=weights, s=scales)
