#include <algorithm>
#include <limits>

#include "ops/families.hpp"
#include "ops/sliding.hpp"

namespace tilecast {
namespace {

/// Calls `visit(output element, input element)` for each tap of each window that is not on padding.
template <class Visit>
void for_each_tap(const Sliding& sliding, int64_t planes, Visit&& visit) {
  const int64_t in_pixels = sliding.input_pixels();
  for (int64_t tap = 0; tap < sliding.taps(); ++tap) {
    const std::vector<int32_t> sources = sliding.sources(tap);
    int64_t output = 0;
    for (int64_t plane = 0; plane < planes; ++plane) {
      for (const int32_t source : sources) {
        if (source != kPadding) visit(output, plane * in_pixels + source);
        ++output;
      }
    }
  }
}

/// The same element's index if each plane were stored with its first axis fastest.
int64_t column_major(const Sliding& sliding, int64_t index) {
  const int64_t pixels = sliding.input_pixels();
  int64_t rest = index % pixels;
  int64_t flipped = 0;
  for (auto axis = sliding.axes.rbegin(); axis != sliding.axes.rend(); ++axis) {
    flipped = flipped * axis->input + rest % axis->input;
    rest /= axis->input;
  }
  return index / pixels * pixels + flipped;
}

TileForm pooling_form(const NodeView& node, const Sliding& sliding, PoolKind kind) {
  const std::optional<Window> window = sliding.window(node.shape(0)[0]);
  if (!window) return form::HostOnly{kTooManyAxes};
  return form::Pooling{kind, *window};
}

Sliding read_pool(const NodeView& node, bool global) {
  require(node.rank(0) >= 3, "its input has shape {}, but needs a batch, channels and space",
          shape_text(node.shape(0)));
  Sliding sliding = Sliding::of(
      node, global ? Shape(node.shape(0).begin() + 2, node.shape(0).end()) : node.integers("kernel_shape"));
  element_count({sliding.taps(), sliding.output_pixels()});
  for (const WindowAxis& axis : sliding.axes) {
    for (int64_t at = 0; at < axis.output; ++at)
      require(axis.counted_taps(at, false) > 0, "a window lies wholly on padding");
  }
  return sliding;
}

Operator bind_max_pool(const NodeView& node, bool global) {
  const Sliding sliding = read_pool(node, global);
  const TensorType type{node.type(0).dtype, sliding.output_shape(node.shape(0)[0], node.shape(0)[1])};
  const bool with_indices = node.has_output(1);
  const auto evaluate = [=, flipped = node.flag("storage_order")](const Tensors& in) {
    const std::vector<double> x = in[0].to<double>();
    std::vector<double> y(type.count());
    std::vector<int64_t> indices(y.size(), kPadding);
    for_each_tap(sliding, type.shape[0] * type.shape[1], [&](int64_t to, int64_t from) {
      if (indices[to] != kPadding && !(x[from] > y[to])) return;
      y[to] = x[from];
      indices[to] = from;
    });
    Tensors results = {Tensor::from(in[0].dtype(), type.shape, y)};
    if (flipped)
      std::ranges::transform(indices, indices.begin(),
                             [&](int64_t index) { return column_major(sliding, index); });
    if (with_indices) results.push_back(Tensor::from(DType::kInt64, type.shape, indices));
    return results;
  };
  if (with_indices)
    return {{type, {DType::kInt64, type.shape}}, evaluate, form::HostOnly{"its indices are read"}};
  return {{type}, evaluate, pooling_form(node, sliding, PoolKind::kMax)};
}

Operator bind_average_pool(const NodeView& node, bool global) {
  const Sliding sliding = read_pool(node, global);
  const TensorType type{node.float_type(0).dtype, sliding.output_shape(node.shape(0)[0], node.shape(0)[1])};
  const bool count_padding = node.flag("count_include_pad");
  const auto evaluate = [=](const Tensors& in) {
    const std::vector<double> x = in[0].to<double>();
    std::vector<double> y(type.count());
    for_each_tap(sliding, type.shape[0] * type.shape[1], [&](int64_t to, int64_t from) { y[to] += x[from]; });
    const int64_t pixels = sliding.output_pixels();
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      int64_t count = 1;
      int64_t rest = pixel;
      for (auto axis = sliding.axes.rbegin(); axis != sliding.axes.rend(); rest /= axis++->output) {
        count *= axis->counted_taps(rest % axis->output, count_padding);
      }
      for (int64_t at = pixel; at < std::ssize(y); at += pixels) y[at] /= static_cast<double>(count);
    }
    return Tensor::from(type.dtype, type.shape, y);
  };
  return single(
      type, evaluate,
      pooling_form(node, sliding, count_padding ? PoolKind::kAverageWithPadding : PoolKind::kAverage));
}

}  // namespace

void add_pool_rules(OperatorRules& rules) {
  constexpr const char* kOnTiles = "1-D to 3-D";
  const auto with = [](const char* own) {
    return std::vector<std::string>{"auto_pad", "ceil_mode", "dilations", "kernel_shape",
                                    "pads",     "strides",   own};
  };
  rules.push_back({"MaxPool", with("storage_order"), kOnTiles,
                   [](const NodeView& node) { return bind_max_pool(node, false); }});
  rules.push_back({"AveragePool", with("count_include_pad"), kOnTiles,
                   [](const NodeView& node) { return bind_average_pool(node, false); }});
  rules.push_back(
      {"GlobalMaxPool", {}, kOnTiles, [](const NodeView& node) { return bind_max_pool(node, true); }});
  rules.push_back({"GlobalAveragePool", {}, kOnTiles, [](const NodeView& node) {
                     return bind_average_pool(node, true);
                   }});
}

}  // namespace tilecast
