// Each thing that the passes find is compared with its nodes, run one by one.
#include "ops/probe.hpp"
#include "tests/support/sequence_net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

using Write = std::function<ValueId(SequenceNet& net, ValueId x)>;

struct Found {
  Model model;
  bool is_near = false;

  std::vector<std::string> host_types() const {
    std::vector<std::string> types;
    for (const Node& node : model.host.nodes) {
      if (!node.host_reason.empty()) types.push_back(node.shown_type());
    }
    return types;
  }
  std::optional<Attention> attention() const {
    for (const DeviceGraph& device : model.devices) {
      for (const Layer& layer : device.layers) {
        if (layer.attention) return layer.attention;
      }
    }
    return std::nullopt;
  }
};

/// Of nodes that follow a product of 6 tokens. Any other input is a mask that hides the last two.
Found found_in(const Write& write) {
  SequenceNet net;
  const ValueId y = write(net, net.project(net.input({1, 6, 8}), 8));
  Tensors inputs = net.random_inputs();
  inputs[0] = dequantize(inputs[0].cast(DType::kInt8), {.scales = {0.02F}}, DType::kFloat32);
  if (inputs.size() > 1)
    inputs[1] = Tensor::from(inputs[1].dtype(), inputs[1].shape(), Shape{1, 1, 1, 1, 0, 0});
  Found found{net.convert({y})};
  found.is_near = is_close(infer(found.model, inputs)[0], net.evaluate(y, inputs), 0.02);
  return found;
}

void expect_on_tiles(const Write& write) {
  const Found found = found_in(write);
  EXPECT_THAT(found.host_types(), ElementsAre());
  EXPECT_TRUE(found.is_near);
}

TEST(SequencePasses, NormsAreFoundHoweverTheyAreWritten) {
  const auto mean = [](SequenceNet& net, ValueId x) { return net.op("ReduceMean", {x, net.ints({-1})}); };
  expect_on_tiles([](SequenceNet& net, ValueId x) { return net.rms_norm(x); });
  // An epsilon so large changes the result by a third.
  expect_on_tiles([&](SequenceNet& net, ValueId x) {
    const ValueId centred = net.op("Sub", {x, mean(net, x)});
    const ValueId variance =
        net.op("Add", {mean(net, net.op("Pow", {centred, net.number(2)})), net.number(1)});
    return net.op("Mul", {net.op("Pow", {variance, net.number(-0.5F)}), centred});
  });
  expect_on_tiles([](SequenceNet& net, ValueId x) {
    return net.op("Div", {x, net.op("ReduceL2", {x, net.ints({-1})})});
  });
  expect_on_tiles([](SequenceNet& net, ValueId x) { return net.rms_norm(net.heads(x, 2)); });
}

TEST(SequencePasses, WhatOnlyLooksLikeANormStaysOnTheHost) {
  const Found found = found_in([](SequenceNet& net, ValueId x) {
    return net.op("Div", {x, net.op("ReduceSum", {net.op("Abs", {x}), net.ints({-1})})});
  });
  EXPECT_THAT(found.host_types(), ElementsAre("ReduceSum", "Div"));
  EXPECT_TRUE(found.is_near);
}

TEST(SequencePasses, AFunctionIsACurveOnlyIfOneIsNearIt) {
  for (const char* type : {"Gelu", "Tanh", "Relu", "Softplus", "HardSwish", "Softmax"})
    expect_on_tiles([&](SequenceNet& net, ValueId x) { return net.op(type, {x}); });
  for (const char* type : {"Exp", "Sin", "Floor"})
    EXPECT_THAT(found_in([&](SequenceNet& net, ValueId x) { return net.op(type, {x}); }).host_types(),
                ElementsAre(type));
}

TEST(SequencePasses, ARotationNeedsNoHost) {
  expect_on_tiles([](SequenceNet& net, ValueId x) {
    const ValueId heads = net.heads(x, 2);
    const auto half = [&](int64_t first) {
      return net.op("Slice", {heads, net.ints({first}), net.ints({first + 2}), net.ints({3})});
    };
    const ValueId turned =
        net.op("Concat", {net.op("Neg", {half(2)}), half(0)}, {{"axis", int_attribute(3)}});
    return net.op("Add",
                  {net.op("Mul", {heads, net.noise({6, 4})}), net.op("Mul", {turned, net.noise({6, 4})})});
  });
}

Found found_with_bias(const std::function<std::optional<ValueId>(SequenceNet& net)>& bias,
                      bool is_causal = false) {
  Found found = found_in([&](SequenceNet& net, ValueId x) {
    const ValueId shared = net.heads(net.project(x, 4), 2);
    return net.attend(net.heads(x, 4), shared, shared, is_causal, bias(net));
  });
  EXPECT_TRUE(found.is_near);
  return found;
}

TEST(SequencePasses, AttentionKnowsItsGroupsAndWhetherItIsCausal) {
  for (const bool is_causal : {false, true}) {
    const Attention attention = found_with_bias([](SequenceNet& /*net*/) { return std::nullopt; }, is_causal)
                                    .attention()
                                    .value_or(Attention());
    EXPECT_EQ(std::tuple(attention.heads, attention.key_heads, attention.is_causal, attention.bias_heads),
              std::tuple(4, 2, is_causal, 0));
    EXPECT_FLOAT_EQ(attention.scale, std::sqrt(0.5F));
  }
}

TEST(SequencePasses, AMaskOfKeysTravelsWithThemAndHoldsOnlyZerosAndOnes) {
  const Found found = found_with_bias(
      [](SequenceNet& net) {
        return net.op("Mul", {net.op("Sub", {net.number(1), net.input({1, 6})}), net.number(-1e4F)});
      },
      true);
  const Attention attention = found.attention().value_or(Attention());
  EXPECT_EQ(std::tuple(attention.has_mask, attention.is_causal, attention.bias_heads),
            std::tuple(true, true, 0));
  EXPECT_THAT(refusal([&] {
                infer(found.model,
                      {Tensor(DType::kFloat32, {1, 6, 8}), Tensor::filled(DType::kFloat32, {1, 6}, 0.5)});
              }),
              HasSubstr("must hold only 0 and 1"));
}

TEST(SequencePasses, AnyOtherBiasIsSentWithEachQuery) {
  const auto bias_heads = [](const std::function<std::optional<ValueId>(SequenceNet&)>& bias) {
    return found_with_bias(bias).attention().value_or(Attention()).bias_heads;
  };
  EXPECT_EQ(bias_heads([](SequenceNet& net) { return net.noise({6, 6}); }), 1);
  EXPECT_EQ(bias_heads([](SequenceNet& net) { return net.noise({4, 6, 6}); }), 4);
  EXPECT_EQ(bias_heads([](SequenceNet& net) { return net.input({1, 6}); }), 4);
}

TEST(SequencePasses, ScoresThatAreBentAreNotTakenForAttention) {
  const Found found = found_in([](SequenceNet& net, ValueId x) {
    const ValueId scores =
        net.op("MatMul", {x, net.op("Transpose", {x}, {{"perm", ints_attribute({0, 2, 1})}})});
    return net.op("MatMul", {net.op("Softmax", {net.op("Tanh", {scores})}), x});
  });
  EXPECT_FALSE(found.attention());
  EXPECT_TRUE(found.is_near);
}

}  // namespace
}  // namespace tilecast::test
