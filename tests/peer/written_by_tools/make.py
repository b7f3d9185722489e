"""Has PPQ and AIMET quantize small models of ours, and keeps what they write and what their own simulations give.

    PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python python make.py [FOLDER [SEEDS]]

It needs torch, ppq==0.6.6 and aimet-onnx==2.42.0.

Each case is a .npz of `model`, `config`, `x` and `y`. With SEEDS, it makes every platform's case for that many seeds.
"""

import sys
import tempfile
import types
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

sys.path.insert(0, str(Path(__file__).parents[1]))
from blocks import Net

FRAMES = 4


def gated(net):
    """SiLU, a Concat, a residual Add and a Sigmoid at the end."""
    x = net.conv("x", 4, (3, 3), pads=[1] * 4)
    x = net.op("Mul", x, net.op("Sigmoid", x))
    y = net.op("Relu", net.op("Add", net.conv(x), net.conv(x)))
    return net.op("Sigmoid", net.conv(net.op("Concat", y, net.conv(x, 2), axis=1), 3))


def dense(net):
    """A pool, then a square Gemm and a square MatMul."""
    x = net.op("MaxPool", net.op("Relu", net.conv("x", 6)), kernel_shape=[4, 4])
    x = net.op("Relu", net.op("Gemm", net.op("Flatten", x), net.weights(6, 6, fan_in=6), net.weights(6), transB=1))
    return net.op("MatMul", x, net.weights(6, 6, fan_in=6))


def scaled(net):
    """Constants that are no weights, and square weights behind a Transpose."""
    x = net.op("Add", net.op("Mul", net.conv("x", 5), net.weights(5, 1, 1)), net.weights(1, 5, 1, 1))
    x = net.op("Flatten", net.op("GlobalAveragePool", net.op("LeakyRelu", x)))
    return net.op("MatMul", x, net.op("Transpose", net.weights(5, 5, fan_in=5), perm=[1, 0]))


def by_ppq(model, frames, platform, form, folder):
    # PPQ 0.6.6 is older than the onnx that it runs with here.
    codes = (1, 2, 3, 4, 5, 6, 7, 9, 10, 11)
    onnx.mapping = sys.modules["onnx.mapping"] = types.ModuleType("mapping")
    onnx.mapping.TENSOR_TYPE_TO_NP_TYPE = {code: helper.tensor_dtype_to_np_dtype(code) for code in codes}
    import ppq
    import torch
    from ppq import api

    shapes = {tensor.name: tensor.dims[2:] for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Conv":
            node.attribute.append(helper.make_attribute("kernel_shape", shapes[node.input[1]]))
    onnx.save(model, folder / "float.onnx")
    frames = [torch.from_numpy(frame) for frame in frames]
    target = ppq.TargetPlatform[platform]
    graph = api.quantize_onnx_model(
        str(folder / "float.onnx"), frames, 8, list(frames[0].shape), target, collate_fn=lambda x: x, device="cpu"
    )
    executor = ppq.TorchExecutor(graph, device="cpu")
    outputs = [executor.forward(frame)[0].numpy() for frame in frames[:FRAMES]]
    api.export_ppq_graph(graph, ppq.TargetPlatform.ONNX, str(folder / "model.onnx"), str(folder / "config"))
    if form == "own":
        ppq.lib.Exporter(target).export_quantization_config(str(folder / "config"), graph)
    return outputs


def by_aimet(model, frames, bits, version, folder):
    import aimet_onnx

    onnx.save(model, folder / "model.onnx")
    sim = aimet_onnx.QuantizationSimModel(model, param_type=getattr(aimet_onnx, bits), config_file="htp_v73")
    sim.compute_encodings([{"x": frame} for frame in frames])
    outputs = [sim.session.run(None, {"x": frame})[0] for frame in frames[:FRAMES]]
    if version == "qdq":
        onnx.save(sim.to_onnx_qdq(), folder / "model.onnx")
        (folder / "config").write_text("")
    else:
        sim.export(str(folder), "sim", export_model=False, encoding_version=version)
        (folder / "sim.encodings").rename(folder / "config")
    return outputs


KEPT = [
    (by_ppq, gated, "TRT_INT8", "general"),
    (by_ppq, dense, "TRT_INT8", "general"),
    (by_ppq, gated, "PPL_CUDA_INT8", "general"),
    (by_ppq, dense, "NCNN_INT8", "general"),
    (by_ppq, gated, "NCNN_INT8", "general"),
    (by_ppq, scaled, "SNPE_INT8", "general"),
    (by_ppq, dense, "SNPE_INT8", "own"),
    (by_ppq, dense, "PPL_CUDA_INT8", "own"),
    (by_aimet, gated, "int8", "0.6.1"),
    (by_aimet, scaled, "int8", "1.0.0"),
    (by_aimet, scaled, "int4", "2.0.0"),
    (by_aimet, dense, "int4", "qdq"),
]
PLATFORMS = ["TRT_INT8", "PPL_CUDA_INT8", "NCNN_INT8", "SNPE_INT8", "OPENVINO_INT8", "RKNN_INT8", "FPGA_INT8"]
ALL = [
    case
    for build in (gated, dense, scaled)
    for case in (
        *((by_ppq, build, platform, "general") for platform in PLATFORMS),
        *((by_ppq, build, platform, "own") for platform in ("PPL_CUDA_INT8", "SNPE_INT8")),
        *((by_aimet, build, bits, form) for bits in ("int8", "int4") for form in ("0.6.1", "1.0.0", "2.0.0", "qdq")),
    )
]


def main(place=Path(__file__).parent, seeds=None):
    for seed in range(int(seeds or 1)):
        for tool, build, kind, form in ALL if seeds else KEPT:
            net = Net(seed, opset=13, shape=[1, 3, 4, 4])
            model = net.model(build(net))
            frames = [net.random.normal(size=net.shape).astype(np.float32) for _ in range(8)]
            with tempfile.TemporaryDirectory() as scratch:
                outputs = tool(model, frames, kind, form, Path(scratch))
                files = {key: np.fromfile(Path(scratch, name), np.uint8) for key, name in FILES.items()}
            name = "-".join([tool.__name__[3:], build.__name__, kind.lower(), form, *([str(seed)] if seeds else [])])
            arrays = {"x": np.concatenate(frames[:FRAMES]), "y": np.concatenate(outputs)}
            np.savez_compressed(Path(place, f"{name}.npz"), **files, **arrays)


FILES = {"model": "model.onnx", "config": "config"}

if __name__ == "__main__":
    main(*sys.argv[1:])
