#include "frontend/onnx_tensor.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <map>

#include "frontend/onnx_file.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxOutsideBytes = int64_t{4} << 30;

int64_t stored_bytes(int64_t code, const TensorType& type) {
  if (const auto narrow = narrow_codes(code)) return ceil_div(type.count() * narrow->bits(), 8);
  return type.count() * (code == kOnnxBfloat16 ? 2 : dtype_bytes(type.dtype));
}

/// Narrow numbers are packed from the low bits of each byte on.
Tensor from_string(int64_t code, const TensorType& type, std::string_view bytes) {
  const std::optional<CodeRange> narrow = narrow_codes(code);
  if (!narrow && code != kOnnxBfloat16)
    return Tensor::from_bytes(type.dtype, type.shape, std::as_bytes(std::span(bytes)));
  require(std::ssize(bytes) == stored_bytes(code, type), "its shape {} takes {} bytes, but there are {}",
          shape_text(type.shape), stored_bytes(code, type), bytes.size());
  const auto byte = [&](int64_t index) { return uint32_t{static_cast<uint8_t>(bytes[index])}; };
  Tensor tensor(type.dtype, type.shape);
  for (int64_t i = 0, count = type.count(); i < count; ++i) {
    if (narrow) {
      const int64_t bit = i * narrow->bits();
      const int32_t above_least =
          static_cast<int32_t>((byte(bit / 8) >> bit % 8) - narrow->low) & (narrow->high - narrow->low);
      tensor.writable<int8_t>()[i] = static_cast<int8_t>(narrow->low + above_least);
    } else {
      tensor.writable<float>()[i] = std::bit_cast<float>(byte(2 * i) << 16 | byte(2 * i + 1) << 24);
    }
  }
  return tensor;
}

template <class T, class Field>
Tensor from_field(DType dtype, const Shape& shape, const Field& field) {
  require(field.size() == element_count(shape), "it has {} numbers, but its shape is {}", field.size(),
          shape_text(shape));
  return Tensor::from(dtype, shape, std::vector<T>(field.begin(), field.end()));
}

/// Not present if the tensor has no data.
Tensor read_inline(const onnx::TensorProto& proto, const TensorType& type) {
  if (!proto.raw_data().empty() || type.count() == 0)
    return from_string(proto.data_type(), type, proto.raw_data());
  if (proto.float_data_size() > 0) return from_field<float>(type.dtype, type.shape, proto.float_data());
  if (proto.double_data_size() > 0) return from_field<double>(type.dtype, type.shape, proto.double_data());
  if (proto.int64_data_size() > 0) return from_field<int64_t>(type.dtype, type.shape, proto.int64_data());
  if (proto.uint64_data_size() > 0) return from_field<int64_t>(type.dtype, type.shape, proto.uint64_data());
  if (proto.int32_data_size() == 0) return {};
  const bool is_packed = narrow_codes(proto.data_type()).has_value();
  if (!is_packed && !is_float(type.dtype))
    return from_field<int32_t>(type.dtype, type.shape, proto.int32_data());
  // Each number is a packed byte, or the bits of a 16-bit float.
  const Tensor words = from_field<int32_t>(is_packed ? DType::kUint8 : DType::kUint16,
                                           {proto.int32_data_size()}, proto.int32_data());
  return from_string(proto.data_type(), type, words.chars());
}

TensorType type_of(const onnx::TensorProto& proto) {
  return {supported_dtype(proto.data_type()), {proto.dims().begin(), proto.dims().end()}};
}

}  // namespace

std::optional<CodeRange> narrow_codes(int64_t code) {
  // uint4, int4, uint2 and int2.
  if (code != 21 && code != 22 && code != 25 && code != 26) return std::nullopt;
  return CodeRange::of(code < 25 ? 4 : 2, code % 2 == 0);
}

std::optional<DType> holding_dtype(int64_t code) {
  if (const auto narrow = narrow_codes(code)) return narrow->low < 0 ? DType::kInt8 : DType::kUint8;
  return code == kOnnxBfloat16 ? DType::kFloat32 : dtype_from_onnx(code);
}

DType supported_dtype(int64_t code) {
  if (const std::optional<DType> dtype = holding_dtype(code)) return *dtype;
  const std::map<int64_t, std::string> names = {{8, "string"},  {14, "complex"}, {15, "complex"},
                                                {17, "float8"}, {18, "float8"},  {19, "float8"},
                                                {20, "float8"}, {23, "float4"},  {24, "float8"}};
  refuse("its element type, {}, is not supported",
         names.contains(code) ? names.at(code) : fmt::format("number {}", code));
}

Tensor TensorReader::read(const onnx::TensorProto& proto) {
  const TensorType type = type_of(proto);
  const bool external = proto.data_location() == onnx::TensorProto::EXTERNAL;
  if (Tensor tensor = external ? Tensor() : read_inline(proto, type); tensor.present()) return tensor;
  outside_bytes_ += type.count() * dtype_bytes(type.dtype);
  require(outside_bytes_ <= kMaxOutsideBytes, "the model has more than {} GiB of weights, which is the limit",
          kMaxOutsideBytes >> 30);
  return external ? read_external(proto, type)
                  : blank(type, fmt::format("tensor '{}' has no data", valid_utf8(proto.name())));
}

Tensor TensorReader::blank(const TensorType& type, const std::string& reason) {
  require(type.dtype != DType::kInt64, "{}, and it may decide a shape", reason);
  if (blank_reason_.empty()) blank_reason_ = reason;
  ++blanks_;
  return Tensor::filled(type.dtype, type.shape, 1);
}

Tensor TensorReader::read_external(const onnx::TensorProto& proto, const TensorType& type) {
  std::map<std::string, std::string> entries;
  for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
  const std::string location = valid_utf8(entries["location"]);
  std::error_code error;
  // Links are followed first, so that none can lead out of the folder.
  const fs::path folder = fs::weakly_canonical(fs::absolute(folder_.empty() ? "." : folder_), error);
  const fs::path path = fs::weakly_canonical(folder / entries["location"], error);
  const fs::path inside = path.lexically_relative(folder);
  require(!error && !location.empty() && location.find('\0') == std::string::npos && !inside.empty() &&
              *inside.begin() != "..",
          "its external data '{}' is outside the model's folder; put the file beside the model", location);
  if (!fs::exists(path, error))
    return blank(type, fmt::format("the external data '{}' is not beside the model", location));
  const int64_t bytes = stored_bytes(proto.data_type(), type);
  const auto number = [&](const char* key, int64_t otherwise) {
    return entries.contains(key) ? parse_integer(entries[key]).value_or(-1) : otherwise;
  };
  require(number("length", bytes) == bytes, "its external data is not the {} bytes that {} takes", bytes,
          type.text());
  files_.insert(path);
  return at_place(location, [&] {
    return from_string(proto.data_type(), type, read_part(path, number("offset", 0), bytes));
  });
}

Tensor parse_onnx_tensor(std::string_view bytes) {
  onnx::TensorProto proto;
  require(proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && proto.has_data_type(),
          "is not an ONNX tensor, or is cut off");
  Tensor tensor = read_inline(proto, type_of(proto));
  require(tensor.present(), "holds no data");
  return tensor;
}

}  // namespace tilecast
