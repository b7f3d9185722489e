// Weights at other precisions. docs/variants.md has the layouts.
#pragma once

#include "frontend/onnx_file.hpp"
#include "frontend/safetensors.hpp"

namespace tilecast {

inline std::vector<std::string> variant_names() { return {"fp32", "fp16", "bf16", "fp8", "int8", "int4"}; }
inline constexpr int64_t kInt4Group = 64;

/// Gives `sink` the variant's file in pieces, and returns what the user should know of it.
std::vector<std::string> write_variant(const Safetensors& source, const std::string& variant,
                                       const std::function<void(std::string_view)>& sink);

struct LoadedWeights {
  /// For the tensors that were int4.
  std::map<std::string, int64_t> bits;
  std::vector<std::string> notes;
};

/// Puts a variant's tensors in place of the model's that have the same names.
LoadedWeights load_weights(OnnxModel& model, const Safetensors& file);

}  // namespace tilecast
