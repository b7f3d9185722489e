#include "frontend/safetensors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "ir/dtype.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

using Json = nlohmann::json;

/// The format's own limit.
constexpr int64_t kMaxHeaderBytes = 100'000'000;
constexpr int64_t kLengthBytes = 8;

int64_t element_size(const std::string& dtype) {
  static const std::map<std::string, int64_t> sizes = {
      {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1}, {"F8_E8M0", 1},
      {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},     {"I32", 4},
      {"F32", 4},  {"U64", 8}, {"I64", 8}, {"F64", 8},     {"C64", 8}};
  require(sizes.contains(dtype), "its type '{}' is not supported", dtype);
  return sizes.at(dtype);
}

std::vector<int64_t> sizes_in(const Json& list) {
  require(list.is_array() && std::ranges::all_of(list,
                                                 [](const Json& size) {
                                                   return size.is_number_unsigned() &&
                                                          size.get<uint64_t>() < uint64_t{1} << 60;
                                                 }),
          "its shape or its offsets are not whole numbers");
  return list;
}

StoredTensor read_entry(const Json& entry) {
  const std::vector<int64_t> offsets = sizes_in(entry.at("data_offsets"));
  require(offsets.size() == 2, "it needs two offsets");
  StoredTensor tensor{entry.at("dtype"), sizes_in(entry.at("shape")), {offsets[0], offsets[1]}};
  require(tensor.count() * element_size(tensor.dtype) == tensor.bytes.size(),
          "{} of shape {} is not the {} bytes that its offsets span", tensor.dtype, shape_text(tensor.shape),
          tensor.bytes.size());
  return tensor;
}

template <class Stored, class Decode>
std::vector<float> decoded(std::string_view bytes, const Decode& decode) {
  std::vector<float> numbers(bytes.size() / sizeof(Stored));
  for (size_t i = 0; i < numbers.size(); ++i) {
    Stored stored{};
    std::memcpy(&stored, &bytes[i * sizeof(Stored)], sizeof(Stored));
    numbers[i] = static_cast<float>(decode(stored));
  }
  return numbers;
}

template <class Encode>
std::string encoded(const std::vector<float>& numbers, const Encode& encode) {
  std::string bytes(numbers.size() * sizeof(encode(0)), 0);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const auto stored = encode(numbers[i]);
    std::memcpy(&bytes[i * sizeof(stored)], &stored, sizeof(stored));
  }
  return bytes;
}

double from_half(uint16_t bits) { return static_cast<double>(std::bit_cast<Half>(bits)); }

double from_e4m3(uint8_t bits) {
  const int exponent = bits >> 3 & 15;
  const double size = (bits & 0x7f) == 0x7f ? NAN
                      : exponent == 0       ? (bits & 7) * 0x1p-9
                                            : std::ldexp(8 + (bits & 7), exponent - 10);
  return bits >= 0x80 ? -size : size;
}

uint8_t to_e4m3(float number) {
  const int sign = std::signbit(number) ? 0x80 : 0;
  if (std::isnan(number)) return sign | 0x7f;
  const float size = std::min(std::abs(number), 448.0F);
  // A significand that rounds up to 16 carries into the exponent.
  const int exponent = size < 0x1p-6F ? -6 : std::ilogb(size);
  return sign | (((exponent + 6) << 3) + std::lrint(std::ldexp(size, 3 - exponent)));
}

}  // namespace

bool StoredTensor::is_float() const {
  return dtype == "BF16" || (dtype.starts_with('F') && dtype != "F8_E8M0");
}

int64_t StoredTensor::count() const {
  int64_t all = 1;
  for (const int64_t size : shape)
    require(!__builtin_mul_overflow(all, size, &all) && all < int64_t{1} << 56, "its shape is too large");
  return all;
}

SafetensorsHeader parse_safetensors_header(std::string_view json, int64_t data_bytes) {
  SafetensorsHeader header;
  try {
    std::set<std::string> names;
    const Json parsed = Json::parse(json, [&](int depth, Json::parse_event_t event, Json& item) {
      require(depth <= 3, "its header is nested too deeply");
      if (depth == 1 && event == Json::parse_event_t::key)
        require(names.insert(item).second, "tensor '{}' is repeated", item.get<std::string>());
      return true;
    });
    require(parsed.is_object(), "its header is not a JSON object");
    for (const auto& item : parsed.items()) {
      if (item.key() != "__metadata__") {
        header.tensors[item.key()] =
            at_place("tensor '" + item.key() + "'", [&] { return read_entry(item.value()); });
      } else if (!item.value().is_null()) {
        item.value().get_to(header.metadata);
      }
    }
  } catch (const Json::exception& error) {
    refuse("its header is damaged: {}", valid_utf8(error.what()));
  }
  std::vector<std::pair<Range, std::string>> spans;
  for (const auto& [name, tensor] : header.tensors) spans.emplace_back(tensor.bytes, name);
  std::ranges::sort(spans);
  int64_t end = 0;
  for (const auto& [bytes, name] : spans) {
    require(bytes.begin == end, "tensor '{}' {} the one before it", name,
            bytes.begin < end ? "overlaps" : "leaves a gap after");
    require(bytes.end <= data_bytes, "is cut off: tensor '{}' ends at byte {} of the data, but there are {}",
            name, bytes.end, data_bytes);
    end = bytes.end;
  }
  require(end == data_bytes, "has {} bytes after its last tensor", data_bytes - end);
  return header;
}

