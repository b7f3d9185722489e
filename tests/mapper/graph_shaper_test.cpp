#include "report/figures.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// Each layer's operators, with "|" between device graphs.
std::vector<std::string> layers_of(const Model& model) {
  std::vector<std::string> layers;
  for (const DeviceGraph& graph : model.devices) {
    if (!layers.empty()) layers.emplace_back("|");
    for (const Layer& layer : graph.layers) layers.push_back(operator_types({layer.operators}));
  }
  return layers;
}

std::vector<std::string> reasons_of(const Model& model) {
  std::vector<std::string> reasons;
  for (const Node* node : host_operators(model.host))
    reasons.push_back(node->name + ": " + node->host_reason);
  return reasons;
}

TEST(GraphShaper, PadsWithTheZeroPointAndTakesOffTheWeights) {
  Net net;
  const ValueId x = net.round(net.input({1, 1, 3}), 0.5, 100, DType::kUint8);
  // The weights stand for 2, 4 and 6.
  const ValueId sums =
      net.op("Conv", {x, net.weights({1, 1, 3}, {2, 3, 4}, 2, 1), net.constant(floats({1}, {1}))},
             {{"pads", ints_attribute({1, 1})}});
  const Model model = net.convert({net.round(sums, 2, -5)});
  EXPECT_THAT(layers_of(model), ElementsAre("Conv"));
  // 17, 11 and 5, each a tie on a grid of 2.
  for (const Requant requant : {Requant::kFloat, Requant::kFixed}) {
    EXPECT_THAT(infer(model, {floats({1, 1, 3}, {1, 2, 0})}, requant)[0].to<float>(), ElementsAre(16, 12, 4));
  }
}

TEST(GraphShaper, RoundsOnlyWhereTheModelDoes) {
  for (const bool between : {false, true}) {
    Net net;
    const ValueId x = net.round(net.input({1, 1}));
    const ValueId product = net.op("MatMul", {x, net.weights({1, 1}, {2}, 0.2F)});
    const ValueId sum =
        net.op("Add", {between ? net.round(product) : product, net.constant(floats({1}, {0.4F}))});
    const Model model = net.convert({net.round(sum)});
    EXPECT_THAT(layers_of(model), ElementsAre("MatMul-Add"));
    EXPECT_THAT(infer(model, {floats({1, 1}, {1})})[0].to<float>(), ElementsAre(between ? 0 : 1));
  }
}

TEST(GraphShaper, JoinsAnAddToItsLaterProducer) {
  Net net;
  const ValueId x = net.round(net.input({1, 4, 6, 6}));
  const ValueId deep = net.conv(net.conv(x, 4, 3), 4, 3);
  const ValueId y = net.round(net.op("Relu", {net.op("Add", {deep, net.conv(x, 4)})}));
  const Model model = net.convert({y});
  EXPECT_THAT(layers_of(model), ElementsAre("Conv", "Conv", "Conv-Add-Relu"));
  EXPECT_EQ(model.devices[0].layers[2].operators[0].name, "Conv1");
}

TEST(GraphShaper, FusesNoValueThatHasAnotherReader) {
  Net net;
  const ValueId made = net.conv(net.round(net.input({1, 4, 6, 6})), 4);
  EXPECT_THAT(layers_of(net.convert({made, net.round(net.op("GlobalAveragePool", {made}))})),
              ElementsAre("Conv", "GlobalAveragePool"));
}

TEST(GraphShaper, MakesOneTableOfAFunctionOfOneTensor) {
  Net net;
  const ValueId x = net.round(net.input({1, 3}), 0.5);
  const ValueId y = net.round(net.op("Mul", {x, net.op("Sigmoid", {x})}), 0.125);
  const Model model = net.convert({y});
  ASSERT_THAT(layers_of(model), ElementsAre("Sigmoid-Mul"));
  // 2 / (1 + e^-2) is 1.762, and -1 / (1 + e) is -0.269.
  EXPECT_THAT(infer(model, {floats({1, 3}, {2, 0, -1})})[0].to<float>(), ElementsAre(1.75, 0, -0.25));
}

TEST(GraphShaper, GivesEachChannelItsOwnTableIfNeedBe) {
  Net net;
  const ValueId x = net.round(net.input({1, 2, 2}));
  const Model model = net.convert({net.round(net.op("Pow", {x, net.constant(floats({2, 1}, {2, 3}))}))});
  EXPECT_THAT(layers_of(model), ElementsAre("Pow"));
  EXPECT_THAT(infer(model, {floats({1, 2, 2}, {2, -3, 2, -3})})[0].to<float>(), ElementsAre(4, 9, 8, -27));
}

