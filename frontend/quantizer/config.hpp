// Quant configs: our own YAML, and those of other tools.
#pragma once

#include <string_view>
#include "frontend/quantizer/encoding.hpp"

namespace tilecast {

struct TensorConfig {
  Encoding encoding;
  /// The tool rounds just there. Otherwise the encoding is used only if tiles must round there.
  bool rounds = false;
  /// If the tool gave it a type that tiles do not have, and so it stays float: "16-bit".
  std::string other_type;
};

/// An entry of our own YAML.
struct OperatorConfig {
  std::string name;
  std::string comment;
  bool is_float = false;
  std::optional<Encoding> weight;
  /// By the output's number.
  std::map<size_t, Encoding> outputs;
};

struct QuantConfig {
  /// As in "a TensorRT calibration cache".
  std::string kind;
  /// Ours names only the model's inputs here, and its other tensors by their operators.
  std::map<std::string, TensorConfig> tensors;
  std::vector<OperatorConfig> operators;
  bool is_ours = false;
  std::vector<std::string> notes;
};

inline constexpr int64_t kMaxConfigBytes = int64_t{1} << 30;

/// Any of the formats, told apart by content.
QuantConfig parse_quant_config(std::string_view text);

QuantConfig parse_own_config(std::string_view yaml);
std::string own_config_text(const QuantConfig& config);
/// Absent if it is JSON of no other tool.
std::optional<QuantConfig> parse_json_config(std::string_view json);

}  // namespace tilecast
