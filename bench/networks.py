"""The shapes of networks that published chips ran, as ONNX models whose weights are all one."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Network:
    def __init__(self, *shape: int) -> None:
        self.shape = [1, *shape]
        self.channels = {"input": shape[0]}
        self.nodes: list[onnx.NodeProto] = []
        self.weights: dict[str, onnx.TensorProto] = {}

    def node(self, kind: str, inputs: list[str], channels: int = 0, **attributes: object) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, None, None, None, **attributes))
        self.channels[name] = channels or self.channels[inputs[0]]
        return name

    def ones(self, *shape: int) -> str:
        self.weights[str(shape)] = numpy_helper.from_array(np.ones(shape, np.float32), str(shape))
        return str(shape)

    def conv(self, x: str, channels: int, kernel: int = 1, stride: int = 1) -> str:
        weights = self.ones(channels, self.channels[x], kernel, kernel)
        return self.node("Conv", [x, weights], channels, pads=[kernel // 2] * 4, strides=[stride] * 2)

    def relu(self, x: str) -> str:
        return self.node("Relu", [x])

    def dense(self, x: str, channels: int) -> str:
        return self.node("MatMul", [x, self.ones(self.channels[x], channels)], channels)

    def block(self, x: str, width: int, stride: int, is_bottleneck: bool) -> str:
        if is_bottleneck:
            y = self.conv(self.relu(self.conv(self.relu(self.conv(x, width)), width, 3, stride)), 4 * width)
        else:
            y = self.conv(self.relu(self.conv(x, width, 3, stride)), width, 3)
        if self.channels[y] != self.channels[x]:
            x = self.conv(x, self.channels[y], 1, stride)
        return self.relu(self.node("Add", [y, x]))

    def save(self, path: Path) -> Path:
        start = helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, self.shape)
        end = helper.make_tensor_value_info(self.nodes[-1].name, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, path.stem, [start], [end], list(self.weights.values()))
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
        return path


def product(rows: int, columns: int) -> Network:
    network = Network(rows)
    network.dense("input", columns)
    return network


def jia_five_layers() -> Network:
    network, x = Network(256, 56, 56), "input"
    for channels, kernel in (64, 1), (64, 3), (256, 1), (64, 1), (64, 3):
        x = network.relu(network.conv(x, channels, kernel))
    return network


def resnet(layers: int, side: int = 224) -> Network:
    """He et al. (CVPR 2016): 18, 34 or 50 layers for ImageNet, or 32 for CIFAR-10."""
    network = Network(3, side, side)
    if layers == 32:
        x, width, classes = network.relu(network.conv("input", 16, 3)), 16, 10
    else:
        x, width, classes = network.relu(network.conv("input", 64, 7, 2)), 64, 1000
        x = network.node("MaxPool", [x], kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    for group, blocks in enumerate({18: [2] * 4, 32: [5] * 3}.get(layers, [3, 4, 6, 3])):
        for block in range(blocks):
            x = network.block(x, width << group, 2 if group > 0 and block == 0 else 1, layers == 50)
    network.dense(network.node("Flatten", [network.node("GlobalAveragePool", [x])]), classes)
    return network
