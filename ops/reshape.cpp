// Operators that keep every element of one tensor, in another shape or order.
#include <algorithm>
#include <numeric>

#include "ops/families.hpp"

namespace tilecast {
namespace {

Operator reshaping(const NodeView& node, const Shape& shape) {
  require(element_count(shape) == node.type(0).count(), "cannot give shape {} to a tensor of shape {}",
          shape_text(shape), shape_text(node.shape(0)));
  return single(
      {node.type(0).dtype, shape}, [=](const Tensors& in) { return in[0].reshaped(shape); },
      form::Rearrange{});
}

Operator bind_reshape(const NodeView& node) {
  Shape shape = node.constant(1).to<int64_t>();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0 || node.flag("allowzero")) continue;
    require(axis < node.shape(0).size(), "dimension {} is to be copied, but the input has no such axis",
            axis);
    shape[axis] = node.shape(0)[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = node.type(0).count() / std::max<int64_t>(1, element_count(shape));
  }
  return reshaping(node, shape);
}

Operator bind_flatten(const NodeView& node) {
  const int64_t rank = node.rank(0);
  const int64_t given = node.integer("axis", 1);
  const int64_t axis = given == rank ? rank : resolve_axis(given, rank);
  return reshaping(node, {extent(node.shape(0), 0, axis), extent(node.shape(0), axis, rank)});
}

Operator bind_squeeze(const NodeView& node) {
  const auto axes = resolve_axes(node.list("axes", 1).value_or(Shape()), node.rank(0));
  Shape shape;
  for (int64_t axis = 0; axis < node.rank(0); ++axis) {
    const int64_t size = node.shape(0)[axis];
    const bool dropped = axes.empty() ? size == 1 : std::ranges::count(axes, axis) > 0;
    require(!dropped || size == 1, "axis {} has size {}, so it cannot be squeezed", axis, size);
    if (!dropped) shape.push_back(size);
  }
  return reshaping(node, shape);
}

Operator bind_unsqueeze(const NodeView& node) {
  const auto given = node.list("axes", 1);
  if (!given) refuse("its axes are missing");
  auto axes = resolve_axes(*given, node.rank(0) + std::ssize(*given));
  std::ranges::sort(axes);
  Shape shape = node.shape(0);
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return reshaping(node, shape);
}

Operator bind_transpose(const NodeView& node) {
  Shape reversed(node.rank(0));
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Shape order = resolve_axes(node.integers("perm", reversed), node.rank(0));
  require(std::ssize(order) == node.rank(0), "perm has {} axes, but the input has {}", order.size(),
          node.rank(0));
  Shape shape;
  for (const int64_t axis : order) shape.push_back(node.shape(0)[axis]);
  return single(
      {node.type(0).dtype, shape}, [=](const Tensors& in) { return in[0].transposed(order); },
      form::Rearrange{});
}

/// Views the input as `split`, transposes it, and views the result as `shape`.
Operator shuffling(const NodeView& node, const Shape& split, const Shape& order, const Shape& shape) {
  require(element_count(split) == node.type(0).count(), "blocksize does not divide a tensor of shape {}",
          shape_text(node.shape(0)));
  return single(
      {node.type(0).dtype, shape},
      [=](const Tensors& in) { return in[0].reshaped(split).transposed(order).reshaped(shape); },
      form::Rearrange{});
}

int64_t block_size(const NodeView& node) {
  const int64_t block = node.integer("blocksize");
  require(node.rank(0) == 4 && block >= 1 && block <= (1 << 15),
          "it takes a 4-D tensor and a blocksize of 1 or more");
  return block;
}

Operator bind_depth_to_space(const NodeView& node) {
  const int64_t block = block_size(node);
  const Shape& in = node.shape(0);
  const int64_t depth = in[1] / (block * block);
  const Shape shape = {in[0], depth, in[2] * block, in[3] * block};
  if (node.choice("mode", {"DCR", "CRD"}) == "DCR")
    return shuffling(node, {in[0], block, block, depth, in[2], in[3]}, {0, 3, 4, 1, 5, 2}, shape);
  return shuffling(node, {in[0], depth, block, block, in[2], in[3]}, {0, 1, 4, 2, 5, 3}, shape);
}

Operator bind_space_to_depth(const NodeView& node) {
  const int64_t block = block_size(node);
  const Shape& in = node.shape(0);
  return shuffling(node, {in[0], in[1], in[2] / block, block, in[3] / block, block}, {0, 3, 5, 1, 2, 4},
                   {in[0], in[1] * block * block, in[2] / block, in[3] / block});
}

Operator bind_dropout(const NodeView& node) {
  const bool trains = node.has_input(2) && node.constant(2).to<double>() != std::vector{0.0};
  require(!trains || (node.has_input(1) && node.constant(1).to<double>() == std::vector{0.0}),
          "it is in training mode; export the model for inference");
  if (!node.has_output(1)) return reshaping(node, node.shape(0));
  const TensorType mask{node.opset() < 10 ? node.type(0).dtype : DType::kBool, node.shape(0)};
  return {{node.type(0), mask},
          [=](const Tensors& in) {
            return Tensors{in[0], Tensor::filled(mask.dtype, mask.shape, 1)};
          },
          form::HostOnly{"its mask is read"}};
}

}  // namespace

void add_reshape_rules(OperatorRules& rules) {
  rules.insert(
      rules.end(),
      {
          {"Identity", {}, "always", [](const NodeView& node) { return reshaping(node, node.shape(0)); }},
          {"Dropout", {"ratio", "seed"}, "unless its mask is read", bind_dropout},
          {"Reshape", {"allowzero"}, kOnTilesAsBoxes, bind_reshape},
          {"Flatten", {"axis"}, kOnTilesAsBoxes, bind_flatten},
          {"Squeeze", {"axes"}, kOnTilesAsBoxes, bind_squeeze},
          {"Unsqueeze", {"axes"}, kOnTilesAsBoxes, bind_unsqueeze},
          {"Transpose", {"perm"}, kOnTilesAsBoxes, bind_transpose},
          {"DepthToSpace", {"blocksize", "mode"}, "", bind_depth_to_space},
          {"SpaceToDepth", {"blocksize"}, "", bind_space_to_depth},
      });
}

}  // namespace tilecast
