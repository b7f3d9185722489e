// QONNX's quantizers, which Brevitas exports. Each takes reals and gives reals. What fits in 8 bits becomes
// Quantize, Clip and Dequantize nodes.
#include <algorithm>
#include <cctype>
#include <cmath>

#include "mapper/operator_parser/rewriter.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

struct Codes {
  double low = 0;
  double high = 0;
};

double one_number(const Rewriter& node, size_t input) {
  require(node.type(input).count() == 1, "input {} must be one number", input);
  return node.constant(input).to<double>()[0];
}

Codes codes_of(const Rewriter& node, double bits) {
  require(bits >= 1 && bits <= 64 && bits == std::floor(bits),
          "it has {} bits, but must have a whole number from 1 to 64", bits);
  const double spared = node.flag("narrow") ? 1 : 0;
  if (!node.flag("signed", true)) return {0, std::exp2(bits) - 1 - spared};
  return {spared - std::exp2(bits - 1), std::exp2(bits - 1) - 1};
}

std::string rounding_of(const Rewriter& node, const char* otherwise) {
  const std::string mode =
      node.has("rounding_mode") ? lower_case(join(node.texts("rounding_mode"))) : otherwise;
  return mode == "half_even" ? "round" : mode;
}

ValueId rounded(Rewriter& node, ValueId x, const std::string& mode) {
  if (mode == "round" || mode == "floor" || mode == "ceil")
    return node.add(static_cast<char>(std::toupper(mode[0])) + mode.substr(1), {x});
  // The others round the magnitude.
  const std::map<std::string, std::pair<const char*, double>> ways = {{"up", {"Ceil", 0}},
                                                                      {"down", {"Floor", 0}},
                                                                      {"round_to_zero", {"Floor", 0}},
                                                                      {"half_up", {"Floor", 0.5}},
                                                                      {"half_down", {"Ceil", -0.5}}};
  require(ways.contains(mode), "its rounding_mode '{}' is not supported", mode);
  const ValueId size = node.add("Add", {node.add("Abs", {x}), node.number(ways.at(mode).second)});
  const ValueId whole = node.add(ways.at(mode).first, {size});
  return node.add("Mul", {node.add("Sign", {x}), whole});
}

ValueId clipped(Rewriter& node, ValueId x, Codes codes) {
  return node.add("Clip", {x, node.number(codes.low), node.number(codes.high)});
}

/// x / scale + zero point.
ValueId in_steps(Rewriter& node) {
  return node.add("Add", {node.add("Div", {node.id(0), node.id(1)}), node.id(2)});
}

/// A scale and a zero point as ONNX's own nodes take them.
struct QdqParameters {
  NodeInputs parameters;
  Attributes axis;
  DType storage = DType::kInt8;
  Codes codes;

  /// Absent unless the codes fit in 8 bits, the zero points are among them, and both change along one axis at
  /// most.
  static std::optional<QdqParameters> of(Rewriter& node, const Tensor& scale, const Tensor& zero,
                                         Codes codes) {
    const DType storage = codes.low < 0 ? DType::kInt8 : DType::kUint8;
    const Shape both = broadcast(scale.shape(), zero.shape());
    const auto is_long = [](int64_t size) { return size != 1; };
    const auto is_code = [&](double one) {
      return one == std::floor(one) && one >= codes.low && one <= codes.high;
    };
    if (codes.high > (codes.low < 0 ? INT8_MAX : UINT8_MAX) || codes.low >= codes.high ||
        std::ranges::count_if(both, is_long) > 1 || broadcast(both, node.shape(0)) != node.shape(0) ||
        !std::ranges::all_of(zero.to<double>(), is_code) ||
        !std::ranges::all_of(scale.to<double>(), [](double one) { return one > 0; }))
      return std::nullopt;
    const auto axis = std::ranges::find_if(both, is_long);
    const Shape shape = axis == both.end() ? Shape() : Shape{*axis};
    QdqParameters grid{
        .parameters = {node.add_constant(scale.broadcast_to(both).reshaped(shape)),
                       node.add_constant(zero.broadcast_to(both).reshaped(shape).cast(storage))},
        .storage = storage,
        .codes = codes};
    if (axis != both.end()) grid.axis["axis"] = int_attribute(axis - both.end());
    return grid;
  }

