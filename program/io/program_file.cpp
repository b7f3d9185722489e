#include "program/io/program_file.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <cstring>
#include <nlohmann/json.hpp>

#include "arch/keys.hpp"
#include "program/io/schema.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are stored as they lie in memory");

using Json = nlohmann::json;
constexpr std::string_view kMagic = "tilecast program ";

template <class T>
concept Number = std::is_arithmetic_v<T>;
template <class T>
concept Enum = std::is_enum_v<T>;
template <class T>
concept List = requires(T list) {
  list.emplace_back();
};
template <class T>
concept NumberList = List<T> && Number<typename T::value_type>;

/// Lists of numbers go to `arrays`, and the JSON has their offset and size in bytes.
class Writer {
 public:
  Writer(Json& json, std::string& arrays) : json_(json), arrays_(arrays) {}

  template <class T>
  Writer& operator()(const char* name, const T& field) {
    Writer(json_[name], arrays_).write(field);
    return *this;
  }

  template <class T>
  Writer& added(const char* name, const T& field) {
    return (*this)(name, field);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (Number<T> || Enum<T> || std::is_same_v<T, std::string>) {
      json_ = value;
    } else if constexpr (NumberList<T>) {
      write_bytes(std::as_bytes(std::span(value)));
    } else if constexpr (List<T>) {
      json_ = Json::array();
      for (const auto& item : value) Writer(json_.emplace_back(), arrays_).write(item);
    } else {
      schema::Fields<Writer>{*this}.of(const_cast<T&>(value));
    }
  }
  template <class Tag>
  void write(const Id<Tag>& id) {
    json_ = id.value;
  }
  template <class T>
  void write(const std::optional<T>& value) {
    if (value) write(*value);
  }
  template <class... Cases>
  void write(const std::variant<Cases...>& value) {
    std::visit([&](const auto& held) { (*this)("case", value.index())("value", held); }, value);
  }
  void write(const Tensor& tensor) {
    (*this)("type", tensor.type());
    Writer(json_["bytes"], arrays_).write_bytes(tensor.bytes());
  }
  void write(const Attributes& attributes) {
    json_ = Json::object();
    for (const auto& [name, value] : attributes) Writer(json_[name], arrays_).write(value);
  }
  void write(const Arch& arch) {
    for (const Key* key : keys_set_in(arch)) json_[key->name] = key_words(key->access.get(arch));
  }

 private:
  void write_bytes(std::span<const std::byte> bytes) {
    json_ = {arrays_.size(), bytes.size()};
    arrays_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  Json& json_;
  std::string& arrays_;
};

class Reader {
 public:
  /// Arrays may not overlap, so that a small file cannot ask for much memory: `unread` counts what is left.
  struct Arrays {
    std::string_view bytes;
    size_t unread;
  };

  Reader(const Json& json, Arrays& arrays) : json_(json), arrays_(arrays) {}

  template <class T>
  Reader& operator()(const char* name, T& field) {
    Reader(json_.at(name), arrays_).read(field);
    return *this;
  }

  template <class T>
  Reader& added(const char* name, T& field) {
    return json_.contains(name) ? (*this)(name, field) : *this;
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      require(json_.is_number_integer() && std::in_range<T>(json_.get<int64_t>()),
              "a number is out of range");
      value = json_.get<T>();
    } else if constexpr (Number<T> || std::is_same_v<T, std::string>) {
      value = json_.get<T>();
    } else if constexpr (Enum<T>) {
      uint8_t code = 0;
      read(code);
      value = static_cast<T>(code);
    } else if constexpr (NumberList<T>) {
      const std::span<const std::byte> bytes = read_bytes();
      require(bytes.size() % sizeof(value[0]) == 0, "an array has a broken size");
      value.resize(bytes.size() / sizeof(value[0]));
      std::ranges::copy(bytes, reinterpret_cast<std::byte*>(value.data()));
    } else if constexpr (List<T>) {
      for (const Json& item : json_.get_ref<const Json::array_t&>())
        Reader(item, arrays_).read(value.emplace_back());
    } else {
      schema::Fields<Reader>{*this}.of(value);
    }
  }
  template <class Tag>
  void read(Id<Tag>& id) {
    read(id.value);
  }
  template <class T>
  void read(std::optional<T>& value) {
    if (json_.is_null()) return;
    T held{};
    read(held);
    value = std::move(held);
  }
  template <class... Cases>
  void read(std::variant<Cases...>& value) {
    size_t wanted = 0;
    (*this)("case", wanted);
    require(wanted < sizeof...(Cases), "a step or an attribute is of an unknown kind");
    size_t index = 0;
    ((index++ == wanted ? (*this)("value", value.template emplace<Cases>()) : *this), ...);
  }
  void read(DType& dtype) {
    int64_t code = 0;
    read(code);
    require(dtype_from_onnx(code).has_value(), "element type {} is unknown", code);
    dtype = static_cast<DType>(code);
  }
  void read(Tensor& tensor) {
    TensorType type;
    (*this)("type", type);
    tensor = Tensor::from_bytes(type.dtype, type.shape, Reader(json_.at("bytes"), arrays_).read_bytes());
  }
  void read(Attributes& attributes) {
    for (const auto& [name, value] : json_.get_ref<const Json::object_t&>())
      Reader(value, arrays_).read(attributes[name]);
  }
  /// A key that is newer than the file keeps its default.
  void read(Arch& arch) {
    for (const auto& [name, words] : json_.get_ref<const Json::object_t&>()) {
      const Key* key = find_key(name);
      if (key == nullptr) refuse("its chip has the key '{}', which this version does not know", name);
      set_key(arch, *key, words.get<std::vector<std::string>>());
    }
    if (json_.contains("cost_model")) return;
    // Before there were cost models, every key was stored, and one that has its default was most likely not
    // set.
    arch.cost_model = CostModel::kFlat;
    arch.host.ops_per_cycle = HostConfig::kFree;
    arch.tile.stated = {};
    const CostTable flat = default_costs();
    for (size_t item = 0; item < kPricedCount; ++item)
      arch.costs.items.at(item).is_stated = arch.costs.items.at(item) != flat.items.at(item);
  }

