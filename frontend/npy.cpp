#include "frontend/npy.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, DType>, 12> kCodes = {{
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUint8},
    {"u2", DType::kUint16},
    {"u4", DType::kUint32},
    {"u8", DType::kUint64},
    {"b1", DType::kBool},
}};

/// What follows a key of the header's dictionary.
std::string_view after_key(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  require(colon != std::string_view::npos, "its header has no '{}'; save it with numpy.save", key);
  return trimmed(dictionary.substr(colon + 1));
}

void read_descr(std::string_view rest, NpyHeader& header) {
  const std::string_view descr = rest.empty() ? rest : rest.substr(1, rest.find(rest[0], 1) - 1);
  const auto* code = std::ranges::find_if(
      kCodes, [&](const auto& entry) { return descr.size() == 3 && descr.ends_with(entry.first); });
  require(code != kCodes.end(),
          "its elements are '{}', but must be real numbers or integers of up to 64 bits",
          descr.substr(0, 20));
  header.type.dtype = code->second;
  header.big_endian = descr[0] == '>';
}

Shape read_shape(std::string_view rest) {
  const size_t end = rest.find(')');
  require(rest.starts_with('(') && end != std::string_view::npos, "its header has no shape");
  Shape shape;
  for (const std::string& part : split(rest.substr(1, end - 1), ',')) {
    std::string_view digits = trimmed(part);
    // Python 2 wrote 3L.
    if (digits.ends_with('L')) digits.remove_suffix(1);
    if (!digits.empty()) shape.push_back(parse_integer(digits).value_or(-1));
  }
  return shape;
}

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with(kMagic); }

NpyHeader parse_npy_header(std::string_view start, int64_t file_bytes) {
  require(is_npy(start) && start.size() >= 12, "is not a .npy file, or is cut off");
  require(start[6] >= 1 && start[6] <= 3, "is of .npy version {}, which is not supported",
          static_cast<int>(start[6]));
  const size_t prefix = start[6] == 1 ? 10 : 12;
  size_t length = 0;
  for (size_t byte = prefix; byte-- > 8;) length = length << 8 | static_cast<uint8_t>(start[byte]);
  require(prefix + length <= start.size(), "its header is cut off, or is too long");
  const std::string_view dictionary = start.substr(prefix, length);
  NpyHeader header;
  read_descr(after_key(dictionary, "descr"), header);
  header.fortran_order = after_key(dictionary, "fortran_order").starts_with("True");
  const Shape& shape = header.type.shape = read_shape(after_key(dictionary, "shape"));
  header.data_offset = static_cast<int64_t>(prefix + length);
  // A file of many frames may be larger than any one tensor.
  const int64_t rows = shape.empty() ? 1 : element_count({shape[0]});
  const int64_t count = rows * element_count({shape.begin() + (shape.empty() ? 0 : 1), shape.end()});
  const int64_t data = file_bytes - header.data_offset;
  require(data % dtype_bytes(header.type.dtype) == 0 && data / dtype_bytes(header.type.dtype) == count,
          "is cut off or damaged: its {} bytes of data are not those of {}", data, header.type.text());
  return header;
}

Tensor decode_npy_data(const NpyHeader& header, const Shape& shape, std::string_view data) {
  const DType dtype = header.type.dtype;
  Tensor tensor =
      Tensor::from_bytes(dtype, header.fortran_order ? Shape(shape.rbegin(), shape.rend()) : shape,
                         std::as_bytes(std::span(data)));
  if (header.big_endian) {
    const std::span<std::byte> bytes = tensor.writable_bytes();
    for (auto element = bytes.begin(); element != bytes.end(); element += dtype_bytes(dtype))
      std::reverse(element, element + dtype_bytes(dtype));
  }
  if (!header.fortran_order) return tensor;
  Shape reversed(shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return tensor.transposed(reversed);
}

Tensor parse_npy(std::string_view file) {
  const NpyHeader header = parse_npy_header(file.substr(0, kMaxNpyHeader), std::ssize(file));
  return decode_npy_data(header, header.type.shape, file.substr(header.data_offset));
}

std::string npy_header(const TensorType& type) {
  constexpr size_t kAlignment = 64;
  std::string dimensions;
  for (const int64_t size : type.shape) dimensions += fmt::format("{},", size);
  const std::string_view code =
      std::ranges::find(kCodes, type.dtype, &std::pair<std::string_view, DType>::second)->first;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({})}}",
                                 dtype_bytes(type.dtype) == 1 ? '|' : '<', code, dimensions);
  text.append(kAlignment - 1 - (10 + text.size()) % kAlignment, ' ').push_back('\n');
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

}  // namespace tilecast
