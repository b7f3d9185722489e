#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tilecast {

/// The numbers are ONNX's, and are stored in program files.
enum class DType : uint8_t {
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
};

/// IEEE binary16. Conversion to it rounds half to even.
struct Half {
  uint16_t bits = 0;

  Half() = default;
  explicit Half(double value);
  explicit operator double() const;
};

/// ONNX's number for bfloat16, which we hold as float32.
inline constexpr int64_t kOnnxBfloat16 = 16;
/// The upper half of the nearest such float32, half to even.
inline uint16_t bfloat_bits(float number) {
  const auto bits = std::bit_cast<uint32_t>(number);
  return std::isnan(number) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

std::optional<DType> dtype_from_onnx(int64_t code);
std::string_view dtype_name(DType dtype);
int64_t dtype_bytes(DType dtype);

inline bool is_float(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kFloat64;
}
inline bool is_8_bit(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUint8; }

/// Calls `work` with a zero of the C++ type that stores `dtype`.
template <class Work>
decltype(auto) with_type(DType dtype, Work&& work) {
  switch (dtype) {
    case DType::kFloat16: return work(Half{});
    case DType::kFloat64: return work(double{});
    case DType::kInt8: return work(int8_t{});
    case DType::kBool:
    case DType::kUint8: return work(uint8_t{});
    case DType::kInt16: return work(int16_t{});
    case DType::kUint16: return work(uint16_t{});
    case DType::kInt32: return work(int32_t{});
    case DType::kUint32: return work(uint32_t{});
    case DType::kInt64: return work(int64_t{});
    case DType::kUint64: return work(uint64_t{});
    case DType::kFloat32: break;
  }
  return work(float{});
}

}  // namespace tilecast
