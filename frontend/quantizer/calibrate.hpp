// Step 3a: runs the float model on frames, one at a time.
#pragma once

#include "frontend/feeds.hpp"
#include "frontend/quantizer/annotate.hpp"

namespace tilecast {

/// Gives an interval to each activation that needs one. Refuses NaN and infinity.
void calibrate(Annotation& annotation, const Graph& origin, const Feeds& frames,
               const QuantizeOptions& options);

struct LayerNoise {
  std::string name;
  /// "Conv-Add-Relu".
  std::string operators;
  std::optional<int64_t> weight_bits;
  int64_t output_bits = 8;
  /// Signal to noise at its output, in dB: given the float model's inputs, rounded; and within the whole
  /// model.
  double alone_db = 0;
  double overall_db = 0;
};

struct Noise {
  /// The worst first.
  std::vector<LayerNoise> layers;
  std::vector<std::pair<std::string, double>> outputs_db;
  int64_t frames = 0;
};

/// Compares the two origin graphs on some of the frames. `rounded` names each site in `quantized`.
Noise measure_noise(const Annotation& annotation, const Graph& origin, const Graph& quantized,
                    const std::map<ValueId, std::string>& rounded, const Feeds& frames,
                    const QuantizeOptions& options);

/// Raises each of `peaks` to the greatest size that a float32 tensor has at that index of the axis.
void raise_peaks(std::vector<float>& peaks, const Tensor& tensor, int64_t axis);
/// For each of these values, the greatest size in each channel of its last axis, over all frames.
std::map<ValueId, std::vector<float>> channel_peaks(const Graph& origin, const std::set<ValueId>& values,
                                                    const Feeds& frames, const QuantizeOptions& options);

}  // namespace tilecast
