#pragma once

#include <span>
#include <vector>

#include "frontend/quantizer/encoding.hpp"

namespace tilecast {

/// The values of a tensor over any number of frames, in a fixed amount of memory.
class Histogram {
 public:
  /// Every value will lie within `whole`.
  explicit Histogram(Interval whole) : whole_(whole), counts_(kBins) {}

  void add(std::span<const float> values);

  /// Leaves out 100 - `percent` per cent of the values at each end.
  Interval by_percentile(double percent) const;
  /// The interval whose grid, made as `encoding` says, gives the least squared error; and that which loses
  /// the least information, as in Migacz, "8-bit Inference with TensorRT", 2017.
  Interval by_least_error(const Encoding& encoding) const;
  Interval by_entropy(const Encoding& encoding) const;

 private:
  static constexpr int64_t kBins = 4096;

  double place(double bin) const { return whole_.low + (double{whole_.high} - whole_.low) * bin / kBins; }
  double squared_error(const Quantization& grid) const;
  double divergence(const Quantization& grid) const;
  Interval search(Encoding encoding, double (Histogram::*cost)(const Quantization&) const) const;

  Interval whole_;
  /// Every grid has zero exactly, and after a ReLU it would swamp its bin.
  int64_t zeros_ = 0;
  std::vector<int64_t> counts_;
};

}  // namespace tilecast
