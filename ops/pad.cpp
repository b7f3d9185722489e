#include <algorithm>
#include <numeric>

#include "ops/families.hpp"

namespace tilecast {
namespace {

/// The input coordinate for each output one. A negative pad crops, before the other side is padded.
std::vector<int32_t> padded_axis(int64_t size, int64_t before, int64_t after, const std::string& mode) {
  require(std::max(before, after) <= kMaxElements && std::min(before, after) >= -size &&
              size + before + after >= 0,
          "pads of {} and {} do not suit an axis of {}", before, after, size);
  const int64_t first = std::max<int64_t>(0, -before);
  const int64_t kept = size - first - std::max<int64_t>(0, -after);
  std::vector<int32_t> picks(element_count({size + before + after}));
  require(kept > 0 || picks.empty() || mode == "constant",
          "an empty axis can be padded only with a constant");
  const auto modulo = [](int64_t a, int64_t b) { return (a % b + b) % b; };
  for (int64_t i = 0; i < std::ssize(picks); ++i) {
    int64_t at = i - before - first;
    if (mode == "edge") at = std::clamp<int64_t>(at, 0, kept - 1);
    if (mode == "wrap") at = modulo(at, kept);
    if (mode == "reflect") at = kept == 1 ? 0 : kept - 1 - std::abs(modulo(at, 2 * kept - 2) - (kept - 1));
    picks[i] = static_cast<int32_t>(at >= 0 && at < kept ? first + at : kPadding);
  }
  return picks;
}

Operator bind_pad(const NodeView& node) {
  const int64_t rank = node.rank(0);
  const std::string mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  Shape all(rank);
  std::iota(all.begin(), all.end(), 0);
  const Shape axes = resolve_axes(node.list("axes", 3).value_or(all), rank);
  const Shape pads = node.list("pads", 1).value_or(Shape());
  require(pads.size() == 2 * axes.size(), "it has {} pads for {} axes", pads.size(), axes.size());
  require(!node.has_input(2) || node.type(2).count() == 1, "its constant must be one number");
  TensorType type = node.type(0);
  std::vector<std::vector<int32_t>> picks;
  for (const int64_t size : type.shape) picks.push_back(padded_axis(size, 0, 0, mode));
  for (size_t i = 0; i < axes.size(); ++i) {
    picks[axes[i]] = padded_axis(type.shape[axes[i]], pads[i], pads[i + axes.size()], mode);
    type.shape[axes[i]] = std::ssize(picks[axes[i]]);
    type.count();
  }
  const double value = node.real("value", 0);
  const auto evaluate = [=](const Tensors& in) {
    const Tensor fill = (optional_input(in, 2).present() ? in[2] : real_scalar(value)).cast(in[0].dtype());
    Tensor result = in[0];
    for (const int64_t axis : axes) result = take(result, axis, picks[axis], fill);
    return result;
  };
  if (!node.is_constant(2))
    return single(type, evaluate, form::HostOnly{"the value that it pads with is not constant"});
  return single(
      type, evaluate,
      picking_form(node.shape(0), picks, node.has_input(2) ? node.constant(2).to<double>()[0] : value));
}

}  // namespace

void add_pad_rules(OperatorRules& rules) {
  rules.push_back({"Pad",
                   {"mode", "pads", "value"},
                   "on planes, rows and columns; zeros before a Conv become its padding",
                   bind_pad});
}

}  // namespace tilecast
