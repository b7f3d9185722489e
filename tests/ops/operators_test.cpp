// What ONNX 1.12's node tests do not reach: later opsets, and refusals.
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

std::vector<float> evaluated(const Net& net, ValueId output, const Tensor& input) {
  return infer(net.convert({output}, {}, Purpose::kValuesOnHost), {input})[0].to<float>();
}

TEST(Operators, PadWrapsAndCropsNamedAxes) {
  Net net(0, 19);
  const ValueId y =
      net.op("Pad", {net.input({1, 4}), net.ints({2, -1}), std::nullopt, net.ints({-1})}, {{"mode", "wrap"}});
  EXPECT_THAT(evaluated(net, y, floats({1, 4}, {1, 2, 3, 4})), ElementsAre(2, 3, 1, 2, 3));
}

TEST(Operators, SoftmaxTakesInTheLaterAxesBeforeOpset13) {
  for (const auto& [opset, share] : {std::pair(11, 0.25F), std::pair(13, 0.5F)}) {
    Net net(0, opset);
    const ValueId y = net.op("Softmax", {net.input({1, 2, 2})}, {{"axis", int_attribute(1)}});
    EXPECT_THAT(evaluated(net, y, Tensor(DType::kFloat32, {1, 2, 2})), testing::Each(share));
  }
}

TEST(Operators, CeilModeAddsNoWindowThatStartsInThePadding) {
  Net net;
  const Attributes attributes = {{"kernel_shape", ints_attribute({2})},
                                 {"strides", ints_attribute({2})},
                                 {"pads", ints_attribute({1, 1})},
                                 {"ceil_mode", int_attribute(1)}};
  EXPECT_THAT(
      evaluated(net, net.op("MaxPool", {net.input({1, 1, 3})}, attributes), floats({1, 1, 3}, {-5, -7, -6})),
      ElementsAre(-5, -6));
}

TEST(Operators, AnAntialiasedResizeWidensItsFilter) {
  Net net;
  const Attributes attributes = {
      {"mode", "linear"}, {"antialias", int_attribute(1)}, {"axes", ints_attribute({1})}};
  const ValueId y =
      net.op("Resize", {net.input({1, 4}), std::nullopt, std::nullopt, net.ints({2})}, attributes);
  // Weights of 1, 3, 3 and 1 eighths, with the edge pixel repeated.
  EXPECT_THAT(evaluated(net, y, floats({1, 4}, {8, 16, 24, 32})), ElementsAre(13, 27));
}

TEST(Operators, RefuseWhatTheyDoNotUnderstand) {
  Net net;
  const ValueId x = net.input({1, 3, 4, 4});
  const auto refusal_of = [&](const std::string& type, const std::vector<std::optional<ValueId>>& inputs,
                              const Attributes& attributes) {
    Net copy = net;
    return refusal([&] { copy.shape_of(copy.op(type, inputs, attributes)); });
  };
  EXPECT_EQ(refusal_of("Relu", {x}, {{"slope", int_attribute(1)}}),
            "node 'Relu0' (Relu): attribute 'slope' is not supported");
  EXPECT_THAT(refusal_of("Conv", {x, net.weights({2, 5, 1, 1})}, {}), HasSubstr("take 5 channels"));
  EXPECT_THAT(refusal_of("Conv", {x, net.weights({2, 3, 1, 1})}, {{"strides", ints_attribute({0, 1})}}),
              HasSubstr("strides"));
  EXPECT_THAT(refusal_of("Reshape", {x, net.ints({5, -1})}, {}), HasSubstr("1x3x4x4"));
  EXPECT_THAT(refusal_of("Transpose", {x}, {{"perm", ints_attribute({0, 1, 1, 2})}}), HasSubstr("twice"));
  EXPECT_THAT(refusal_of("Add", {x}, {}), HasSubstr("takes 2"));
  EXPECT_THAT(refusal_of("Expand", {x, net.ints({1 << 30, 1, 1, 1})}, {}), HasSubstr("limit"));
}

TEST(Operators, AllUnknownOnesAreNamedAtOnce) {
  Net net;
  const ValueId y = net.op("Warp", {net.op("Relu", {net.op("Frob", {net.op("Warp", {net.input({1})})})})});
  EXPECT_THAT(refusal([&] { net.convert({y}); }),
              HasSubstr("Frob: node 'Frob0'\n  Warp: nodes 'Warp0', 'Warp1'"));
}

}  // namespace
}  // namespace tilecast::test
