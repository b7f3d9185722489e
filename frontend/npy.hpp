// NumPy's .npy format, versions 1 to 3 (NEP 1).
#pragma once

#include <string>
#include <string_view>

#include "ir/tensor.hpp"

namespace tilecast {

struct NpyHeader {
  TensorType type;
  bool big_endian = false;
  bool fortran_order = false;
  int64_t data_offset = 0;
};

/// No header that we read is longer.
inline constexpr int64_t kMaxNpyHeader = 1 << 16;

bool is_npy(std::string_view start);
/// `start` is the file's first bytes. Refuses a header that promises another size than `file_bytes`.
NpyHeader parse_npy_header(std::string_view start, int64_t file_bytes);
/// `data` as an array of `shape`: the whole file's, or in C order a run of its first axis.
Tensor decode_npy_data(const NpyHeader& header, const Shape& shape, std::string_view data);
Tensor parse_npy(std::string_view file);

/// What goes before the bytes of a row-major array.
std::string npy_header(const TensorType& type);

}  // namespace tilecast
