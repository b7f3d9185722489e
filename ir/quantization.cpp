#include "ir/quantization.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/error.hpp"

namespace tilecast {
namespace {

/// Calls `work(first, end, scale, zero point)` for each run of elements that share their parameters.
template <class Work>
void for_each_run(const Shape& shape, const Quantization& quantization, Work&& work) {
  if (!quantization.axis)
    return work(0, element_count(shape), quantization.scales[0], quantization.zero_points[0]);
  const AroundAxis around(shape, *quantization.axis);
  for (int64_t run = 0; run < around.outer * around.size; ++run) {
    const int64_t channel = run % around.size;
    work(run * around.inner, (run + 1) * around.inner, quantization.scales[channel],
         quantization.zero_points[channel]);
  }
}

template <class Code>
Tensor quantize_to(const Tensor& real, const Quantization& quantization) {
  const Tensor floats = real.cast(DType::kFloat32);
  Tensor codes(quantization.storage, real.shape());
  const auto* from = floats.data<float>();
  auto* to = codes.writable<Code>();
  const CodeRange range = quantization.narrow.value_or(
      CodeRange{std::numeric_limits<Code>::min(), std::numeric_limits<Code>::max()});
  for_each_run(real.shape(), quantization,
               [from, to, range](int64_t first, int64_t end, float scale, int32_t zero) {
                 const auto low = static_cast<float>(range.low - zero);
                 const auto high = static_cast<float>(range.high - zero);
                 const float* in = from;
                 Code* out = to;
                 for (int64_t i = first; i < end; ++i) {
                   const float steps = std::min(high, std::max(low, in[i] / scale));
                   out[i] = static_cast<Code>(static_cast<int32_t>(round_half_even(steps)) + zero);
                 }
               });
  return codes;
}

}  // namespace

Quantization make_quantization(DType storage, const Tensor& scale, const Tensor& zero_point,
                               const Shape& shape, int64_t axis) {
  require(dtype_bytes(storage) <= 4 && !is_float(storage), "{} cannot hold quantized values",
          dtype_name(storage));
  require(scale.count() > 0, "the scale is empty");
  Quantization result{.storage = storage, .scales = scale.to<float>(), .zero_points = {0}};
  require(std::ranges::all_of(result.scales, [](float one) { return std::isfinite(one); }),
          "a scale is not a finite number");
  if (zero_point.present()) {
    require(zero_point.dtype() == storage, "the zero point is {}, but the values are {}",
            dtype_name(zero_point.dtype()), dtype_name(storage));
    result.zero_points = zero_point.to<int32_t>();
  }
  const size_t count = std::max(result.scales.size(), result.zero_points.size());
  if (result.scales.size() == 1) result.scales.resize(count, float{result.scales[0]});
  if (result.zero_points.size() == 1) result.zero_points.resize(count, int32_t{result.zero_points[0]});
  require(result.scales.size() == result.zero_points.size(), "there are {} scales but {} zero points",
          result.scales.size(), result.zero_points.size());
  if (count > 1) {
    require(scale.rank() <= 1, "scales of shape {} are not supported: give one per tensor or per channel",
            shape_text(scale.shape()));
    result.axis = resolve_axis(axis, std::ssize(shape));
    require(shape[*result.axis] == std::ssize(result.scales), "there are {} scales for axis {} of shape {}",
            count, axis, shape_text(shape));
  }
  return result;
}

Tensor quantize(const Tensor& real, const Quantization& quantization) {
  switch (quantization.storage) {
    case DType::kInt8: return quantize_to<int8_t>(real, quantization);
    case DType::kUint8: return quantize_to<uint8_t>(real, quantization);
    case DType::kInt16: return quantize_to<int16_t>(real, quantization);
    case DType::kUint16: return quantize_to<uint16_t>(real, quantization);
    default: refuse("cannot quantize to {}", dtype_name(quantization.storage));
  }
}

Tensor dequantize(const Tensor& codes, const Quantization& quantization, DType dtype) {
  const std::vector<int32_t> from = codes.to<int32_t>();
  Tensor real(DType::kFloat32, codes.shape());
  auto* to = real.writable<float>();
  for_each_run(codes.shape(), quantization, [&](int64_t first, int64_t end, float scale, int64_t zero) {
    for (int64_t i = first; i < end; ++i) to[i] = static_cast<float>(from[i] - zero) * scale;
  });
  return real.cast(dtype);
}

}  // namespace tilecast
