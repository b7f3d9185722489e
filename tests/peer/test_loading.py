"""Models that are rewritten or cut as they load, against onnxruntime."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort
import pytest
from blocks import ON_TILES, THROUGH_THE_HOST, Net
from onnx import numpy_helper
from safetensors.numpy import save_file

HEAD = '<ir_version: 10, opset_import: ["": 19, "local": 1, "com.microsoft": 1]> g (float[2, 4] x) => (float[?, ?] y)'
BODIES = {
    "function": """{ t = local.Twice(x) y = local.Twice(t) }
        <domain: "local", opset_import: ["": 19]> Twice (a) => (b) { b = Add(a, a) }""",
    "if": """<int64 eight = {8}> { n = Size(x) c = Equal(n, eight) y = If(c) <
        then_branch = a () => (float[2, 4] p) { p = Relu(x) },
        else_branch = b () => (float[2, 4] q) { q = Neg(x) }> }""",
    "loop": """<int64 n = {3}, bool go = {1}> { y = Loop(n, go, x) <
        body = b (int64 i, bool c, float[2, 4] v) => (bool d, float[2, 4] w) { d = Identity(c) w = Add(v, x) }> }""",
    "nonzero": """<int64[4] m = {1, 0, 1, 1}, int64[1] z = {0}>
        { n = NonZero(m) i = Squeeze(n, z) y = Gather<axis = 1>(x, i) }""",
    "einsum": '<float[2, 4] w = {1, 2, 3, 4, 5, 6, 7, 8}> { y = Einsum<equation = "bi,oi->bo">(x, w) }',
    "bias_gelu": "<float[4] b = {1, 2, 3, 4}> { y = com.microsoft.BiasGelu(x, b) }",
    "quick_gelu": "{ y = com.microsoft.QuickGelu(x) }",
    "fused_matmul": "{ y = com.microsoft.FusedMatMul<transB = 1, alpha = 0.5>(x, x) }",
    "bfloat16": "{ b = Cast<to = 16>(x) y = Cast<to = 1>(b) }",
}


def saved(model, shape):
    x = np.random.default_rng(1).integers(-16, 16, shape).astype(np.float32) / 8
    onnx.save(model, "model.onnx")
    np.save("x.npy", x)
    return x


def wanted(path, x):
    return ort.InferenceSession(path).run(None, {"x": x})[0]


@pytest.mark.parametrize("name", BODIES)
def test_rewritten(name, cli):
    x = saved(onnx.parser.parse_model(HEAD + BODIES[name]), (2, 4))
    _, got = cli.result("infer", "model.onnx", "--input", "x.npy")
    np.testing.assert_allclose(got, wanted("model.onnx", x), rtol=1e-4, atol=1e-5)


def test_file_that_onnxruntime_optimized(cli):
    net = Net(1, shape=[1, 4, 5, 5])
    y = net.op("Flatten", net.op("LeakyRelu", net.conv("x", 2)))
    y = net.op("Relu", net.op("Gemm", y, net.weights(50, 3), net.weights(3)))
    x = saved(net.model(y), net.shape)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "fused.onnx"
    ort.InferenceSession("model.onnx", options)
    assert b"FusedConv" in Path("fused.onnx").read_bytes()
    _, got = cli.result("infer", "fused.onnx", "--input", "x.npy")
    np.testing.assert_allclose(got, wanted("model.onnx", x), rtol=1e-4, atol=1e-5)


def test_two_cuts_make_the_whole(cli):
    net = Net(1)
    middle = net.op("Relu", net.conv("x"))
    x = saved(net.model(net.same(middle)), net.shape)
    np.save("middle.npy", cli.result("infer", "model.onnx", "--to", middle, "--input", "x.npy")[1])
    _, got = cli.result("infer", "model.onnx", "--from", middle, "--input", "middle.npy")
    np.testing.assert_allclose(got, wanted("model.onnx", x), rtol=1e-4, atol=1e-5)


def test_dimension_by_name(cli):
    onnx.save(onnx.parser.parse_model(HEAD.replace("[2, 4]", "[1, width]") + "{ y = Relu(x) }"), "model.onnx")
    assert cli.result("infer", "model.onnx", "--dim", "width=7")[1].shape == (1, 7)
    assert "width" in cli("infer", "model.onnx", "--dim", "widht=7", status=2)


def test_volumes_run_on_tiles(cli):
    net = Net(1, shape=[1, 3, 4, 5, 6])
    y = net.op("MaxPool", net.conv("x", 4, (3, 2, 3), pads=[1, 0, 1, 1, 1, 0]), kernel_shape=[2] * 3, strides=[2, 1, 2])
    x = saved(net.model(y), net.shape)
    result, got = cli.result("run", "model.onnx", "--input", "x.npy", "--calib", "x.npy", "--verify")
    assert result["host_operators"] == []
    y = wanted("model.onnx", x)
    np.testing.assert_allclose(got, y, atol=0.03 * np.abs(y).max())


@pytest.mark.parametrize("block", ON_TILES + THROUGH_THE_HOST)
def test_timed_as_it_is_calibrated(block, cli):
    net = Net(3)
    saved(net.model(net.conv(block(net, net.conv("x")))), net.shape)
    timed, run = (cli.result("run", "model.onnx", *how)[0] for how in (["--timing-only"], ["--calib", "x.npy"]))
    for field in ("latency_cycles", "tiles_used", "host_operators"):
        assert timed[field] == run[field]
    assert run["tops"] <= run["peak"]["tops"]


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("coordinates", ["asymmetric", "half_pixel", "align_corners"])
def test_resize_on_tiles_rounds_to_a_nearest_code(mode, coordinates, cli):
    net = Net(1, shape=[1, 3, 5, 6])
    grid = net.constant(1 / 8), net.constant(0, np.int8)

    def rounded(x):
        return net.op("DequantizeLinear", net.op("QuantizeLinear", x, *grid), *grid)

    scales = net.constant([1, 1, 2, 1.5])
    y = net.op("Resize", rounded("x"), "", scales, mode=mode, coordinate_transformation_mode=coordinates)
    onnx.save(net.model(y), "unrounded.onnx")
    x = saved(net.model(rounded(y)), net.shape)
    result, got = cli.result("run", "model.onnx", "--input", "x.npy", "--verify")
    assert (result["host_operators"], result["tiles_used"]) == ([], 1)
    np.testing.assert_allclose(got, wanted("unrounded.onnx", x), atol=0.505 / 8)


def test_inspect_blames_the_operator_whose_shape_it_guessed(cli):
    body = "<float[3, 2] w = {1, 2, 3, 4, 5, 6}> { t = local.Mystery(x) y = MatMul(t, w) }"
    onnx.save(onnx.parser.parse_model(HEAD + body), "model.onnx")
    assert "Mystery" in cli("inspect", "model.onnx", status=2)


def test_weights_in_shards(cli):
    net = Net(1)
    model = net.model(net.same(net.conv("x")))
    x = saved(model, net.shape)
    halves = {tensor.name: numpy_helper.to_array(tensor) / 2 for tensor in model.graph.initializer}
    files = {name: f"model-0000{1 + index % 2}-of-00002.safetensors" for index, name in enumerate(halves)}
    for file in set(files.values()):
        save_file({name: array for name, array in halves.items() if files[name] == file}, file)
    Path("model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    _, got = cli.result("infer", "model.onnx", "--weights", "model.safetensors.index.json", "--input", "x.npy")
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(halves[tensor.name], tensor.name))
    np.testing.assert_allclose(got, wanted(model.SerializeToString(), x), rtol=1e-4, atol=1e-5)
