#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "ir/step.hpp"
#include "kernels/pixels.hpp"

namespace tilecast {

/// Runs vector steps on a stream of pixels, frame after frame.
class VectorPipeline {
 public:
  /// Takes the lanes of one pixel, which it may overwrite, and the pixel's number in its stream.
  using Sink = std::function<void(int32_t* lanes, int64_t pixel)>;

  /// `sides` are the operands that the steps name; they must outlive the pipeline. `out` gets each result.
  VectorPipeline(const std::vector<Step>& steps, int64_t channels, Requant requant,
                 const std::vector<const PixelRing*>& sides, Sink out);

  /// Pixels come in rising order. None that a Pool reads may be left out.
  void push(int32_t* lanes, int64_t pixel) const { first_(lanes, pixel); }

 private:
  Sink first_;
};

}  // namespace tilecast
