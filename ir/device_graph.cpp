#include "ir/device_graph.hpp"

#include "support/error.hpp"

namespace tilecast {
namespace {

/// Turns uint8 codes into int8 codes 128 lower, or the reverse.
Tensor flip_sign_bit(const Tensor& codes, DType dtype) {
  Tensor result = Tensor::from_bytes(dtype, codes.shape(), codes.bytes());
  for (std::byte& code : result.writable_bytes()) code ^= std::byte{0x80};
  return result;
}

}  // namespace

Tensor to_stream(const Tensor& codes, int64_t channel_axis) {
  const AroundAxis around(codes.shape(), channel_axis);
  const Tensor pixels = codes.reshaped({around.outer, around.size, around.inner})
                            .transposed({0, 2, 1})
                            .reshaped({around.outer * around.inner, around.size});
  return codes.dtype() == DType::kUint8 ? flip_sign_bit(pixels, DType::kInt8) : pixels;
}

Tensor from_stream(const Tensor& pixels, const TensorType& stored, int64_t channel_axis) {
  const AroundAxis around(stored.shape, channel_axis);
  const Tensor codes =
      pixels.reshaped({around.outer, around.inner, around.size}).transposed({0, 2, 1}).reshaped(stored.shape);
  return stored.dtype == DType::kUint8 ? flip_sign_bit(codes, DType::kUint8) : codes;
}

std::optional<size_t> called_graph(const Node& node) {
  if (node.type != builtin::kDeviceCall) return std::nullopt;
  const auto found = node.attributes.find("graph");
  const Tensor* index = found == node.attributes.end() ? nullptr : std::get_if<Tensor>(&found->second);
  require(index != nullptr && index->count() == 1, "a device call names no graph");
  return index->to<int64_t>()[0];
}

}  // namespace tilecast
