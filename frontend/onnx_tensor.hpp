#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "ir/quantization.hpp"
#include "ir/tensor.hpp"

namespace onnx {
class TensorProto;
}

namespace tilecast {

/// What holds an ONNX element type: float32 for bfloat16, and a byte for each 4-bit or 2-bit number. Absent
/// if nothing does.
std::optional<DType> holding_dtype(int64_t code);
/// Refuses an ONNX element type that nothing holds.
DType supported_dtype(int64_t code);
/// Absent unless it is an integer type of fewer than 8 bits.
std::optional<CodeRange> narrow_codes(int64_t code);

/// Reads a model's tensors, wherever their data is.
class TensorReader {
 public:
  explicit TensorReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// A tensor whose data is missing is filled with ones, unless it could decide a shape.
  Tensor read(const onnx::TensorProto& proto);
  /// What was first found missing. Empty if nothing was.
  const std::string& blank_reason() const { return blank_reason_; }
  int64_t blanks() const { return blanks_; }
  const std::set<std::filesystem::path>& files() const { return files_; }

 private:
  Tensor read_external(const onnx::TensorProto& proto, const TensorType& type);
  Tensor blank(const TensorType& type, const std::string& reason);

  std::filesystem::path folder_;
  std::string blank_reason_;
  int64_t blanks_ = 0;
  std::set<std::filesystem::path> files_;
  /// Of tensors that are not in the model's own file, whose size would otherwise bound them.
  int64_t outside_bytes_ = 0;
};

}  // namespace tilecast
