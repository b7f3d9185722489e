#pragma once

#include <optional>

#include "program/program.hpp"

namespace tilecast {

/// How a layer's windows are shared among replicas. Each takes a strip of the map's columns, so all work at
/// once as the rows stream by, and each needs only its own strip of the input and a margin.
class Strips {
 public:
  /// `input_width` is the period of the strips in which the input is made, or 1 if it has none.
  Strips(const Window& window, int64_t input_width);

  /// The most replicas that there can be.
  int64_t width() const { return width_; }
  PixelSet windows(int64_t replica, int64_t replicas) const;
  /// The input pixels that those windows read.
  PixelSet inputs(const PixelSet& windows) const;
  /// For each replica, its inputs in parts. A margin that several need is the same part in each, and so is
  /// multicast.
  std::vector<std::vector<PixelSet>> input_parts(int64_t replicas) const;
  /// About what share of the input the widest strip reads.
  double input_share(int64_t replicas) const;

 private:
  /// Absent if each window reads just the pixel of its own number.
  std::optional<WindowAxis> axis_;
  int64_t width_ = 1;
  /// Input pixels for each step along the axis: more than 1 if a map of one column is cut into bands of rows.
  int64_t scale_ = 1;
};

/// A set that has all the pixels of `wanted` that are in `made`, and none that are not in `made`.
std::optional<PixelSet> pixels_to_send(const PixelSet& made, const PixelSet& wanted, int64_t frame_pixels);

}  // namespace tilecast