TEST(GraphShaper, ReadsAConcatAsBoxesWithTables) {
  Net net;
  const ValueId x = net.round(net.input({1, 4, 2, 2}));
  const ValueId left = net.round(net.op("Relu", {x}), 2);
  const ValueId both = net.round(net.op("Concat", {left, net.conv(x, 3)}, {{"axis", int_attribute(1)}}), 4);
  const Model model = net.convert({net.conv(both, 2)});
  const Layer& reader = model.devices[0].layers.back();
  ASSERT_EQ(reader.input.size(), 2);
  EXPECT_EQ(reader.input[0].table[128 + 10], 5);
  EXPECT_EQ(reader.input[1].channels.size(), 3);
  EXPECT_THAT(reader.absorbed, ElementsAre("Concat0"));
}

TEST(GraphShaper, CutsTheDeviceGraphAtAHostOperator) {
  Net net;
  const ValueId before = net.conv(net.round(net.input({1, 4, 3, 3})), 4);
  const ValueId after = net.conv(net.round(net.op("Softmax", {before}), 0.01F), 4);
  const Model model = net.convert({net.round(net.op("Add", {before, after}))});
  EXPECT_THAT(layers_of(model), ElementsAre("Conv", "|", "Conv-Add"));
  EXPECT_THAT(reasons_of(model),
              ElementsAre("Softmax0: it takes its channels from another axis than the layer before it"));
  EXPECT_EQ(model.devices[1].inputs.size(), 2);
}

TEST(GraphShaper, ForcesNamedOperatorsToTheHost) {
  Net net;
  const ValueId y = net.conv(net.conv(net.round(net.input({1, 4, 3, 3})), 2), 5);
  const Model model = net.convert({y}, chip({"mapping.host_operators=[Conv1]"}));
  EXPECT_THAT(reasons_of(model), ElementsAre("Conv1: mapping.host_operators names it"));
  EXPECT_EQ(model.host_macs, 9 * 2 * 5);
  EXPECT_THAT(layers_of(net.convert({y}, chip({"mapping.host_operators=Conv"}))), testing::IsEmpty());
  EXPECT_THAT(refusal([&] { net.convert({y}, chip({"mapping.host_operators=Conv11"})); }),
              HasSubstr("did you mean 'Conv1'?"));
}

TEST(GraphShaper, KeepsSumsThatCouldOverflowOffTheTiles) {
  Net net;
  const ValueId y = net.op("MatMul", {net.round(net.input({1, 40000})),
                                      net.weights({40000, 1}, std::vector<int32_t>(40000, 127))});
  EXPECT_THAT(reasons_of(net.convert({y})), ElementsAre("MatMul0: its sums could overflow 32 bits"));
}

TEST(GraphShaper, KeepsWeightsQuantizedBehindATranspose) {
  Net net;
  const ValueId codes = net.constant(Tensor::from<int32_t>(DType::kInt8, {2, 2}, {1, 2, 3, 4}));
  const ValueId rows =
      net.op("DequantizeLinear", {codes, net.constant(floats({2}, {1, 10}))}, {{"axis", int_attribute(0)}});
  const Model model =
      net.convert({net.op("MatMul", {net.round(net.input({1, 2})), net.op("Transpose", {rows})})});
  EXPECT_THAT(layers_of(model), ElementsAre("MatMul"));
  EXPECT_THAT(infer(model, {floats({1, 2}, {1, 1})})[0].to<float>(),
              ElementsAre(testing::FloatNear(3, 0.001), 70));
}

TEST(GraphShaper, BoundsTheLengthOfALayerAndTheSizeOfAMap) {
  Net net;
  ValueId x = net.round(net.input({1, 2}));
  for (int i = 0; i < 100; ++i) x = net.op("Neg", {x});
  const Model model = net.convert({net.round(x)});
  EXPECT_EQ(layers_of(model).size(), 2);
  EXPECT_THAT(infer(model, {floats({1, 2}, {3, -4})})[0].to<float>(), ElementsAre(3, -4));
  const ValueId huge = net.conv(net.round(net.input({1, 1, 5000, 5000})), 1);
  EXPECT_THAT(refusal([&] { net.convert({huge}); }), HasSubstr("at most 16777216 pixels"));
}

TEST(GraphShaper, TimesAFloatModelButGivesItNoValues) {
  Net net;
  const ValueId y = net.op("MatMul", {net.input({1, 2}), net.constant(floats({2, 1}, {1, 2}))});
  EXPECT_THAT(refusal([&] { net.convert({y}); }), HasSubstr("--timing-only"));
  const Model model = net.convert({y}, {}, Purpose::kTimingOnly);
  EXPECT_THAT(layers_of(model), ElementsAre("MatMul"));
  EXPECT_EQ(model.no_values_reason, "it is a float model");
}

}  // namespace
}  // namespace tilecast::test
