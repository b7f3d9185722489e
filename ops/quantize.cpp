// ONNX's quantization operators, as they run when the parser cannot absorb them, and the node types of our
// own.
#include "ops/quantize.hpp"

#include <algorithm>
#include <cmath>

#include "ops/families.hpp"

namespace tilecast {
namespace {

constexpr const char* kAbsorbed = "absorbed into the tensor, if its scale is constant";

DType named_type(const NodeView& node, const char* attribute, DType otherwise) {
  if (node.integer(attribute, 0) == 0) return otherwise;
  const std::optional<DType> dtype = dtype_from_onnx(node.integer(attribute));
  if (!dtype)
    refuse("{} is ONNX element type {}, which is not supported", attribute, node.integer(attribute));
  return *dtype;
}

/// Where a Quantize or a Dequantize node's scales lie.
struct Spacing {
  int64_t axis = 1;
  int64_t block = 0;

  explicit Spacing(const NodeView& node)
      : axis(node.integer("axis", 1)), block(node.integer("block_size", 0)) {
    node.float_type(1);
    if (block == 0) return;
    axis = resolve_axis(axis, node.rank(0));
    Shape blocks = node.shape(0);
    require(block > 0 && block <= kMaxElements, "its block_size is {}, but must be from 1 to {}", block,
            kMaxElements);
    blocks[axis] = ceil_div(blocks[axis], block);
    require(node.shape(1) == blocks && (!node.has_input(2) || node.shape(2) == blocks),
            "with blocks of {}, its scales and zero points need shape {}", block, shape_text(blocks));
  }

  /// Calls `work(tensor, quantization)`. With blocks, each element is given a scale of its own.
  template <class Work>
  Tensor apply(const Tensors& in, DType storage, const Work& work) const {
    const Tensor& x = in[0];
    if (block == 0) return work(x, make_quantization(storage, in[1], optional_input(in, 2), x.shape(), axis));
    std::vector<int32_t> picks(x.shape()[axis]);
    for (size_t i = 0; i < picks.size(); ++i) picks[i] = static_cast<int32_t>(i / block);
    const Shape flat = {x.count()};
    const auto spread = [&](const Tensor& blocks) {
      return blocks.present() ? take(blocks, axis, picks).reshaped(flat) : blocks;
    };
    return work(x.reshaped(flat),
                make_quantization(storage, spread(in[1]), spread(optional_input(in, 2)), flat, 0))
        .reshaped(x.shape());
  }