  void give(Rewriter& node, ValueId stored) const {
    const ValueId low = node.add_constant(Tensor::filled(storage, {}, codes.low));
    const ValueId high = node.add_constant(Tensor::filled(storage, {}, codes.high));
    if (codes.high - codes.low < UINT8_MAX) stored = node.add("Clip", {stored, low, high});
    node.give(node.add("DequantizeLinear", {stored, parameters[0], parameters[1]}, axis));
  }

  void give_rounded(Rewriter& node, ValueId real) const {
    give(node, node.add("QuantizeLinear", {real, parameters[0], parameters[1]}, axis));
  }
};

/// Gives (steps - zero) * scale, where the steps are whole numbers among `codes`.
void give_steps(Rewriter& node, ValueId steps, ValueId scale, ValueId zero, Codes codes) {
  const std::optional<QdqParameters> grid =
      QdqParameters::of(node, node.constant_of(scale), node.constant_of(zero), codes);
  if (grid && node.is_constant(0))
    return grid->give(node, node.add_constant(node.constant_of(steps).cast(grid->storage)));
  const ValueId real = node.add_main("Mul", {node.add("Sub", {steps, zero}), scale});
  if (!grid) return node.give(real);
  grid->give_rounded(node, real);
}

ValueId sign_of(Rewriter& node, ValueId x) {
  return node.add("Where", {node.add("Less", {x, node.number(0)}), node.number(-1), node.number(1)});
}

void rewrite_quant(Rewriter& node) {
  const double bits = one_number(node, 3);
  if (bits == 1 && node.flag("signed", true))
    return give_steps(node, sign_of(node, in_steps(node)), node.id(1), node.id(2), {-1, 1});
  const Codes codes = codes_of(node, bits);
  const std::string mode = rounding_of(node, "round");
  if (mode == "round" && !node.is_constant(0)) {
    if (const auto grid = QdqParameters::of(node, node.constant(1), node.constant(2), codes))
      return grid->give_rounded(node, node.id(0));
  }
  give_steps(node, rounded(node, clipped(node, in_steps(node), codes), mode), node.id(1), node.id(2), codes);
}

void rewrite_bipolar(Rewriter& node) {
  give_steps(node, sign_of(node, node.id(0)), node.id(1), node.number(0), {-1, 1});
}

/// Its first version has five inputs, and keeps the scale. Its second has the output's scale too, and
/// saturates.
void rewrite_trunc(Rewriter& node) {
  const bool is_first = node.inputs() == 5;
  const double divisor =
      is_first ? std::exp2(one_number(node, 3) - one_number(node, 4))
               : std::exp2(std::nearbyint(std::log2(one_number(node, 4) / one_number(node, 1))));
  const ValueId steps = node.add("Div", {node.add("Round", {in_steps(node)}), node.number(divisor)});
  const std::string mode = rounding_of(node, "floor");
  if (is_first)
    return node.give(
        node.add_main("Mul", {node.add("Sub", {rounded(node, steps, mode), node.id(2)}), node.id(1)}));
  const Codes codes = codes_of(node, one_number(node, 5));
  const ValueId whole = rounded(node, clipped(node, steps, codes), mode);
  give_steps(node, whole, node.id(4), node.add("Div", {node.id(2), node.number(divisor)}), codes);
}

}  // namespace

void add_qonnx_rewrites(RewriteRules& rules) {
  constexpr const char* kBecomes = "QuantizeLinear and DequantizeLinear, up to 8 bits";
  const Names attributes = {"narrow", "rounding_mode", "signed"};
  for (const std::string domain : {"qonnx.custom_op.general.", "finn.custom_op.general.", "onnx.brevitas."}) {
    rules.push_back({domain + "Quant", kBecomes, attributes, rewrite_quant});
    rules.push_back({domain + "BipolarQuant", kBecomes, Names(), rewrite_bipolar});
    rules.push_back({domain + "Trunc", "Div, Floor and Mul", attributes, rewrite_trunc});
  }
  rules.push_back({"qonnx.custom_op.general.IntQuant", kBecomes, attributes, rewrite_quant});
}

}  // namespace tilecast
