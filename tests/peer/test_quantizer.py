"""Our quantizer: onnxruntime must run what it writes, to the same values, and must not quantize better."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from blocks import ON_TILES, Net
from onnx import numpy_helper
from onnxruntime import quantization
from PIL import Image
from test_onnxruntime import BLOCKS, SEEDS, Frames, assert_within_a_step, expected, random_chip

FOUND = Path(__file__).parents[3] / "shared/models/found"


def save(net, output, count=4):
    onnx.save(net.model(output), "float.onnx")
    frames = [net.random.normal(size=net.shape).astype(np.float32) for _ in range(count)]
    np.save("x.npy", np.concatenate(frames))
    return frames


def decibels(got, wanted):
    return 10 * np.log10(np.square(wanted, dtype=float).sum() / max(np.square(got - wanted, dtype=float).sum(), 1e-30))


def grids(path="q.onnx"):
    """For each tensor that is rounded, and each weight: its scale and zero point."""
    graph = onnx.load(path).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    names = [name.removesuffix("_scale") for name in constants if name.endswith("_scale")]
    return {name: (constants[f"{name}_scale"], constants[f"{name}_zero_point"]) for name in names}


def rounded(path="q.onnx"):
    return [node.input[0] for node in onnx.load(path).graph.node if node.op_type == "QuantizeLinear"]


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("block", BLOCKS)
def test_block(block, seed, cli):
    net = Net([seed, BLOCKS.index(block)])
    frames = save(net, net.conv(block(net, net.conv("x"))))
    narrow = ["--weight-bits", net.pick(2, 3, 4, 7), "--activation-bits", net.pick(3, 4, 6)] if seed % 2 else []
    options = [*narrow, *net.pick([], ["--symmetric"], ["--per-tensor"], ["--method", "mse"])] if narrow else []
    cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx", *options)
    onnx.checker.check_model("q.onnx", full_check=True)
    words = ["--calib", "x.npy", "--input", "x.npy", "--verify", *options, *random_chip(net)]
    result, got = cli.result("run", "float.onnx", *words)
    assert result["macs"]["host"] == 0
    assert block not in ON_TILES or not result["host_operators"]
    assert_within_a_step(got, expected("q.onnx", frames), 2 if narrow else 0.2)

    cli("quantize", "float.onnx", "--quant", "q.quant.yaml", "-o", "again.onnx")
    assert Path("again.onnx").read_bytes() == Path("q.onnx").read_bytes()
    if not narrow:
        per_channel = all(node.op_type != "ConvTranspose" for node in net.nodes)
        quantization.quantize_static("float.onnx", "peer.onnx", Frames(frames), per_channel=per_channel)
        exact = expected("float.onnx", frames)
        assert decibels(got, exact) >= decibels(expected("peer.onnx", frames), exact) - 1


def residual(net):
    first = net.op("Relu", net.same("x"))
    return first, net.op("MaxPool", net.op("Relu", net.op("Add", net.same(first), first)), kernel_shape=[2, 2])


def test_rounds_only_between_layers_and_once_for_two_readers(cli):
    net = Net(0)
    first, last = residual(net)
    save(net, last)
    printed = cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx", "--weight-bits", "Conv_2=3")
    assert rounded() == ["x", first, f"{last}_float"]
    assert printed.index("Conv_2") < printed.index("Conv_0")


def test_scales_by_hand(cli):
    net = Net(0, shape=[1, 2, 1, 1])
    onnx.save(net.model(net.op("Conv", "x", net.constant([[[[1.27]], [[0]]], [[[0]], [[-2.54]]]]))), "float.onnx")
    np.save("x.npy", np.float32([[-1, 0], [4.1, 1]]).reshape(2, 2, 1, 1))
    for options, x, weights in [
        ([], (0.02, -78), [0.01, 0.02]),
        (["--symmetric", "--per-tensor"], (4.1 / 127, 0), 0.02),
        (["--power-of-two"], (1 / 32, -96), [1 / 64, 1 / 32]),
        (["--activation-bits", 2, "--weight-bits", 4], (1.7, -1), [1.27 / 7, 2.54 / 7]),
    ]:
        cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx", *options)
        np.testing.assert_allclose(grids()["x"], x, rtol=1e-6)
        np.testing.assert_allclose(grids()["c0"][0], weights, rtol=1e-6)


def test_methods_clip_outliers(cli):
    net = Net(0, shape=[1, 1, 100, 100])
    onnx.save(net.model(net.conv("x")), "float.onnx")
    x = net.random.normal(size=(20, 1, 100, 100)).astype(np.float32)
    x[0, 0, 0, 0] = 12
    np.save("x.npy", x)

    def scale(*options):
        cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx", "--symmetric", *options)
        return float(grids()["x"][0])

    assert scale() == pytest.approx(12 / 127)
    assert scale("--percentile", 99.9) * 127 == pytest.approx(np.abs(np.percentile(x, [0.1, 99.9])).max(), abs=0.01)
    # Max (1960): the best uniform step for 16 levels of a unit Gaussian is 0.335.
    assert scale("--method", "mse", "--activation-bits", 4) == pytest.approx(0.335, abs=0.02)
    assert 2.5 < scale("--method", "entropy") * 127 < 6


@pytest.mark.parametrize("is_fixed", [False, True])
def test_softmax_runs_on_a_tile(is_fixed, cli):
    net = Net(0, shape=[2, 30, 3, 3])
    frames = save(net, net.op("Softmax", net.op("Mul", net.conv("x"), net.constant(3)), axis=1))
    fixed = "{format: 1, operators: {Softmax_2: {output: {codes: [-128, 127], scale: 0.00390625, zero_point: -128}}}}"
    Path("fixed.yaml").write_text(fixed)
    options = ["--quant", "fixed.yaml"] if is_fixed else ["--activation-bits", 5]
    cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx", *options)
    scale = 1 / 256 if is_fixed else expected("float.onnx", frames).max() / 255
    assert grids()["Softmax_2:0"] == (pytest.approx(scale, rel=1e-4), -128)
    result, got = cli.result("run", "q.onnx", "--input", "x.npy", "--verify", "--set", "tile.crossbar.cols=7")
    assert not result["host_operators"]
    assert result["layers"][-1]["tiles"] == 1
    np.testing.assert_array_equal(got, expected("q.onnx", frames))


def test_float_layer_runs_on_the_host(cli):
    net = Net(0)
    frames = save(net, residual(net)[1])
    cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx", "--float", "Conv_0")
    result, got = cli.result("run", "float.onnx", "--quant", "q.quant.yaml", "--input", "x.npy", "--verify")
    assert [node["name"] for node in result["host_operators"]] == ["Conv_0", "Relu_1"]
    assert_within_a_step(got, expected("q.onnx", frames), 0.1)


def test_narrow_bits_cost_less_with_or_without_scales(cli):
    net = Net(0, shape=[1, 64, 8, 8])
    save(net, net.conv(net.conv("x", 512), 64))

    def figures(*options):
        timed, _ = cli.result("run", "float.onnx", "--timing-only", *options)
        real, _ = cli.result("run", "float.onnx", "--calib", "x.npy", *options)
        names = ("tiles_used", "interval_cycles", "flit_hops", "energy_uj")
        assert [timed[name] for name in names] == [real[name] for name in names]
        return real

    full, weights, inputs = figures(), figures("--weight-bits", 4), figures("--activation-bits", 4)
    assert weights["layers"][0]["tiles"] == full["layers"][0]["tiles"] / 2
    for narrow in weights, inputs:
        assert narrow["energy_by_part_uj"]["adcs"] == pytest.approx(full["energy_by_part_uj"]["adcs"] / 2)
    assert inputs["crossbar_bound_cycles"] == full["crossbar_bound_cycles"] / 2
    assert inputs["flit_hops"] < full["flit_hops"]


def test_folder_of_images(cli):
    net = Net(0, shape=[1, 3, 6, 5])
    onnx.save(net.model(net.same("x")), "float.onnx")
    images = net.random.integers(0, 200, (3, 6, 5, 3), np.uint8)
    for image, name in zip(images, ["a.png", "b/c.PNG", "d.png"], strict=True):
        Path("photos", name).parent.mkdir(exist_ok=True)
        Image.fromarray(image).save(Path("photos", name), "PNG")
    Path("photos/notes.txt").write_text("no image")
    np.save("x.npy", (np.float32(images.transpose(0, 3, 1, 2)) / 255 - 0.5) / 0.25)
    got = cli.result("run", "float.onnx", "--calib", "photos", "--input", "photos", "--mean", 0.5, "--std", 0.25)[1]
    np.testing.assert_array_equal(got, cli.result("run", "float.onnx", "--calib", "x.npy", "--input", "x.npy")[1])


def test_refusals_leave_no_file(cli):
    net = Net(0)
    save(net, net.same("x"))
    cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx")
    for name, value in ("nan.npy", np.nan), ("inf.npy", np.inf):
        x = np.load("x.npy")
        x[-1, 0, 0, 0] = value
        np.save(name, x)
    for words, cause in [
        (["float.onnx", "--calib", "nan.npy"], "nan.npy: frame 3 holds a NaN"),
        (["float.onnx", "--calib", "inf.npy"], "frame 3 makes tensor 'x' NaN or infinite"),
        (["float.onnx"], "give --calib"),
        (["q.onnx", "--calib", "x.npy"], "quantized already"),
        (["float.onnx", "--calib", "x.npy", "--weight-bits", 9], "from 2 to 8"),
        (["float.onnx", "--calib", "x.npy", "--weight-bits", "Conv_9=4"], "did you mean 'Conv_0'"),
        (["float.onnx", "--calib", "x.npy", "--float", "Cnov"], "did you mean 'Conv'"),
    ]:
        assert cause in cli("quantize", *words, "-o", "new/bad.onnx", status=2)
        assert not Path("new").exists()
    assert "is an input" in cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "float.onnx", status=2)


def test_old_opset_keeps_its_meaning(cli):
    net = Net(0, opset=9, shape=[1, 4, 3, 3])
    x = net.op("Upsample", net.op("Clip", net.same("x"), min=0.0, max=1.0), net.constant([1, 1, 2, 2]))
    x = net.op("Pad", net.op("Slice", x, starts=[1], ends=[4], axes=[1]), pads=[0, 0, 1, 0] * 2, value=0.5)
    x = net.op("Squeeze", net.op("Unsqueeze", net.op("Dropout", x, ratio=0.1), axes=[0]), axes=[0])
    frames = save(net, net.op("Softmax", net.op("ReduceSum", x, axes=[3]), axis=1))
    cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx")
    onnx.checker.check_model("q.onnx", full_check=True)
    assert decibels(expected("q.onnx", frames), expected("float.onnx", frames)) > 25


@pytest.mark.parametrize("scale", [0.6, 1.7])
def test_old_resize_picks_the_same_pixels(scale, cli):
    net = Net(0, opset=10, shape=[1, 2, 7, 9])
    frames = save(net, net.op("Resize", net.same("x"), net.constant([1, 1, scale, scale]), mode="nearest"))
    cli("quantize", "float.onnx", "--calib", "x.npy", "-o", "q.onnx")
    assert decibels(expected("q.onnx", frames), expected("float.onnx", frames)) > 25


@pytest.mark.skipif(not FOUND.exists(), reason="../shared is missing")
@pytest.mark.parametrize(
    "name",
    ["mnist_cntk_opset8", "kws_micro_tf2onnx_float", "resnet8_cifar10_tf2onnx_nhwc", "vww_mobilenet_tf2onnx_fp16"],
)
def test_found_model(name, cli):
    model = FOUND / f"{name}.onnx"
    graph = onnx.load(model).graph
    port = next(port for port in graph.input if all(port.name != tensor.name for tensor in graph.initializer))
    np.save("x.npy", np.random.default_rng(0).random([4, *(d.dim_value for d in port.type.tensor_type.shape.dim[1:])]))
    cli("quantize", model, "--calib", "x.npy", "-o", "q.onnx")
    onnx.checker.check_model("q.onnx", full_check=True)
    result, got = cli.result("run", "q.onnx", "--input", "x.npy", "--verify")
    assert result["macs"]["host"] == 0
    assert decibels(got, cli.result("infer", model, "--input", "x.npy")[1]) > 10
