#pragma once

#include <optional>
#include <vector>

#include "ir/tensor.hpp"

namespace tilecast {

/// The codes that a tensor may hold, both ends included. Fewer than 256 take fewer than 8 bits.
struct CodeRange {
  int32_t low = -128;
  int32_t high = 127;

  /// All those of `bits` bits.
  static CodeRange of(int64_t bits, bool is_signed) {
    const int32_t low = is_signed ? -(1 << (bits - 1)) : 0;
    return {low, low + (1 << bits) - 1};
  }
  int64_t bits() const { return 32 - __builtin_clz((high - low) | 1); }
  bool has(int32_t code) const { return low <= code && code <= high; }
  bool operator==(const CodeRange&) const = default;
};

/// How integer codes stand for real numbers: real = scale * (code - zero point).
struct Quantization {
  DType storage = DType::kInt8;
  std::vector<float> scales = {1};
  std::vector<int32_t> zero_points = {0};
  /// The axis along which scales change. Absent when there is one for the whole tensor.
  std::optional<int64_t> axis;
  /// Set if 8-bit storage is only partly used: ONNX says so with a Clip of the codes.
  std::optional<CodeRange> narrow;

  /// One scale and 8 bits: what tiles take as activations.
  bool is_plain_8_bit() const { return !axis && is_8_bit(storage) && scales[0] > 0; }
  /// Of 8-bit storage.
  CodeRange codes() const { return narrow.value_or(CodeRange::of(8, storage != DType::kUint8)); }
  /// The same as tiles hold them: unsigned codes less 128.
  CodeRange codes_on_tiles() const {
    const int32_t shift = storage == DType::kUint8 ? 128 : 0;
    return {codes().low - shift, codes().high - shift};
  }
  int64_t bits() const { return narrow ? narrow->bits() : 8 * dtype_bytes(storage); }
  bool operator==(const Quantization&) const = default;
};

/// Reads the scale and zero point inputs of an ONNX operator, for a tensor of `shape`.
/// An absent zero point is zero. Refuses parameters that do not suit the shape.
Quantization make_quantization(DType storage, const Tensor& scale, const Tensor& zero_point,
                               const Shape& shape, int64_t axis);

/// For a size below 2^22. Adding and taking away 1.5 * 2^23 vectorizes anywhere.
inline float round_half_even(float x) { return (x + 0x1.8p23F) - 0x1.8p23F; }

/// As ONNX's QuantizeLinear: divide in float32, round half to even, saturate.
Tensor quantize(const Tensor& real, const Quantization& quantization);
Tensor dequantize(const Tensor& codes, const Quantization& quantization, DType dtype);

}  // namespace tilecast