  /// The parser has absorbed any node that tiles could take.
  form::HostOnly form(const NodeView& node) const {
    if (block != 0) return {"its scales change by block, and tiles take one for an activation"};
    return {node.is_constant(1) && node.is_constant(2) ? "its input is plain integers" : kScalesAtRunTime};
  }
};

Operator bind_quantize(const NodeView& node) {
  const DType storage =
      node.has_input(2) ? node.type(2).dtype : named_type(node, "output_dtype", DType::kUint8);
  require(dtype_bytes(storage) <= 2 && !is_float(storage) && storage != DType::kBool, "cannot quantize to {}",
          dtype_name(storage));
  const Spacing spacing(node);
  return single(
      {storage, node.shape(0)}, [=](const Tensors& in) { return spacing.apply(in, storage, quantize); },
      spacing.form(node));
}

Operator bind_dequantize(const NodeView& node) {
  const DType dtype = named_type(node, "output_dtype", node.type(1).dtype);
  require(is_float(dtype), "cannot dequantize to {}", dtype_name(dtype));
  const Spacing spacing(node);
  const auto evaluate = [=](const Tensors& in) {
    return spacing.apply(in, in[0].dtype(), [=](const Tensor& codes, const Quantization& grid) {
      return dequantize(codes, grid, dtype);
    });
  };
  return single({dtype, node.shape(0)}, evaluate, spacing.form(node));
}

Operator bind_dynamic_quantize(const NodeView& node) {
  const auto evaluate = [](const Tensors& in) {
    float low = 0;
    float high = 0;
    for (const float x : in[0].to<float>()) {
      low = std::min(low, x);
      high = std::max(high, x);
    }
    require(std::isfinite(high - low), "its input is not finite");
    const float scale = (high - low) / 255 > 0 ? (high - low) / 255 : 1;
    const auto zero = static_cast<int32_t>(std::lrint(std::clamp(-low / scale, 0.0F, 255.0F)));
    return Tensors{quantize(in[0], {DType::kUint8, {scale}, {zero}}),
                   Tensor::filled(DType::kFloat32, {}, scale), Tensor::filled(DType::kUint8, {}, zero)};
  };
  return {{{DType::kUint8, node.float_type(0).shape}, {DType::kFloat32, {}}, {DType::kUint8, {}}},
          evaluate,
          form::HostOnly{kScalesAtRunTime}};
}

Operator bind_table(const NodeView& node) {
  const Value& input = node.value(0);
  if (!input.quantization || !input.is_plain_8_bit()) refuse("a table needs an 8-bit input");
  const form::Table table{
      node.tensor("table"),
      node.has("axis") ? std::optional(resolve_axis(node.integer("axis"), node.rank(0))) : std::nullopt};
  const AroundAxis around =
      table.axis ? AroundAxis(node.shape(0), *table.axis) : AroundAxis({1, node.type(0).count()}, 0);
  require(table.reals.count() == around.size * kTableSize, "the table has the wrong size");
  const auto evaluate = [=, grid = *input.quantization](const Tensors& in) {
    const std::vector<int32_t> codes = quantize(in[0], grid).to<int32_t>();
    const std::vector<double> reals = table.reals.to<double>();
    const int32_t lowest = grid.storage == DType::kInt8 ? -128 : 0;
    std::vector<double> y(codes.size());
    for (int64_t i = 0; i < std::ssize(y); ++i)
      y[i] = reals[i / around.inner % around.size * kTableSize + codes[i] - lowest];
    return Tensor::from(table.reals.dtype(), in[0].shape(), y);
  };
  return single({table.reals.dtype(), node.shape(0)}, evaluate, table);
}

Operator bind_fine_table(const NodeView& node) {
  const form::FineTable table{node.tensor("table"), node.real("first", 0), node.real("step", 1)};
  require(table.reals.count() == kFineTableSize, "the table has the wrong size");
  const auto evaluate = [=](const Tensors& in) {
    std::vector<int32_t> picks;
    for (const double x : in[0].to<double>())
      picks.push_back(static_cast<int32_t>(
          std::lrint(std::min(kFineTableSize - 1.0, std::max(0.0, (x - table.first) / table.step)))));
    return take(table.reals.reshaped({kFineTableSize}), 0, picks).reshaped(in[0].shape());
  };
  return single({table.reals.dtype(), node.shape(0)}, evaluate, table);
}

}  // namespace

std::optional<Quantization> fixed_quantization(const NodeView& node, DType storage) {
  const Spacing spacing(node);
  if (!node.is_constant(1) || !node.is_constant(2) || spacing.block != 0) return std::nullopt;
  return make_quantization(storage, node.constant(1), node.has_input(2) ? node.constant(2) : Tensor(),
                           node.shape(0), spacing.axis);
}

void add_quantize_rules(OperatorRules& rules) {
  const auto first_input = [](const Tensors& in) { return in[0]; };
  rules.insert(rules.end(),
               {
                   {"QuantizeLinear",
                    {"axis", "block_size", "output_dtype", "saturate", "precision"},
                    kAbsorbed,
                    bind_quantize},
                   {"DequantizeLinear", {"axis", "block_size", "output_dtype"}, kAbsorbed, bind_dequantize},
                   {"DynamicQuantizeLinear", {}, "", bind_dynamic_quantize},
                   {builtin::kTable, {"table", "axis"}, "", bind_table},
                   {builtin::kFineTable, {"table", "first", "step"}, "", bind_fine_table},
                   {builtin::kRound,
                    {},
                    "",
                    [=](const NodeView& node) {
                      return elementwise(single(node.type(0), first_input, form::Round{}));
                    }},
                   {builtin::kReinterpret,
                    {},
                    "",
                    [=](const NodeView& node) {
                      return single(node.value(0).stored_type(), first_input, form::Rearrange{});
                    }},
               });
}

}  // namespace tilecast
