// Constants, shapes, ranges and casts: mostly what a model computes its shapes with.
#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/families.hpp"

namespace tilecast {
namespace {

/// An operator whose output is known once it is bound.
Operator giving(const Tensor& value) {
  Operator op = single(value.type(), [=](const Tensors&) { return value; });
  op.reads_values = false;
  return op;
}

const std::vector<std::string>& constant_attributes() {
  static const std::vector<std::string> names = {"value", "value_float", "value_floats", "value_int",
                                                 "value_ints"};
  return names;
}

Operator bind_constant(const NodeView& node) {
  for (const std::string& name : constant_attributes()) {
    if (node.has(name)) return giving(node.tensor(name));
  }
  refuse("it has no value");
}

Operator bind_constant_of_shape(const NodeView& node) {
  const Tensor value = node.has("value") ? node.tensor("value") : Tensor(DType::kFloat32, {});
  require(value.count() == 1, "its value must be one number");
  const Shape shape = node.constant(0).to<int64_t>();
  return single({value.dtype(), shape},
                [=](const Tensors&) { return value.reshaped({}).broadcast_to(shape); });
}

Operator bind_shape(const NodeView& node) {
  const int64_t rank = node.rank(0);
  const auto limit = [=](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = limit(node.integer("start", 0));
  const int64_t end = std::max(start, limit(node.integer("end", rank)));
  return giving(Tensor::from(DType::kInt64, {end - start},
                             Shape(node.shape(0).begin() + start, node.shape(0).begin() + end)));
}

Operator bind_range(const NodeView& node) {
  const auto number = [&](size_t input) {
    require(node.type(input).count() == 1, "input {} must be one number", input);
    return node.constant(input).to<double>()[0];
  };
  const double start = number(0);
  const double step = number(2);
  const double count = std::ceil((number(1) - start) / step);
  require(step != 0 && count <= kMaxElements, "its step is 0, or its range is too long");
  const TensorType type{node.type(0).dtype, {static_cast<int64_t>(std::max(count, 0.0))}};
  return single(type, [=](const Tensors&) {
    std::vector<double> values(type.count());
    for (size_t i = 0; i < values.size(); ++i) values[i] = start + static_cast<double>(i) * step;
    return Tensor::from(type.dtype, type.shape, values);
  });
}

constexpr const char* kNoCast = "tiles cast only to a wider float, or inside a table";

Operator casting(const NodeView& node, DType dtype) {
  const bool keeps_values = is_float(node.type(0).dtype) && is_float(dtype) &&
                            dtype_bytes(dtype) >= dtype_bytes(node.type(0).dtype);
  return elementwise(single(
      {dtype, node.shape(0)}, [=](const Tensors& in) { return in[0].cast(dtype); },
      keeps_values ? TileForm(form::Affine{real_scalar(1), real_scalar(0)}) : form::HostOnly{kNoCast}));
}

Tensor rounded_to_bfloat(const Tensor& x) {
  std::vector<float> values = x.to<float>();
  for (float& value : values) value = std::bit_cast<float>(uint32_t{bfloat_bits(value)} << 16);
  return Tensor::from(DType::kFloat32, x.shape(), values);
}

Operator bind_cast(const NodeView& node) {
  if (node.integer("to") == kOnnxBfloat16) {
    return elementwise(single(
        {DType::kFloat32, node.shape(0)}, [](const Tensors& in) { return rounded_to_bfloat(in[0]); },
        form::HostOnly{kNoCast}));
  }
  const std::optional<DType> dtype = dtype_from_onnx(node.integer("to"));
  if (!dtype) refuse("ONNX element type {} is not supported", node.integer("to"));
  return casting(node, *dtype);
}

}  // namespace

void add_generator_rules(OperatorRules& rules) {
  constexpr const char* kFolded = "folded away";
  rules.insert(
      rules.end(),
      {
          {"Constant", constant_attributes(), kFolded, bind_constant},
          {"ConstantOfShape", {"value"}, kFolded, bind_constant_of_shape},
          {"Shape", {"start", "end"}, kFolded, bind_shape},
          {"Size",
           {},
           kFolded,
           [](const NodeView& node) {
             return giving(Tensor::from(DType::kInt64, {}, Shape{node.type(0).count()}));
           }},
          {"Range", {}, kFolded, bind_range},
          {"Cast", {"to", "saturate", "round_mode"}, "to a wider float, or inside a table", bind_cast},
          {builtin::kPortCast,
           {"to", "saturate", "round_mode"},
           "",
           [](const NodeView& node) {
             const Operator cast = bind_cast(node);
             return Operator{cast.outputs, cast.evaluate, form::HostOnly{""}};
           }},
          {"CastLike",
           {"saturate", "round_mode"},
           "as Cast",
           [](const NodeView& node) { return casting(node, node.type(1).dtype); }},
      });
}

}  // namespace tilecast
