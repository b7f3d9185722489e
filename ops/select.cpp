// Operators that join tensors, or choose and repeat their elements.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "ops/families.hpp"

namespace tilecast {
namespace {

Operator bind_concat(const NodeView& node) {
  TensorType type = node.type(0);
  const int64_t axis = resolve_axis(node.integer("axis"), type.rank());
  for (size_t input = 1; input < node.inputs(); ++input) {
    TensorType other = node.type(input);
    if (other.rank() == type.rank()) other.shape[axis] = type.shape[axis] += other.shape[axis];
    require(other == type, "cannot join {} and {} along axis {}", node.type(0).text(),
            node.type(input).text(), axis);
  }
  const auto evaluate = [=](const Tensors& in) {
    Tensor result(in[0].dtype(), type.shape);
    auto to = result.writable_bytes().begin();
    const int64_t outer = extent(type.shape, 0, axis);
    for (int64_t line = 0; line < outer; ++line) {
      for (const Tensor& part : in) {
        const int64_t bytes = std::ssize(part.bytes()) / outer;
        to = std::copy_n(part.bytes().begin() + line * bytes, bytes, to);
      }
    }
    return result;
  };
  return single(type, evaluate, form::Rearrange{node.inputs()});
}

Shape split_sizes(const NodeView& node, int64_t size) {
  if (const auto given = node.list("split", 1)) return *given;
  const int64_t parts = std::max<int64_t>(1, static_cast<int64_t>(node.outputs()));
  require(node.integer("num_outputs", parts) == parts, "num_outputs is not its number of outputs");
  Shape sizes(parts, ceil_div(size, parts));
  sizes.back() = size - (parts - 1) * sizes.front();
  return sizes;
}

Operator bind_split(const NodeView& node) {
  const int64_t axis = resolve_axis(node.integer("axis", 0), node.rank(0));
  const int64_t size = node.shape(0)[axis];
  const Shape sizes = split_sizes(node, size);
  require(sizes.size() == node.outputs() &&
              std::ranges::all_of(sizes, [=](int64_t part) { return part >= 0 && part <= size; }) &&
              std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) == size,
          "cannot split an axis of {} into {} outputs of sizes {}", size, node.outputs(), shape_text(sizes));
  std::vector<TensorType> types(sizes.size(), node.type(0));
  for (size_t i = 0; i < sizes.size(); ++i) types[i].shape[axis] = sizes[i];
  const auto evaluate = [=](const Tensors& in) {
    const Shape strides = strides_of(in[0].shape());
    Tensors parts;
    int64_t start = 0;
    for (const TensorType& type : types) {
      parts.push_back(in[0].strided(type.shape, strides, start));
      start += type.shape[axis] * strides[axis];
    }
    return parts;
  };
  return {types, evaluate, form::Rearrange{}};
}

Operator bind_slice(const NodeView& node) {
  const Shape starts = node.list("starts", 1).value_or(Shape());
  const Shape ends = node.list("ends", 2).value_or(Shape());
  Shape first_axes(starts.size());
  std::iota(first_axes.begin(), first_axes.end(), 0);
  const Shape axes = resolve_axes(node.list("axes", 3).value_or(first_axes), node.rank(0));
  const Shape steps = node.list("steps", 4).value_or(Shape(starts.size(), 1));
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "starts, ends, axes and steps differ in length");
  Shape shape = node.shape(0);
  Shape strides = strides_of(shape);
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    require(steps[i] != 0, "a step is 0");
    const int64_t size = shape[axes[i]];
    if (size == 0) continue;
    const int64_t step = std::clamp(steps[i], -size, size);
    const int64_t back = step < 0 ? 1 : 0;
    const int64_t start = std::clamp<int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, size - back);
    const int64_t end = std::clamp(ends[i] < 0 ? ends[i] + size : ends[i], -back, size - back);
    shape[axes[i]] = ceil_div(std::max<int64_t>(0, step < 0 ? start - end : end - start), std::abs(step));
    offset += start * strides[axes[i]];
    strides[axes[i]] *= step;
  }
  return single(
      {node.type(0).dtype, shape}, [=](const Tensors& in) { return in[0].strided(shape, strides, offset); },
      form::Rearrange{});
}

Operator bind_gather(const NodeView& node) {
  require(!is_float(node.type(1).dtype), "its indices are {}, but must be integers", node.type(1).text());
  const int64_t axis = resolve_axis(node.integer("axis", 0), node.rank(0));
  Shape shape = node.shape(0);
  const int64_t size = shape[axis];
  shape.insert(shape.erase(shape.begin() + axis), node.shape(1).begin(), node.shape(1).end());
  const auto evaluate = [=](const Tensors& in) {
    std::vector<int32_t> picks;
    for (const int64_t index : in[1].to<int64_t>()) {
      require(index >= -size && index < size, "index {} is outside an axis of size {}", index, size);
      picks.push_back(static_cast<int32_t>(index < 0 ? index + size : index));
    }
    return take(in[0], axis, picks).reshaped(shape);
  };
  return single(
      {node.type(0).dtype, shape}, evaluate,
      node.is_constant(1) ? TileForm(form::Rearrange{}) : form::HostOnly{"its indices are not constant"});
}

