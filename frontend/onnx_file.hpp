// ONNX files to plain nodes.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.hpp"

namespace tilecast {

inline constexpr int64_t kOldestOpset = 7;
/// The latest opset whose operators we have read. A later one is run by the same rules, with a note.
inline constexpr int64_t kNewestOpset = 25;

/// Protobuf's own limit. Larger models keep their weights in external data.
inline constexpr int64_t kMaxProtobufBytes = (int64_t{1} << 31) - 1;

/// An input as the model declares it.
struct DeclaredInput {
  struct Dimension {
    /// Absent if it is dynamic: symbolic, zero or negative.
    std::optional<int64_t> size;
    std::string symbol;
  };

  std::string name;
  DType dtype = DType::kFloat32;
  /// Absent if not even the rank is recorded.
  std::optional<std::vector<Dimension>> dimensions;

  static DeclaredInput fixed(const std::string& name, const TensorType& type);
  /// "[batch]x3x224x224", with ? for an unnamed dynamic dimension.
  std::string shape_text() const;
};

struct OnnxModel {
  /// Nodes are in order and have names of their own. Only constants have types.
  Graph graph;
  /// In the order of `graph.inputs`.
  std::vector<DeclaredInput> inputs;
  /// The fixed types that the file records for other values. They are used only where no rule can infer one.
  std::map<ValueId, TensorType> recorded_types;
  /// Why some weights have no data, and were filled with ones. Empty if all have.
  std::string blank_reason;
  std::set<std::string> blank_tensors;
  /// The files of external data that were read.
  std::vector<std::filesystem::path> data_files;
  /// For writing it again: its outputs as they are declared, by name, and its metadata.
  std::map<std::string, DeclaredInput> outputs;
  std::vector<std::pair<std::string, std::string>> metadata;
  /// It was quantized with no calibration, only to be timed.
  bool has_made_up_scales = false;
  /// All that the file records of its values' types, with their dynamic dimensions.
  std::map<ValueId, DeclaredInput> declared_values;
  /// What the user should know of how it was read.
  std::vector<std::string> notes;
};

/// External data must lie in `folder`, or below it.
OnnxModel parse_onnx(std::string_view bytes, const std::filesystem::path& folder);
OnnxModel read_onnx(const std::filesystem::path& path);
/// With all its weights inside. Refuses a model that is too large for that.
std::string encode_onnx(const OnnxModel& model);
/// A TensorProto, as in ONNX's test data.
Tensor parse_onnx_tensor(std::string_view bytes);

}  // namespace tilecast
