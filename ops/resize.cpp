// Resize and Upsample, one axis at a time.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "ops/families.hpp"

namespace tilecast {
namespace {

struct ResizedAxis {
  int64_t input = 1;
  int64_t output = 1;
  float scale = 1;
  float roi_begin = 0;
  float roi_end = 1;

  bool unchanged() const { return input == output && scale == 1 && roi_begin == 0 && roi_end == 1; }
};

struct Interpolation {
  std::string mode;
  std::string coordinates;
  std::string rounding;
  double cubic = -0.75;
  bool exclude_outside = false;
  bool antialias = false;
  double extrapolation = 0;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

/// In float32, as onnxruntime has it: which pixel is nearest can turn on the last bit.
float source_coordinate(const ResizedAxis& axis, const Interpolation& method, int64_t index) {
  const auto x = static_cast<float>(index);
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  if (method.coordinates == "asymmetric") return x / axis.scale;
  if (method.coordinates == "align_corners") return axis.output == 1 ? 0 : x * (input - 1) / (output - 1);
  if (method.coordinates == "tf_half_pixel_for_nn") return (x + 0.5F) / axis.scale;
  if (method.crops()) {
    if (axis.output == 1) return (axis.roi_begin + axis.roi_end) * (input - 1) / 2;
    return axis.roi_begin * (input - 1) + x * (axis.roi_end - axis.roi_begin) * (input - 1) / (output - 1);
  }
  if (method.coordinates == "pytorch_half_pixel" && axis.output == 1) return 0;
  const float shift =
      method.coordinates == "half_pixel_symmetric" ? input / 2 * (1 - output / (axis.scale * input)) : 0;
  return shift + (x + 0.5F) / axis.scale - 0.5F;
}

bool is_outside(float x, const ResizedAxis& axis, const Interpolation& method) {
  return method.crops() && !(x >= 0 && x <= static_cast<float>(axis.input - 1));
}

std::vector<int32_t> nearest_picks(const ResizedAxis& axis, const Interpolation& method) {
  std::vector<int32_t> picks(axis.output);
  std::iota(picks.begin(), picks.end(), 0);
  if (axis.unchanged()) return picks;
  for (int32_t& pick : picks) {
    const float x = source_coordinate(axis, method, pick);
    float nearest = std::floor(x);
    if (method.rounding == "ceil" || (method.rounding == "legacy" && axis.scale < 1)) nearest = std::ceil(x);
    if (method.rounding == "round_prefer_floor") nearest = std::ceil(x - 0.5F);
    if (method.rounding == "round_prefer_ceil") nearest = std::floor(x + 0.5F);
    pick = static_cast<int32_t>(is_outside(x, axis, method)
                                    ? kPadding
                                    : std::clamp<int64_t>(std::llrint(nearest), 0, axis.input - 1));
  }
  return picks;
}

/// The triangle, or Keys' cubic, at a distance from its centre.
double filter_weight(double distance, const Interpolation& method) {
  if (method.mode == "linear") return std::max(0.0, 1 - distance);
  const double a = method.cubic;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// The inputs that make one output, with weights that sum to 1. Empty outside a crop.
std::vector<std::pair<int64_t, double>> filter_taps(const ResizedAxis& axis, const Interpolation& method,
                                                    int64_t index) {
  const float x = source_coordinate(axis, method, index);
  if (is_outside(x, axis, method)) return {};
  const double squeeze = method.antialias ? std::min(1.0F, axis.scale) : 1;
  const double radius = (method.mode == "linear" ? 1 : 2) / squeeze;
  std::vector<std::pair<int64_t, double>> taps;
  double sum = 0;
  for (int64_t at = std::llrint(std::ceil(x - radius)); static_cast<double>(at) <= x + radius; ++at) {
    const double weight = filter_weight(std::abs(static_cast<double>(at) - x) * squeeze, method);
    if (weight == 0 || (method.exclude_outside && (at < 0 || at >= axis.input))) continue;
    taps.emplace_back(std::clamp<int64_t>(at, 0, axis.input - 1), weight);
    sum += weight;
  }
  for (auto& tap : taps) tap.second /= sum;
  return taps;
}

Tensor interpolate(const Tensor& x, const std::vector<ResizedAxis>& axes, const Interpolation& method) {
  std::vector<double> values = x.to<double>();
  Shape shape = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axes[axis].unchanged()) continue;
    const AroundAxis from(shape, axis);
    shape[axis] = axes[axis].output;
    const AroundAxis to(shape, axis);
    std::vector<double> result(element_count(shape));
    for (int64_t index = 0; index < to.size; ++index) {
      const auto taps = filter_taps(axes[axis], method, index);
      for (int64_t line = 0; line < to.outer * to.inner; ++line) {
        double sum = taps.empty() ? method.extrapolation : 0;
        for (const auto& [at, weight] : taps)
          sum += weight * values[from.offset(line / to.inner, at, line % to.inner)];
        result[to.offset(line / to.inner, index, line % to.inner)] = sum;
      }
    }
    values = std::move(result);
  }
  return Tensor::from(x.dtype(), shape, values);
}

/// One axis of a blend. Absent if an output lies outside a crop, or the weights overshoot too far.
std::optional<std::pair<WindowAxis, std::vector<int32_t>>> blended_axis(const ResizedAxis& axis,
                                                                        const Interpolation& method) {
  std::vector<std::map<int64_t, double>> outputs(axis.output);
  WindowAxis window = WindowAxis::picking(axis.input, std::vector<int32_t>(axis.output));
  for (int64_t index = 0; index < axis.output; ++index) {
    if (axis.unchanged()) outputs[index][index] = 1;
    for (const auto& [at, weight] :
         axis.unchanged() ? std::vector<std::pair<int64_t, double>>() : filter_taps(axis, method, index))
      outputs[index][at] += weight;
    if (outputs[index].empty()) return std::nullopt;
    window.picks[index] = static_cast<int32_t>(outputs[index].begin()->first);
    window.kernel = std::max(window.kernel, outputs[index].rbegin()->first - window.picks[index] + 1);
  }
  std::vector<int32_t> weights(element_count({axis.output, window.kernel}));
  for (int64_t index = 0; index < axis.output; ++index) {
    // The running sum is what is rounded, so that the weights add up to one exactly.
    double sum = 0;
    int64_t given = 0;
    for (const auto& [at, weight] : outputs[index]) {
      if (!(std::abs(sum += weight) <= kMostBlendGain)) return std::nullopt;
      given += weights[index * window.kernel + at - window.picks[index]] =
          static_cast<int32_t>(std::llround(sum * kBlendOne) - given);
    }
  }
  return blend_gain(weights, window.kernel) <= kMostBlendGain ? std::optional(std::pair(window, weights))
                                                              : std::nullopt;
}

TileForm blending_form(const std::vector<ResizedAxis>& axes, const Interpolation& method) {
  std::vector<WindowAxis> windows;
  BlendWeights weights;
  for (const ResizedAxis& axis : axes) {
    auto blended = blended_axis(axis, method);
    if (!blended)
      return form::HostOnly{"it reads outside its input, or its filter overshoots more than tiles allow"};
    windows.push_back(std::move(blended->first));
    weights.push_back(std::move(blended->second));
  }
  TileForm form = windowed_form(PoolKind::kBlend, std::move(windows));
  if (auto* pooling = std::get_if<form::Pooling>(&form)) {
    weights.erase(weights.begin() + pooling->input_axis);
    weights.erase(weights.begin());
    weights.insert(weights.begin(), 3 - weights.size(), {kBlendOne});
    pooling->weights = std::move(weights);
  }
  return form;
}

void scale_axis(ResizedAxis& axis, float scale, float rounding) {
  const float size = std::floor(static_cast<float>(axis.input) * scale + rounding);
  require(scale > 0 && size <= static_cast<float>(kMaxElements), "a scale of {} is out of range", scale);
  axis.scale = scale;
  axis.output = static_cast<int64_t>(size);
}

void fit_sizes(const NodeView& node, const Shape& named, std::vector<ResizedAxis>& axes) {
  const Shape sizes = node.constant(3).to<int64_t>();
  require(sizes.size() == named.size() && element_count(sizes) > 0, "sizes {} do not suit {} axes",
          shape_text(sizes), named.size());
  std::vector<float> scales;
  for (size_t i = 0; i < named.size(); ++i) {
    ResizedAxis& axis = axes[named[i]];
    axis.output = sizes[i];
    scales.push_back(axis.scale = static_cast<float>(sizes[i]) / static_cast<float>(axis.input));
  }
  const std::string policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch") return;
  for (const int64_t axis : named)
    scale_axis(axes[axis], policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales),
               0.5F);
}

std::vector<ResizedAxis> resized_axes(const NodeView& node, const Interpolation& method, bool legacy) {
  require(node.type(0).count() > 0, "its input is empty");
  std::vector<ResizedAxis> axes;
  Shape all;
  for (const int64_t size : node.shape(0)) {
    all.push_back(std::ssize(axes));
    axes.push_back({size, size});
  }
  const Shape named = resolve_axes(node.integers("axes", all), node.rank(0));
  if (method.crops()) {
    const std::vector<float> roi = node.constant(1).to<float>();
    require(roi.size() == 2 * named.size(), "roi has {} numbers for {} axes", roi.size(), named.size());
    for (size_t i = 0; i < named.size(); ++i)
      std::tie(axes[named[i]].roi_begin, axes[named[i]].roi_end) = std::tie(roi[i], roi[i + named.size()]);
  }
  if (node.has_input(3) && node.type(3).count() > 0) {
    fit_sizes(node, named, axes);
    return axes;
  }
  const std::vector<float> scales =
      (node.has("scales") ? node.tensor("scales") : node.constant(legacy ? 1 : 2)).to<float>();
  require(scales.size() == named.size(), "it has {} scales for {} axes", scales.size(), named.size());
  for (size_t i = 0; i < named.size(); ++i) scale_axis(axes[named[i]], scales[i], 0);
  return axes;
}

/// `legacy` is Upsample, and Resize before opset 11.
Operator bind_resize(const NodeView& node, bool legacy) {
  Interpolation method{.mode = node.choice("mode", {"nearest", "linear", "cubic", "bilinear"}),
                       .coordinates = "asymmetric",
                       .rounding = "legacy",
                       .cubic = node.real("cubic_coeff_a", -0.75),
                       .exclude_outside = node.flag("exclude_outside"),
                       .antialias = node.flag("antialias"),
                       .extrapolation = node.real("extrapolation_value", 0)};
  if (method.mode == "bilinear") method.mode = "linear";
  if (!legacy) {
    method.coordinates =
        node.choice("coordinate_transformation_mode",
                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                     "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
    method.rounding =
        node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  }
  const std::vector<ResizedAxis> axes = resized_axes(node, method, legacy);
  TensorType type{node.type(0).dtype, {}};
  for (const ResizedAxis& axis : axes) type.shape.push_back(axis.output);
  type.count();
  if (method.mode != "nearest") {
    return single(
        type, [=](const Tensors& in) { return interpolate(in[0], axes, method); },
        blending_form(axes, method));
  }
  std::vector<std::vector<int32_t>> picks(axes.size());
  std::ranges::transform(axes, picks.begin(),
                         [&](const ResizedAxis& axis) { return nearest_picks(axis, method); });
  const auto evaluate = [=](const Tensors& in) {
    Tensor result = in[0];
    for (int64_t axis = 0; axis < type.rank(); ++axis) {
      if (!axes[axis].unchanged())
        result = take(result, axis, picks[axis], Tensor::filled(result.dtype(), {}, method.extrapolation));
    }
    return result;
  };
  return single(type, evaluate, picking_form(node.shape(0), picks, method.extrapolation));
}

}  // namespace

void add_resize_rules(OperatorRules& rules) {
  constexpr const char* kOnTiles = "nearest, linear or cubic, on planes, rows and columns";
  rules.push_back({"Upsample", {"mode", "scales"}, kOnTiles, [](const NodeView& node) {
                     return bind_resize(node, true);
                   }});
  rules.push_back(
      {"Resize",
       {"mode", "coordinate_transformation_mode", "nearest_mode", "cubic_coeff_a", "exclude_outside",
        "extrapolation_value", "antialias", "axes", "keep_aspect_ratio_policy"},
       kOnTiles,
       [](const NodeView& node) { return bind_resize(node, node.opset() < 11); }});
}

}  // namespace tilecast
