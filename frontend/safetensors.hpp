// The safetensors format: the length of a JSON header, the header, and the tensors end to end.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "ir/shape.hpp"
#include "support/basics.hpp"

namespace tilecast {

struct StoredTensor {
  /// As the format names it: "F32", "BF16", "U8".
  std::string dtype;
  Shape shape;
  /// Where it lies, after the header.
  Range bytes;
  /// Which of the files has it.
  size_t shard = 0;

  /// Of the kinds that `decode_floats` takes.
  bool is_float() const;
  int64_t count() const;
};

struct SafetensorsHeader {
  std::map<std::string, StoredTensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// Refuses a header whose tensors do not exactly fill `data_bytes`.
SafetensorsHeader parse_safetensors_header(std::string_view json, int64_t data_bytes);

/// Tensors are read one at a time.
class Safetensors {
 public:
  /// One file; or the index that Hugging Face writes beside shards, or any of those; or the folder of either
  /// kind.
  explicit Safetensors(const std::filesystem::path& path);

  /// With the index first, if there is one.
  std::vector<std::filesystem::path> paths() const;

  const SafetensorsHeader& header() const { return header_; }
  std::string read(const StoredTensor& tensor) const;

 private:
  struct Shard {
    std::filesystem::path path;
    int64_t data_start = 0;
  };

  void add_shard(const std::filesystem::path& path);
  void read_index(const std::filesystem::path& path);

  std::optional<std::filesystem::path> index_;
  std::vector<Shard> shards_;
  SafetensorsHeader header_;
};

struct TensorToWrite {
  std::string name;
  std::string dtype;
  Shape shape;
  std::function<std::string()> bytes;
};

/// Gives `sink` the file in pieces. Wider elements come first, so that all are aligned.
void write_safetensors(std::vector<TensorToWrite> tensors, const std::map<std::string, std::string>& metadata,
                       const std::function<void(std::string_view)>& sink);

/// From F64, F32, F16, BF16, F8_E4M3 or F8_E5M2.
std::vector<float> decode_floats(const std::string& dtype, std::string_view bytes);
/// To F32, F16, BF16 or F8_E4M3, half to even. The last has no infinity, and saturates. Counts the finite
/// numbers that were too large in `overflows`.
std::string encode_floats(const std::string& dtype, const std::vector<float>& numbers, int64_t& overflows);

}  // namespace tilecast
