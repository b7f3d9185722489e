// Quant configs: our own YAML, and those of other tools.
#pragma once

#include <functional>
#include <string_view>

#include "frontend/quantizer/encoding.hpp"

namespace tilecast {

struct TensorConfig {
  Encoding encoding;
  /// The tool rounds just there. Otherwise the encoding is used only if tiles must round there.
  bool rounds = false;
  /// If the tool gave it a type that tiles do not have, and so it stays float: "16-bit".
  std::string other_type;
  /// Why its scale cannot be used, with the place in the file. That is an error only if tiles must round
  /// there.
  std::string fault;
  /// If the tool does not round it, but lists it with the scale of another tensor: that tensor.
  std::string ruled_by;

  struct Use {
    /// Absent if it is float there.
    std::optional<Quantization> grid;
    bool rounds = false;
  };
  /// For a tool that lists it for the node that makes it and for each that reads it, by the node's name.
  std::map<std::string, Use> uses;
};

/// An entry of our own YAML.
struct OperatorConfig {
  std::string name;
  std::string comment;
  bool is_float = false;
  std::optional<Encoding> weight;
  /// By the output's number.
  std::map<size_t, Encoding> outputs;
  /// By the input's number: rounded for this node alone.
  std::map<size_t, Encoding> inputs;

  struct Tokens {
    int64_t bits = 8;
    /// What each channel is divided by, and its weights multiplied by. May be empty.
    std::vector<float> smoothing;
  };
  /// Set if each token of its input has a scale of its own.
  std::optional<Tokens> tokens;
};

struct QuantConfig {
  /// As in "a TensorRT calibration cache".
  std::string kind;
  /// Ours names only the model's inputs here, and its other tensors by their operators.
  std::map<std::string, TensorConfig> tensors;
  std::vector<OperatorConfig> operators;
  bool is_ours = false;
  std::vector<std::string> notes;
  /// The tool lists all that it rounds, so what is absent is float.
  bool is_complete = false;
  /// Weights' scales that name no axis are along the output channels. PPQ's need not be.
  bool goes_by_output_channel = true;
  /// The tool lists the weights of every layer that it rounds, though not every activation.
  bool lists_all_weights = false;
  /// The operators are those of the model with its products split into groups of this many channels.
  std::optional<int64_t> weight_group;
};

inline constexpr int64_t kMaxConfigBytes = int64_t{1} << 30;

/// Any of the formats, told apart by content.
QuantConfig parse_quant_config(std::string_view text);

QuantConfig parse_own_config(std::string_view yaml);
std::string own_config_text(const QuantConfig& config);
/// Calls `read`. A scale that is out of range becomes the config's `fault`.
TensorConfig deferring_faults(const std::string& place, const std::function<TensorConfig()>& read);
/// Absent if it is JSON of no other tool.
std::optional<QuantConfig> parse_json_config(std::string_view json);

}  // namespace tilecast