Safetensors::Safetensors(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  const auto index_of = [](fs::path file) { return file += ".index.json"; };
  const bool is_folder = fs::is_directory(path);
  const fs::path file = is_folder ? path / "model.safetensors" : path;
  const fs::path whole =
      file.parent_path() / std::regex_replace(file.filename().string(),
                                              std::regex(R"(-\d+-of-\d+\.safetensors$)"), ".safetensors");
  if (file.extension() == ".json") {
    read_index(file);
  } else if ((whole != file || !fs::exists(file)) && fs::exists(index_of(whole))) {
    at_place(index_of(whole).filename(), [&] { read_index(index_of(whole)); });
  } else {
    require(!is_folder || fs::exists(file), "has neither model.safetensors nor model.safetensors.index.json");
    add_shard(file);
  }
}

void Safetensors::read_index(const std::filesystem::path& path) {
  index_ = path;
  std::map<std::string, std::string> places;
  try {
    Json::parse(read_file(path, kMaxHeaderBytes)).at("weight_map").get_to(places);
  } catch (const Json::exception& error) {
    refuse("is not an index of shards: {}", valid_utf8(error.what()));
  }
  std::set<std::string> files;
  for (const auto& [name, file] : places) {
    require(std::filesystem::path(file).filename() == file, "shard '{}' must lie beside its index", file);
    if (files.insert(file).second)
      at_place(file, [&, &shard = file] { add_shard(path.parent_path() / shard); });
    require(header_.tensors.contains(name), "lists tensor '{}' in {}, which lacks it", name, file);
  }
}

std::vector<std::filesystem::path> Safetensors::paths() const {
  std::vector<std::filesystem::path> all;
  if (index_) all.push_back(*index_);
  for (const Shard& shard : shards_) all.push_back(shard.path);
  return all;
}

void Safetensors::add_shard(const std::filesystem::path& path) {
  const int64_t size = file_bytes(path);
  const std::string start = read_part(path, 0, std::min<int64_t>(size, 32));
  require(!start.starts_with("version https://git-lfs"),
          "is a Git LFS pointer, not the weights; run `git lfs pull`");
  require(size > kLengthBytes, "is cut off: it has only {} bytes", size);
  int64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  require(length > 0 && length <= kMaxHeaderBytes,
          "is not a safetensors file: its first bytes are no header's length");
  SafetensorsHeader own =
      parse_safetensors_header(read_part(path, kLengthBytes, length), size - kLengthBytes - length);
  for (auto& [name, tensor] : own.tensors) {
    tensor.shard = shards_.size();
    require(header_.tensors.emplace(name, tensor).second, "tensor '{}' is in another shard too", name);
  }
  header_.metadata.merge(own.metadata);
  shards_.push_back({path, kLengthBytes + length});
}

std::string Safetensors::read(const StoredTensor& tensor) const {
  const Shard& shard = shards_[tensor.shard];
  return read_part(shard.path, shard.data_start + tensor.bytes.begin, tensor.bytes.size());
}

void write_safetensors(std::vector<TensorToWrite> tensors, const std::map<std::string, std::string>& metadata,
                       const std::function<void(std::string_view)>& sink) {
  std::ranges::stable_sort(tensors, std::greater<>(),
                           [](const TensorToWrite& tensor) { return element_size(tensor.dtype); });
  Json json = Json::object();
  if (!metadata.empty()) json["__metadata__"] = metadata;
  int64_t end = 0;
  for (const TensorToWrite& tensor : tensors) {
    const int64_t begin = end;
    end += StoredTensor{tensor.dtype, tensor.shape}.count() * element_size(tensor.dtype);
    require(!json.contains(tensor.name), "two tensors would be called '{}'", tensor.name);
    json[tensor.name] = {
        {"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", Json::array({begin, end})}};
  }
  std::string header = json.dump();
  header.resize(ceil_div(std::ssize(header), kLengthBytes) * kLengthBytes, ' ');
  const uint64_t length = header.size();
  sink(std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + header);
  for (const TensorToWrite& tensor : tensors) sink(tensor.bytes());
}

std::vector<float> decode_floats(const std::string& dtype, std::string_view bytes) {
  if (dtype == "F64") return decoded<double>(bytes, std::identity());
  if (dtype == "F16") return decoded<uint16_t>(bytes, from_half);
  if (dtype == "BF16")
    return decoded<uint16_t>(bytes, [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  if (dtype == "F8_E4M3") return decoded<uint8_t>(bytes, from_e4m3);
  if (dtype == "F8_E5M2") return decoded<uint8_t>(bytes, [](uint8_t bits) { return from_half(bits << 8); });
  require(dtype == "F32", "it is {}, not a float", dtype);
  return decoded<float>(bytes, std::identity());
}

std::string encode_floats(const std::string& dtype, const std::vector<float>& numbers, int64_t& overflows) {
  if (dtype == "F32") return encoded(numbers, [](float number) { return number; });
  // The least that does not round to the type's greatest number, or less.
  const float limit = dtype == "F16"    ? 65520
                      : dtype == "BF16" ? 0x1.ffp127F
                                        : std::nextafter(464.0F, HUGE_VALF);
  overflows += std::ranges::count_if(numbers, [&](float number) {
    return std::abs(number) >= limit && (std::isfinite(number) || dtype == "F8_E4M3");
  });
  if (dtype == "F16") return encoded(numbers, [](float number) { return Half(number).bits; });
  return dtype == "BF16" ? encoded(numbers, bfloat_bits) : encoded(numbers, to_e4m3);
}

}  // namespace tilecast
