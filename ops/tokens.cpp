#include "ops/tokens.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/real_steps.hpp"
#include "ops/families.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

const Shape& token_shape(const NodeView& node, size_t input = 0) {
  require(node.type(input).dtype == DType::kFloat32 && node.rank(input) == 2 && node.type(input).count() > 0,
          "input {} is {}, but must be float32 tokens x channels", input, node.type(input).text());
  return node.shape(input);
}

CodeRange token_codes_of(const NodeView& node) {
  const int64_t bits = node.integer("bits");
  require(bits >= 2 && bits <= 8, "bits is {}, but must be from 2 to 8", bits);
  return CodeRange::of(bits, true);
}

/// Runs the step on each row of the input, and gives rows of the type `output`.
Operator stepping(const RealStep& step, const TensorType& output) {
  const auto evaluate = [=](const Tensors& in) {
    const int64_t width = output.shape.empty() ? 1 : output.shape.back();
    const int64_t given = width - added_lanes({step});
    Tensor lanes(DType::kInt32, output.shape);
    for (int64_t row = 0; row * given < in[0].count(); ++row) {
      int32_t* first = lanes.writable<int32_t>() + row * width;
      std::memcpy(first, in[0].data<float>() + row * given, given * sizeof(float));
      apply_real_step(step, {first, first + width}, nullptr);
    }
    return given == width ? Tensor::from_bytes(output.dtype, output.shape, lanes.bytes())
                          : lanes.cast(output.dtype);
  };
  return single(output, evaluate, form::Real{step});
}

Operator bind_round_tokens(const NodeView& node) {
  require(node.type(0).dtype == DType::kFloat32 && node.rank(0) > 0, "it takes rows of float32");
  return single(
      node.type(0),
      [bits = token_codes_of(node).bits()](const Tensors& in) { return rounded_tokens(in[0], bits); },
      form::HostOnly{"no product on tiles reads its result"});
}

Operator bind_token_codes(const NodeView& node) {
  const Shape& shape = token_shape(node);
  const CodeRange codes = token_codes_of(node);
  return stepping({.kind = RealKind::kRoundToken, .codes = codes, .width = shape[1]},
                  {DType::kFloat32, {shape[0], shape[1] + scale_lanes(codes)}});
}

/// Its weights are channels x outputs, or the reverse with `transB`.
Operator bind_token_product(const NodeView& node) {
  const CodeRange codes = token_codes_of(node);
  const bool flips = node.flag("transB");
  require(node.rank(0) == 2 && node.rank(1) == 2 &&
              node.shape(0)[1] == node.shape(1)[flips ? 1 : 0] + scale_lanes(codes),
          "its weights do not suit its codes");
  const int64_t tokens = node.shape(0)[0];
  const int64_t depth = node.shape(1)[flips ? 1 : 0];
  const int64_t outputs = node.shape(1)[flips ? 0 : 1];
  const form::Product product{
      .window = Window::identity(tokens),
      .arrange =
          [=](const Tensor& weights) {
            return flips ? weights.transposed({1, 0}) : weights;
          },
      .weight_axis = flips ? 0 : 1,
      .factor = node.real("alpha", 1),
      .bias = node.has("bias") ? node.tensor("bias").to<double>() : std::vector<double>(),
      .token_codes = codes};
  require(product.bias.empty() || std::ssize(product.bias) == outputs, "its bias does not suit its weights");
  const auto evaluate = [=](const Tensors& in) {
    const std::vector<int32_t> rows = in[0].to<int32_t>();
    const std::vector<double> columns = product.arrange(in[1]).transposed({1, 0}).to<double>();
    std::vector<double> sums;
    for (const int32_t* row = rows.data(); row != rows.data() + rows.size(); row += in[0].shape()[1]) {
      for (int64_t column = 0; column < outputs; ++column)
        sums.push_back(std::inner_product(row, row + depth, &columns[column * depth], 0.0) * product.factor *
                           token_scale(row + depth, codes) +
                       (product.bias.empty() ? 0 : product.bias[column]));
    }
    return Tensor::from(DType::kFloat32, {tokens, outputs}, sums);
  };
  Operator op = single({DType::kFloat32, {tokens, outputs}}, evaluate, product);
  op.macs = tokens * depth * outputs;
  return op;
}

