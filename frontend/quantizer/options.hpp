#pragma once

#include <functional>
#include <string_view>

#include "frontend/quantizer/config.hpp"

namespace tilecast {

struct QuantizeOptions {
  Method method = Method::kMinMax;
  /// Of the values, the share in per cent that each end of the range keeps.
  double percentile = 99.99;
  bool symmetric = false;
  bool per_tensor = false;
  bool power_of_two = false;
  /// "N" for every layer, or "NODE=N" for the layers that have a node of that name or type.
  std::vector<std::string> weight_bits;
  std::vector<std::string> activation_bits;
  /// Names or types of nodes.
  std::vector<std::string> float_operators;
  std::optional<QuantConfig> config;
  /// The bits of weights that came from a narrow variant, by tensor name. Any other choice overrides these.
  std::map<std::string, int64_t> stored_bits;
  /// Whether to work out each layer's signal-to-noise ratio.
  bool measures_noise = false;
  std::function<void(std::string_view task, double done, int64_t total)> progress;
  /// A sequence model too gets one scale for each tensor, and its attention and norms stay on the host.
  bool static_scales = false;
  /// In a sequence model, how many input channels share a scale of the weights. All do if it is absent.
  std::optional<int64_t> weight_group;
};

}  // namespace tilecast
