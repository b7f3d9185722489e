#include <algorithm>

#include "kernels/gemm.hpp"
#include "ops/families.hpp"
#include "ops/sliding.hpp"

namespace tilecast {
namespace {

struct Convolution {
  Sliding sliding;
  int64_t batch;
  int64_t groups;
  int64_t group_inputs;
  int64_t group_outputs;
  bool transposed;

  Shape output_shape() const { return sliding.output_shape(batch, groups * group_outputs); }
  int64_t macs() const {
    return batch * (transposed ? sliding.input_pixels() : sliding.output_pixels()) * sliding.taps() * groups *
           group_inputs * group_outputs;
  }

  /// The weights as group x output x input x tap.
  Tensor by_group(const Tensor& weights) const {
    const int64_t taps = sliding.taps();
    const Shape shape = {groups, group_outputs, group_inputs, taps};
    if (!transposed) return weights.reshaped(shape);
    return weights.strided(shape, {group_inputs * group_outputs * taps, taps, group_outputs * taps, -1},
                           taps - 1);
  }
};

Convolution read_convolution(const NodeView& node, bool transposed) {
  const Shape& weights = node.shape(1);
  require(weights.size() >= 3 && node.type(1).count() > 0,
          "weights of shape {} are not those of a convolution", shape_text(weights));
  const Shape kernel(weights.begin() + 2, weights.end());
  const Sliding sliding = transposed ? Sliding::of_transposed(node, kernel) : Sliding::of(node, kernel);
  const int64_t groups = node.integer("group", 1);
  require(groups >= 1 && weights[0] % groups == 0, "{} groups do not divide weights of shape {}", groups,
          shape_text(weights));
  const int64_t first = weights[0] / groups;
  Convolution conv{.sliding = sliding,
                   .batch = node.shape(0)[0],
                   .groups = groups,
                   .group_inputs = transposed ? first : weights[1],
                   .group_outputs = transposed ? weights[1] : first,
                   .transposed = transposed};
  require(node.shape(0)[1] == groups * conv.group_inputs,
          "its input has shape {}, but its weights {} take {} channels", shape_text(node.shape(0)),
          shape_text(weights), groups * conv.group_inputs);
  element_count(conv.output_shape());
  return conv;
}

/// Gathers the windows of a stretch of output pixels into a matrix, and multiplies.
template <class T>
Tensor convolve(const Convolution& conv, const Tensor& input, const Tensor& weights, const Tensor& bias,
                DType dtype) {
  constexpr int64_t kStretch = 512;
  const int64_t taps = conv.sliding.taps();
  const int64_t in_pixels = conv.sliding.input_pixels();
  const int64_t pixels = conv.sliding.output_pixels();
  const int64_t depth = conv.group_inputs * taps;
  element_count({taps, pixels});
  std::vector<std::vector<int32_t>> sources(taps);
  for (int64_t tap = 0; tap < taps; ++tap) sources[tap] = conv.sliding.sources(tap);
  const std::vector<T> x = input.to<T>();
  const std::vector<T> w = conv.by_group(weights).to<T>();
  const std::vector<T> b = bias.present() ? bias.to<T>() : std::vector<T>(conv.groups * conv.group_outputs);
  std::vector<T> y(element_count(conv.output_shape()));
  std::vector<T> windows(depth * std::min(pixels, kStretch));
  std::vector<T> sums(conv.group_outputs * std::min(pixels, kStretch));
  for (int64_t part = 0; part < conv.batch * conv.groups; ++part) {
    const int64_t first_output = part % conv.groups * conv.group_outputs;
    for (const Range stretch : pieces({0, pixels}, kStretch)) {
      for (int64_t row = 0; row < depth; ++row) {
        const T* channel = &x[(part * conv.group_inputs + row / taps) * in_pixels];
        const int32_t* from = &sources[row % taps][stretch.begin];
        std::transform(from, from + stretch.size(), &windows[row * stretch.size()],
                       [=](int32_t at) { return at == kPadding ? T{} : channel[at]; });
      }
      gemm<T>({conv.group_outputs, depth, stretch.size()}, &w[first_output * depth], windows.data(),
              sums.data());
      for (int64_t out = 0; out < conv.group_outputs; ++out) {
        const T* line = &sums[out * stretch.size()];
        std::transform(line, line + stretch.size(),
                       &y[(part * conv.group_outputs + out) * pixels + stretch.begin],
                       [add = b[first_output + out]](T sum) { return sum + add; });
      }
    }
  }
  return Tensor::from(dtype, conv.output_shape(), y);
}

TileForm tile_form(const NodeView& node, const Convolution& conv) {
  const std::optional<Window> window = conv.sliding.window(conv.batch);
  if (!window) return form::HostOnly{kTooManyAxes};
  if (!node.is_constant(1) || !node.is_constant(2))
    return form::HostOnly{"its weights or its bias are not constant"};
  const auto arrange = [=](const Tensor& weights) {
    return conv.by_group(weights)
        .transposed({3, 0, 2, 1})
        .reshaped({weights.count() / conv.group_outputs, conv.group_outputs});
  };
  return form::Product{.window = *window,
                       .input_axis = 1,
                       .output_axis = 1,
                       .groups = conv.groups,
                       .arrange = arrange,
                       .weight_axis = conv.transposed ? 1 : 0,
                       .factor = 1,
                       .bias = node.has_input(2) ? node.constant(2).to<double>() : std::vector<double>()};
}

Operator bind_convolution(const NodeView& node, bool transposed) {
  const Convolution conv = read_convolution(node, transposed);
  const DType dtype = node.float_type(0).dtype;
  require(node.type(1).dtype == dtype, "its input is {}, but its weights are {}", node.type(0).text(),
          node.type(1).text());
  require(!node.has_input(2) || node.type(2).count() == conv.groups * conv.group_outputs,
          "its bias needs {} numbers", conv.groups * conv.group_outputs);
  const auto evaluate = [=](const Tensors& in) {
    return with_accumulator(dtype, [&](auto zero) {
      return convolve<decltype(zero)>(conv, in[0], in[1], optional_input(in, 2), dtype);
    });
  };
  Operator op = single({dtype, conv.output_shape()}, evaluate, tile_form(node, conv));
  op.macs = conv.macs();
  return op;
}

Operator bind_integer_convolution(const NodeView& node) {
  const Convolution conv = read_convolution(node, false);
  require(is_8_bit(node.type(0).dtype) && is_8_bit(node.type(1).dtype),
          "its input and weights must be 8-bit integers");
  const auto evaluate = [=](const Tensors& in) {
    Tensor weight_zero = optional_input(in, 3);
    if (weight_zero.present()) {
      Shape by_output(in[1].rank(), 1);
      by_output[0] = weight_zero.count();
      weight_zero = weight_zero.reshaped(by_output);
    }
    return convolve<double>(conv, less_zero_point(in[0], optional_input(in, 2)),
                            less_zero_point(in[1], weight_zero), {}, DType::kInt32);
  };
  Operator op = single({DType::kInt32, conv.output_shape()}, evaluate, form::HostOnly{kScalesAtRunTime});
  op.macs = conv.macs();
  return op;
}

}  // namespace

void add_convolution_rules(OperatorRules& rules) {
  constexpr const char* kOnTiles = "1-D to 3-D, with 8-bit input and constant 8-bit weights";
  std::vector<std::string> attributes = {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"};
  rules.push_back(
      {"Conv", attributes, kOnTiles, [](const NodeView& node) { return bind_convolution(node, false); }});
  rules.push_back({"ConvInteger", attributes, "", bind_integer_convolution});
  attributes.insert(attributes.end(), {"output_padding", "output_shape"});
  rules.push_back({"ConvTranspose", attributes, kOnTiles,
                   [](const NodeView& node) { return bind_convolution(node, true); }});
}

}  // namespace tilecast