Operator bind_curve(const NodeView& node) {
  const RealStep step{.kind = RealKind::kCurve, .knots = node.tensor("knots").to<float>()};
  require(node.type(0).dtype == DType::kFloat32 && std::ssize(step.knots) == kCurveKnots + 2,
          "it needs float32, and {} knots", kCurveKnots);
  return elementwise(stepping(step, node.type(0)));
}

Operator bind_row_step(const NodeView& node) {
  const RealStep step{.kind = static_cast<RealKind>(node.integer("kind")),
                      .width = node.integer("width"),
                      .epsilon = static_cast<float>(node.real("epsilon", 0))};
  require(step.spans_lanes() && step.kind < RealKind::kRoundToken && step.width > 0 &&
              token_shape(node)[1] % step.width == 0,
          "its kind or its width is out of range");
  return stepping(step, node.type(0));
}

/// In double, with nothing rounded.
Tensor attend_exactly(const Attention& of, const Tensors& in) {
  std::vector<std::vector<double>> given(5);
  for (size_t input = 0; input < in.size(); ++input)
    given[input] = in[input].present() ? in[input].to<double>() : std::vector<double>();
  std::vector<double> result(of.batch * of.queries * of.heads * of.value_width);
  for (int64_t row = 0; row < of.batch * of.queries * of.heads; ++row) {
    const int64_t query = row / of.heads;
    const int64_t head = row % of.heads;
    const int64_t first = query / of.queries * of.keys;
    const double* asked = &given[0][row * of.key_width];
    std::vector<double> scores(of.keys_seen(query % of.queries));
    for (int64_t key = 0; key < std::ssize(scores); ++key) {
      scores[key] =
          of.scale * std::inner_product(asked, asked + of.key_width,
                                        &given[1][((first + key) * of.heads + head) * of.key_width], 0.0);
      if (of.bias_heads > 0)
        scores[key] += given[4][(query * of.bias_heads + head % of.bias_heads) * of.keys + key];
      if (of.has_mask && given[3][first + key] == 0) scores[key] = -HUGE_VAL;
    }
    const double greatest = std::ranges::max(scores);
    if (greatest == -HUGE_VAL) continue;
    double sum = 0;
    for (double& score : scores) sum += score = std::exp(score - greatest);
    for (int64_t key = 0; key < std::ssize(scores); ++key) {
      for (int64_t i = 0; i < of.value_width; ++i)
        result[row * of.value_width + i] +=
            scores[key] / sum * given[2][((first + key) * of.heads + head) * of.value_width + i];
    }
  }
  return Tensor::from(DType::kFloat32, {of.batch * of.queries, of.heads * of.value_width}, result);
}

/// Here each head has keys and values of its own. Which of them are the same is seen from where they come.
Operator bind_attention(const NodeView& node) {
  const int64_t batch = node.integer("batch");
  const int64_t heads = node.integer("heads");
  require(batch > 0 && heads > 0, "its batch or its heads are out of range");
  const int64_t keys = token_shape(node, 1)[0] / batch;
  const Attention attention{
      .batch = batch,
      .queries = token_shape(node, 0)[0] / batch,
      .keys = keys,
      .heads = heads,
      .key_heads = heads,
      .key_width = node.shape(0)[1] / heads,
      .value_width = token_shape(node, 2)[1] / heads,
      .scale = static_cast<float>(node.real("scale", 1)),
      .is_causal = node.flag("is_causal"),
      .has_mask = node.has_input(3),
      .bias_heads = node.has_input(4) ? token_shape(node, 4)[1] / std::max<int64_t>(1, keys) : 0,
      .bias_width = keys};
  const int64_t queries = batch * attention.queries;
  const std::vector<Shape> shapes = {{queries, heads * attention.key_width},
                                     {batch * keys, heads * attention.key_width},
                                     {batch * keys, heads * attention.value_width},
                                     {batch * keys, 1},
                                     {queries, attention.bias_heads * keys}};
  require(node.inputs() <= shapes.size() && attention.keys_seen(0) > 0,
          "it has too many inputs, or too few keys");
  for (size_t input = 0; input < node.inputs(); ++input)
    require(!node.has_input(input) || node.shape(input) == shapes[input], "input {} does not suit its heads",
            input);
  Operator op = single(
      {DType::kFloat32, {queries, heads * attention.value_width}},
      [=](const Tensors& in) { return attend_exactly(attention, in); }, attention);
  op.macs = attention.macs();
  return op;
}

