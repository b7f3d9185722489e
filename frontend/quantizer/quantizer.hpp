// A float model to a QDQ model, in three steps: partition, annotate, and calibrate and realize.
#pragma once

#include "frontend/converter.hpp"
#include "frontend/quantizer/calibrate.hpp"

namespace tilecast {

struct QuantizerReport {
  /// Our own YAML, which gives the same model again.
  std::string config;
  Noise noise;
  std::vector<std::string> notes;
};

/// `feeds` fixes the shapes. It is calibrated on if `calibrates`; otherwise the config must give every scale,
/// or, for Purpose::kTimingOnly and no config, the scales are made up.
QuantizerReport quantize_model(OnnxModel& file, Feeds& feeds, bool calibrates, Purpose purpose,
                               const QuantizeOptions& asked);
/// The origin graph that calibrating would give, but for its scales.
Graph with_made_up_scales(Graph written);

}  // namespace tilecast
