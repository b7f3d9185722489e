// The geometry that convolutions and pools share, over any number of spatial axes.
#pragma once

#include <optional>
#include <vector>

#include "ir/window.hpp"
#include "ops/node_view.hpp"

namespace tilecast {

struct Sliding {
  std::vector<WindowAxis> axes;

  /// From a node's strides, dilations, pads, auto_pad and ceil_mode. Input 0 is batch x channels x space.
  static Sliding of(const NodeView& node, const Shape& kernel);
  /// A ConvTranspose as a convolution over the spread-out input. Its kernel must be read back to front.
  static Sliding of_transposed(const NodeView& node, const Shape& kernel);

  Shape output_shape(int64_t batch, int64_t channels) const;
  int64_t input_pixels() const;
  int64_t output_pixels() const;
  int64_t taps() const;
  /// For each output pixel, the input pixel under one tap, or kPadding.
  std::vector<int32_t> sources(int64_t tap) const;
  /// Absent with more than three axes, which tiles do not take.
  std::optional<Window> window(int64_t batch) const;
};

inline constexpr const char* kTooManyAxes = "tiles take windows of at most three spatial axes";

}  // namespace tilecast