Operator bind_key_mask(const NodeView& node) {
  const Shape shape = {node.type(0).count(), 1};
  const auto evaluate = [=, shown = node.flag("shown"), name = node.value(0).name](const Tensors& in) {
    std::vector<double> flags = in[0].to<double>();
    for (double& flag : flags) {
      require(flag == 0 || flag == 1, "'{}' is a mask, so it must hold only 0 and 1, but it has {}", name,
              flag);
      flag = (flag == 1) == shown ? 1 : 0;
    }
    return Tensor::from(DType::kFloat32, shape, flags);
  };
  return single({DType::kFloat32, shape}, evaluate, form::HostOnly{"it prepares attention's mask"});
}

Operator only_on_tiles(const Shape& shape, TileForm form) {
  return single(
      {DType::kFloat32, shape},
      [](const Tensors& /*in*/) -> Tensor { refuse("only tiles can close a recurrent cell's loop"); },
      std::move(form));
}

}  // namespace

Attributes attention_attributes(const Attention& attention) {
  return {{"batch", int_attribute(attention.batch)},
          {"heads", int_attribute(attention.heads)},
          {"scale", real_scalar(attention.scale)},
          {"is_causal", int_attribute(attention.is_causal ? 1 : 0)}};
}

Attributes row_step_attributes(RealKind kind, int64_t width, double epsilon) {
  return {{"kind", int_attribute(static_cast<int64_t>(kind))},
          {"width", int_attribute(width)},
          {"epsilon", real_scalar(epsilon)}};
}

Tensor rounded_tokens(const Tensor& reals, int64_t bits) {
  std::vector<float> values = reals.to<float>();
  std::vector<int32_t> codes(reals.shape().back());
  for (size_t first = 0; first < values.size(); first += codes.size()) {
    const float scale =
        round_row({&values[first], codes.size()}, CodeRange::of(bits, true).high, codes.data());
    for (size_t i = 0; i < codes.size(); ++i) values[first + i] = static_cast<float>(codes[i]) * scale;
  }
  return Tensor::from(reals.dtype(), reals.shape(), values);
}

void add_token_rules(OperatorRules& rules) {
  rules.insert(rules.end(),
               {
                   {builtin::kRoundTokens, {"bits"}, "", bind_round_tokens},
                   {builtin::kTokenCodes, {"bits"}, "", bind_token_codes},
                   {builtin::kTokenProduct, {"bits", "transB", "alpha", "bias"}, "", bind_token_product},
                   {builtin::kCurve, {"knots"}, "", bind_curve},
                   {builtin::kRowStep, {"kind", "width", "epsilon"}, "", bind_row_step},
                   {builtin::kAttention, {"batch", "heads", "scale", "is_causal"}, "", bind_attention},
                   {builtin::kKeyMask, {"shown"}, "", bind_key_mask},
                   {builtin::kState,
                    {"is_fine"},
                    "",
                    [](const NodeView& node) {
                      return only_on_tiles({token_shape(node, 1)[0], token_shape(node, 0)[1]}, form::State{});
                    }},
                   {builtin::kNextState,
                    {},
                    "",
                    [](const NodeView& node) { return only_on_tiles(token_shape(node), form::NextState{}); }},
               });
}

}  // namespace tilecast