 private:
  std::span<const std::byte> read_bytes() {
    size_t offset = 0;
    size_t size = 0;
    Reader(json_.at(0), arrays_).read(offset);
    Reader(json_.at(1), arrays_).read(size);
    require(size <= arrays_.unread && offset <= arrays_.bytes.size() - size,
            "an array lies outside the file");
    arrays_.unread -= size;
    return std::as_bytes(std::span(arrays_.bytes.substr(offset, size)));
  }

  const Json& json_;
  Arrays& arrays_;
};

int64_t checksum(std::string_view first, std::string_view second) {
  boost::crc_32_type crc;
  crc.process_bytes(first.data(), first.size());
  crc.process_bytes(second.data(), second.size());
  return crc.checksum();
}

}  // namespace

std::string encode_program(const Program& program) {
  Json json;
  std::string arrays;
  Writer(json, arrays).write(program);
  const std::string description = json.dump();
  return arrays.insert(0, fmt::format("{}{} {} {} {}\n{}", kMagic, kProgramFormat, description.size(),
                                      arrays.size(), checksum(description, arrays), description));
}

Program decode_program(std::string_view file) {
  constexpr size_t kLongestHeader = 200;
  const size_t end = file.substr(0, kLongestHeader).find('\n');
  require(file.starts_with(kMagic) && end != std::string_view::npos,
          "is not a tilecast program; `tilecast map` writes one");
  std::vector<int64_t> header;
  for (const std::string& word : split(file.substr(kMagic.size(), end - kMagic.size()), ' '))
    header.push_back(parse_integer(word).value_or(-1));
  require(header[0] <= kProgramFormat, "has format {}, but this version reads up to {}; use a newer tilecast",
          header[0], kProgramFormat);
  const std::string_view body = file.substr(end + 1);
  require(header.size() == 4 && header[0] >= 1 && header[1] >= 0 && header[1] <= std::ssize(body) &&
              header[2] == std::ssize(body) - header[1] && checksum(body, {}) == header[3],
          "is cut off or damaged; run `tilecast map` again");
  return decode_program(body.substr(0, header[1]), body.substr(header[1]));
}

Program decode_program(std::string_view description, std::string_view arrays) {
  Program program;
  try {
    Reader::Arrays source{arrays, arrays.size()};
    Reader(Json::parse(description), source).read(program);
  } catch (const Json::exception& error) {
    refuse("is not a valid program: {}", valid_utf8(error.what()));
  }
  at_place("is not a valid program", [&] { validate(program); });
  return program;
}

template <class T>
std::string pack(const T& result, const std::vector<std::string>& notes) {
  Json json;
  std::string arrays;
  std::vector<std::string> texts(notes.size());
  std::ranges::transform(notes, texts.begin(), valid_utf8);
  Writer(json, arrays)("result", result)("notes", texts);
  return arrays.insert(0, json.dump() + '\n');
}

template <class T>
T unpack(std::string_view bytes, std::vector<std::string>& notes) {
  const size_t end = bytes.find('\n');
  Reader::Arrays source{bytes.substr(end + 1), bytes.size() - end - 1};
  T result;
  Reader(Json::parse(bytes.substr(0, end)), source)("result", result)("notes", notes);
  return result;
}

template std::string pack(const Fidelity&, const std::vector<std::string>&);
template Fidelity unpack(std::string_view, std::vector<std::string>&);
template std::string pack(const Model&, const std::vector<std::string>&);
template std::string pack(const Program&, const std::vector<std::string>&);
template Model unpack(std::string_view, std::vector<std::string>&);
template Program unpack(std::string_view, std::vector<std::string>&);

}  // namespace tilecast
