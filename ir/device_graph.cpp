#include "ir/device_graph.hpp"

#include <bit>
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

Operand slice_operand(const Operand& operand, Range channels) {
  Operand part;
  int64_t at = 0;
  for (const Box& box : operand) {
    const int64_t shift = box.channels.begin - at;
    const Range kept = box.channels.overlap({channels.begin + shift, channels.end + shift});
    if (!kept.empty()) part.push_back({box.stream, kept, box.table});
    at += box.channels.size();
  }
  return part;
}

Tensor Stream::make_tensor() const {
  if (is_real(element))
    return {element == Element::kFloat32 ? DType::kFloat32 : DType::kUint16, {pixels, channels}};
  return {element == Element::kInt8 ? DType::kInt8 : DType::kInt32, {pixels, channels}};
}

Tensor to_stream(const Tensor& stored, int64_t channel_axis, Element element) {
  Tensor pixels = to_stream(stored, channel_axis);
  if (element != Element::kBfloat16) return pixels;
  Tensor halves(DType::kUint16, pixels.shape());
  std::transform(pixels.data<float>(), pixels.data<float>() + pixels.count(), halves.writable<uint16_t>(),
                 bfloat_bits);
  return halves;
}

Tensor from_stream(const Tensor& pixels, const TensorType& stored, int64_t channel_axis) {
  if (pixels.dtype() == DType::kUint16 && stored.dtype == DType::kFloat32) {
    Tensor reals(DType::kFloat32, pixels.shape());
    std::transform(pixels.data<uint16_t>(), pixels.data<uint16_t>() + pixels.count(), reals.writable<float>(),
                   [](uint32_t half) { return std::bit_cast<float>(half << 16); });
    return from_stream(reals, stored, channel_axis);
  }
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
