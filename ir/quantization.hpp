#pragma once

#include <optional>
#include <vector>

#include "ir/tensor.hpp"

namespace tilecast {

/// How integer codes stand for real numbers: real = scale * (code - zero point).
struct Quantization {
  DType storage = DType::kInt8;
  std::vector<float> scales = {1};
  std::vector<int32_t> zero_points = {0};
  /// The axis along which scales change. Absent when there is one for the whole tensor.
  std::optional<int64_t> axis;

  /// One scale and 8 bits: what tiles take as activations.
  bool is_plain_8_bit() const { return !axis && is_8_bit(storage) && scales[0] > 0; }
  bool operator==(const Quantization&) const = default;
};

/// Reads the scale and zero point inputs of an ONNX operator, for a tensor of `shape`.
/// An absent zero point is zero. Refuses parameters that do not suit the shape.
Quantization make_quantization(DType storage, const Tensor& scale, const Tensor& zero_point,
                               const Shape& shape, int64_t axis);

/// As ONNX's QuantizeLinear: divide in float32, round half to even, saturate.
Tensor quantize(const Tensor& real, const Quantization& quantization);
Tensor dequantize(const Tensor& codes, const Quantization& quantization, DType dtype);

}  // namespace tilecast