Operator bind_expand(const NodeView& node) {
  const Shape shape = broadcast(node.shape(0), node.constant(1).to<int64_t>());
  return single(
      {node.type(0).dtype, shape}, [=](const Tensors& in) { return in[0].broadcast_to(shape); },
      form::Rearrange{});
}

Operator bind_tile(const NodeView& node) {
  const Shape repeats = node.constant(1).to<int64_t>();
  require(std::ssize(repeats) == node.rank(0), "it has {} repeats for {} axes", repeats.size(), node.rank(0));
  element_count(repeats);
  Shape shape = node.shape(0);
  std::ranges::transform(shape, repeats, shape.begin(), std::multiplies<>());
  const auto evaluate = [=](const Tensors& in) {
    Tensor result = in[0];
    for (int64_t axis = 0; axis < result.rank(); ++axis) {
      std::vector<int32_t> picks(shape[axis]);
      for (size_t i = 0; i < picks.size(); ++i) picks[i] = static_cast<int32_t>(i % in[0].shape()[axis]);
      result = take(result, axis, picks);
    }
    return result;
  };
  return single({node.type(0).dtype, shape}, evaluate, form::Rearrange{});
}

}  // namespace

Tensor take(const Tensor& x, int64_t axis, const std::vector<int32_t>& picks, const Tensor& fill) {
  const AroundAxis around(x.shape(), axis);
  Shape shape = x.shape();
  shape[axis] = std::ssize(picks);
  Tensor result(x.dtype(), shape);
  if (result.count() == 0) return result;
  const int64_t size = dtype_bytes(x.dtype());
  const Tensor filling = fill.present() ? fill.reshaped({}).broadcast_to({around.inner}) : Tensor();
  std::byte* to = result.writable_bytes().data();
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    for (const int32_t pick : picks) {
      const std::byte* from =
          pick == kPadding ? filling.bytes().data() : x.bytes().data() + around.offset(outer, pick, 0) * size;
      to = std::copy_n(from, around.inner * size, to);
    }
  }
  return result;
}

TileForm windowed_form(PoolKind kind, std::vector<WindowAxis> axes) {
  const auto is_kept = [&](int64_t index) {
    const WindowAxis& axis = axes[index];
    std::vector<int32_t> all(axis.input);
    std::iota(all.begin(), all.end(), 0);
    return axis.kernel == 1 && axis.picks == all;
  };
  const int64_t rank = std::ssize(axes);
  // Channels first, or else last.
  const int64_t channels = rank >= 3 && !is_kept(1) ? rank - 1 : 1;
  if (rank < 3 || rank > 5 || !is_kept(0) || !is_kept(channels))
    return form::HostOnly{"it changes more than the planes, rows and columns of a feature map"};
  const int64_t batch = axes[0].input;
  axes.erase(axes.begin() + channels);
  axes.erase(axes.begin());
  return form::Pooling{.kind = kind,
                       .window = Window::over(batch, std::move(axes)),
                       .input_axis = channels,
                       .output_axis = channels};
}

TileForm picking_form(const Shape& input, const std::vector<std::vector<int32_t>>& picks, double fill) {
  std::vector<WindowAxis> axes;
  bool pads = false;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    axes.push_back(WindowAxis::picking(input[axis], picks[axis]));
    pads = pads || std::ranges::count(picks[axis], kPadding) > 0;
  }
  TileForm form = windowed_form(PoolKind::kPick, std::move(axes));
  if (auto* pooling = std::get_if<form::Pooling>(&form); pooling != nullptr && pads) pooling->fill = fill;
  return form;
}

void add_select_rules(OperatorRules& rules) {
  rules.insert(rules.end(), {
                                {"Concat", {"axis"}, kOnTilesAsBoxes, bind_concat},
                                {"Split", {"axis", "split", "num_outputs"}, kOnTilesAsBoxes, bind_split},
                                {"Slice", {"starts", "ends", "axes"}, kOnTilesAsBoxes, bind_slice},
                                {"Gather", {"axis"}, kOnTilesAsBoxes, bind_gather},
                                {"Expand", {}, kOnTilesAsBoxes, bind_expand},
                                {"Tile", {}, kOnTilesAsBoxes, bind_tile},
                            });
}

}  // namespace tilecast
