"""Small float models, built from blocks with seeded shapes and weights. A block maps one NCHW tensor to another."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Net:
    def __init__(self, seed, opset=19, shape=None):
        self.random = np.random.default_rng(seed)
        self.opset, self.nodes, self.constants = opset, [], []
        self.shape = shape or [self.pick(1, 1, 2), self.pick(4, 6, 12, 20), self.pick(5, 8, 9), self.pick(6, 7, 10)]

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, value, dtype=np.float32):
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def ints(self, *values):
        return self.constant(values, np.int64)

    def weights(self, *shape, fan_in=1):
        return self.constant(self.random.normal(size=shape) / np.sqrt(fan_in))

    def op(self, kind, *inputs, outputs=1, **attributes):
        name = f"{kind}_{len(self.nodes)}"
        made = [f"{name}:{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(kind, inputs, made, name, **attributes))
        return made if outputs > 1 else made[0]

    def model(self, *outputs):
        graph = helper.make_graph(
            self.nodes,
            "net",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)
        return onnx.shape_inference.infer_shapes(model, data_prop=True)

    def shape_of(self, x):
        if x == "x":
            return self.shape
        return [dim.dim_value for dim in self.model(x).graph.output[0].type.tensor_type.shape.dim]

    def conv(self, x, outputs=None, kernel=(1, 1), group=1, **attributes):
        inputs = self.shape_of(x)[1] // group
        outputs = outputs or inputs * group
        weights = self.weights(outputs, inputs, *kernel, fan_in=inputs * np.prod(kernel))
        return self.op("Conv", x, weights, self.weights(outputs, fan_in=9), group=group, **attributes)

    def same(self, x):
        return self.conv(x, kernel=(3, 3), pads=[1] * 4)


def uneven_conv(net, x):
    kernel = [net.pick(1, 2, 3), net.pick(1, 3, 5)]
    dilations = [net.pick(1, 2), 1]
    pads = [net.pick(2, 3), net.pick(2, 3), net.pick(2, 4), 2]
    return net.conv(x, net.pick(4, 10, 36), kernel, pads=pads, dilations=dilations, strides=[net.pick(1, 2), 2])


def automatic_padding(net, x):
    return net.conv(x, 8, (net.pick(2, 3), 4), auto_pad=net.pick("SAME_UPPER", "SAME_LOWER"), strides=[2, 1])


def kernel_larger_than_map(net, x):
    _, _, height, width = net.shape_of(x)
    return net.conv(x, 6, (height + 2, width + 1), pads=[2, 1, 2, 2])


def grouped(net, x):
    return net.conv(net.conv(x, 12), net.pick(12, 24), (3, 3), net.pick(2, 3, 4), pads=[1] * 4)


def depthwise(net, x):
    channels = net.shape_of(x)[1]
    return net.conv(x, channels * net.pick(1, 2), (3, 3), channels, pads=[1] * 4, strides=[net.pick(1, 2)] * 2)


def transposed(net, x):
    x, group = net.conv(x, 4), net.pick(1, 2)
    weights = net.weights(4, 6 // group, 3, net.pick(2, 4), fan_in=8)
    shaping = net.pick(
        {"pads": [1, 0, 0, 1], "output_padding": [1, 0]}, {"auto_pad": "SAME_UPPER"}, {"dilations": [2, 1]}
    )
    return net.op("ConvTranspose", x, weights, net.weights(6), strides=[2, 2], group=group, **shaping)


def one_dimensional(net, x):
    batch, channels, height, width = net.shape_of(x)
    line = net.op("Reshape", x, net.ints(0, channels, -1))
    line = net.conv(line, 6, (5,), pads=[4, 4], dilations=[2])
    line = net.op("MaxPool", line, kernel_shape=[3], pads=[1, 1])
    return net.op("Reshape", line, net.ints(batch, 6, height, width))


def max_pool(net, x):
    return net.op("MaxPool", x, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 1, 1, 0], ceil_mode=net.pick(0, 1))


def average_pool(net, x):
    return net.op(
        "AveragePool",
        x,
        kernel_shape=[3, 3],
        strides=[net.pick(1, 2), 2],
        pads=[1] * 4,
        count_include_pad=net.pick(0, 1),
    )


def average_pool_ceil(net, x):
    return net.op("AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1)


def batch_norm(net, x):
    channels = net.shape_of(x)[1]
    variance = net.constant(net.random.uniform(0.5, 2, channels))
    return net.op("BatchNormalization", x, *(net.weights(channels) for _ in range(3)), variance)


def zero_pad(net, x):
    return net.conv(net.op("Pad", x, net.ints(0, 0, 2, 0, 0, 0, 1, 3)), 6, (3, 3))


def other_pad(net, x):
    x = net.conv(x, kernel=(1, 1), pads=[1] * 4)
    return net.op("Pad", x, net.ints(0, 0, 2, 1, 0, 0, 0, 2), mode=net.pick("reflect", "edge", "constant"))


def nested_concat(net, x):
    inner = net.op("Concat", net.same(x), net.op("Relu", net.conv(x, 3)), axis=1)
    return net.conv(net.op("Concat", net.conv(x, 5), inner, net.conv(x, 2), axis=1), 8)


def split(net, x):
    left, right = net.op("Split", net.conv(x, 10), net.ints(3, 7), axis=1, outputs=2)
    return net.op("Add", net.conv(right, 3), left)


def shuffle(net, x):
    x = net.op("Concat", net.conv(x, 6), net.conv(x, 6), axis=1)
    batch, _, height, width = net.shape_of(x)
    x = net.op("Transpose", net.op("Reshape", x, net.ints(batch, 2, 6, height, width)), perm=[0, 2, 1, 3, 4])
    return net.conv(net.op("Reshape", x, net.ints(batch, 12, height, width)), 8, group=net.pick(1, 4))


def nested_residual(net, x):
    x = net.conv(x)
    inner = net.op("Relu", net.same(x))
    inner = net.op("Add", inner, net.same(net.same(inner)))
    return net.op("Relu", net.op(net.pick("Add", "Sub"), x, net.same(inner)))


def activation(net, x):
    x = net.conv(x)
    kind = net.pick("Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "LeakyRelu", "Elu", "Softplus")
    return net.op(kind, x)


def silu(net, x):
    x = net.conv(x)
    return net.op("Mul", x, net.op("Sigmoid", x))


def written_out_hard_swish(net, x):
    x = net.conv(x)
    gate = net.op("Clip", net.op("Add", x, net.constant(3)), net.constant(0), net.constant(6))
    return net.op("Div", net.op("Mul", x, gate), net.constant(6))


def prelu(net, x):
    return net.op("PRelu", net.conv(x, 6), net.weights(6, 1, 1))


def channel_scale(net, x):
    return net.op("Sub", net.weights(1, 6, 1, 1), net.op("Mul", net.conv(x, 6), net.weights(6, 1, 1)))


def squeeze_and_excite(net, x):
    x = net.conv(x, 8)
    mean = net.op("GlobalAveragePool", x) if net.pick(0, 1) else net.op("ReduceMean", x, net.ints(2, 3))
    return net.op("Mul", net.op("Sigmoid", net.conv(net.op("Relu", net.conv(mean, 4)), 8)), x)


def spatial_attention(net, x):
    x = net.conv(x, 6)
    return net.op("Mul", x, net.op("Sigmoid", net.conv(x, 1)))


def nearest_resize(net, x):
    scales = net.constant([1, 1, net.pick(2, 1.5), net.pick(1, 2, 3)])
    coordinates = net.pick("asymmetric", "half_pixel", "align_corners")
    return net.op("Resize", net.conv(x), "", scales, mode="nearest", coordinate_transformation_mode=coordinates)


def flatten_gemm(net, x):
    x = net.conv(x, 4)
    features = int(np.prod(net.shape_of(x)[1:]))
    if net.pick(0, 1):
        x = net.op("Transpose", x, perm=[0, 2, 3, 1])
    x = net.op("Gemm", net.op("Flatten", x), net.weights(10, features, fan_in=features), net.weights(10), transB=1)
    return net.op("Unsqueeze", x, net.ints(2, 3))


def matmul_over_channels(net, x):
    x = net.op("Transpose", net.conv(x, 6), perm=[0, 2, 3, 1])
    x = net.op("Add", net.op("MatMul", x, net.weights(6, 10, fan_in=6)), net.weights(10))
    return net.op("Transpose", x, perm=[0, 3, 1, 2])


def softmax_in_the_middle(net, x):
    x = net.conv(x, 6)
    return net.op("Add", net.conv(net.op("Softmax", x, axis=1)), x)


def linear_resize(net, x):
    how = {"mode": "linear", "coordinate_transformation_mode": net.pick("asymmetric", "half_pixel", "align_corners")}
    return net.conv(net.op("Resize", net.conv(x), "", net.constant([1, 1, 2, 1.5]), **how))


def crop(net, x):
    x = net.conv(x, pads=[2] * 4)
    return net.same(net.op("Slice", x, net.ints(1, net.pick(0, 2)), net.ints(-1, -1), net.ints(2, 3)))


def concat_of_pixels(net, x):
    return net.same(net.op("Concat", net.conv(x, 4), net.conv(x, 4), axis=net.pick(2, 3)))


def weights_on_the_left(net, x):
    batch, _, height, width = net.shape_of(x)
    x = net.op("MatMul", net.weights(5, 6, fan_in=6), net.op("Reshape", net.conv(x, 6), net.ints(batch, 6, -1)))
    return net.op("Reshape", x, net.ints(batch, 5, height, width))


def pixel_shuffle(net, x):
    return net.conv(net.op("DepthToSpace", net.conv(x, 8), blocksize=2, mode=net.pick("CRD", "DCR")), 4)


def spatial_transpose(net, x):
    return net.same(net.op("Transpose", net.conv(x), perm=[0, 1, 3, 2]))


ON_TILES = [
    uneven_conv, automatic_padding, kernel_larger_than_map, grouped, depthwise, transposed, one_dimensional, max_pool,
    average_pool, average_pool_ceil, batch_norm, zero_pad, other_pad, nested_concat, split, shuffle, nested_residual,
    activation, silu, written_out_hard_swish, prelu, channel_scale, squeeze_and_excite, spatial_attention,
    nearest_resize, flatten_gemm, matmul_over_channels, softmax_in_the_middle, linear_resize, crop, concat_of_pixels,
    weights_on_the_left,
]  # fmt: skip
THROUGH_THE_HOST = [pixel_shuffle, spatial_transpose]
