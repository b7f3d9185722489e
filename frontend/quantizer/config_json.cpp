// The JSON of PPQ, AIMET and onnxruntime.
#include <cmath>
#include <nlohmann/json.hpp>

#include "frontend/quantizer/config.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

using Json = nlohmann::json;

const Json& field(const Json& object, const std::string& name) {
  require(object.is_object() && object.contains(name) && !object[name].is_null(), "it has no '{}'", name);
  return object[name];
}

std::vector<double> numbers(const Json& json) {
  std::vector<double> all;
  for (const Json& item : json) {
    require(item.is_number(), "it has something else where a number or a flat list of them belongs");
    all.push_back(item.get<double>());
  }
  return all;
}

double number(const Json& object, const std::string& name) {
  const std::vector<double> all = numbers(field(object, name));
  require(all.size() == 1, "its '{}' is not one number", name);
  return all[0];
}

int32_t whole(const Json& object, const std::string& name) {
  const double value = number(object, name);
  require(value == std::floor(value) && std::abs(value) <= 1 << 20, "its '{}' is {}, which is out of range",
          name, value);
  return static_cast<int32_t>(value);
}

/// AIMET writes truth as text.
bool truth(const Json& object, const std::string& name) {
  const Json value = object.value(name, Json(false));
  return value.is_string() ? lower_case(value.get<std::string>()) == "true" : value.get<bool>();
}

TensorConfig in_float(std::string other_type = "") {
  return {.encoding = {true}, .rounds = false, .other_type = std::move(other_type)};
}

/// Absent if tiles can hold that many bits.
std::optional<TensorConfig> too_wide(int32_t bits) {
  require(bits >= kFewestBits, "it has {} bits; the least is {}", bits, kFewestBits);
  return bits > 8 ? std::optional(in_float(fmt::format("{}-bit", bits))) : std::nullopt;
}

TensorConfig on_grid(const Quantization& grid, bool rounds) {
  TensorConfig config{{}, rounds};
  config.encoding.grid = grid;
  return config;
}

template <class Read>
void for_each_tensor(const Json& object, const Read& read) {
  require(object.is_object(), "its tensors are not an object of names");
  for (const auto& item : object.items())
    at_place("tensor '" + item.key() + "'", [&] { read(item.key(), item.value()); });
}

template <class Read>
void add_named(QuantConfig& config, const Json& list, const Read& read) {
  for (const Json& entry : list) {
    const std::string name = field(entry, "name");
    at_place("tensor '" + name + "'", [&] {
      const TensorConfig tensor = deferring_faults("tensor '" + name + "'", [&] { return read(entry); });
      require(config.tensors.emplace(name, tensor).second, "it is repeated");
    });
  }
}

std::string hash_text(const Json& hash) {
  return hash.is_string() ? hash.get<std::string>() : hash.is_number() ? hash.dump() : "";
}

/// PPQ gives each of its entries a hash, and that of the entry whose scale it has.
class Dominators {
 public:
  void add(const std::string& name, const Json& entry) {
    owners_[hash_text(entry.value("hash", Json()))] = name;
    ruled_.emplace(name, hash_text(entry.value("dominator", Json())));
  }
  void apply(QuantConfig& config) const {
    for (const auto& [name, hash] : ruled_) {
      if (!hash.empty() && owners_.contains(hash) && config.tensors.contains(name) &&
          !config.tensors[name].rounds)
        config.tensors[name].ruled_by = owners_.at(hash);
    }
  }

 private:
  std::map<std::string, std::string> owners_;
  std::map<std::string, std::string> ruled_;
};

/// Absent if it has not been calibrated.
std::optional<TensorConfig> ppq_tensor(const Json& entry, const Json& values) {
  const std::string state = field(entry, "state");
  if (state == "FP32" || state == "SOI" || state == "DEQUANTIZED" || state == "DEACTIVED") return in_float();
  if (state == "INITIAL" || state == "PASSIVE_INIT") return std::nullopt;
  if (truth(entry.value("policy", Json::object()), "FLOATING")) return in_float("float8");
  if (auto wide = too_wide(whole(entry, "bit_width"))) return wide;
  const std::string key = hash_text(field(entry, "dominator"));
  // The config that rules an overlapped one may be a float one, which has no values.
  if (state == "OVERLAPPED" && !values.contains(key)) return std::nullopt;
  require(values.contains(key), "its dominator {} is not in 'values'", key);
  if (field(values, key).value("scale", Json()).is_null()) return std::nullopt;
  return on_grid(checked_grid({whole(entry, "quant_min"), whole(entry, "quant_max")},
                              numbers(values[key]["scale"]), numbers(field(values[key], "zero_point"))),
                 state != "OVERLAPPED");
}

/// A tensor is listed for its producer and for each reader. An entry that rounds it wins.
QuantConfig parse_ppq(const Json& json) {
  QuantConfig config{.kind = "PPQ's JSON", .is_complete = true, .goes_by_output_channel = false};
  const auto rank = [](const TensorConfig& tensor) {
    return tensor.rounds ? 2 : tensor.encoding.grid ? 1 : 0;
  };
  Dominators dominators;
  for (const auto& node : json["configs"].items()) {
    for_each_tensor(node.value(), [&](const std::string& name, const Json& entry) {
      const std::optional<TensorConfig> tensor = ppq_tensor(entry, field(json, "values"));
      if (!tensor) return;
      dominators.add(name, entry);
      TensorConfig& kept = config.tensors.emplace(name, *tensor).first->second;
      auto uses = std::move(kept.uses);
      uses[node.key()] = {tensor->encoding.grid, tensor->rounds};
      if (rank(*tensor) > rank(kept)) kept = *tensor;
      kept.uses = std::move(uses);
    });
  }
  dominators.apply(config);
  return config;
}

TensorConfig ppl_tensor(const Json& entry) {
  if (entry.contains("quant_flag") && !truth(entry, "quant_flag")) return in_float();
  if (auto wide = too_wide(whole(entry, "bit_width"))) return *wide;
  return on_grid(checked_grid({whole(entry, "q_min"), whole(entry, "q_max")}, numbers(field(entry, "scale")),
                              numbers(field(entry, "zero_point"))),
                 false);
}

/// PPQ's export for SNPE has only the ends of each range, over 8 bits.
TensorConfig snpe_tensor(const Json& entry) {
  const std::vector<double> lows = numbers(field(entry, "tensor_min"));
  const std::vector<double> highs = numbers(field(entry, "tensor_max"));
  require(lows.size() == highs.size(), "there are {} least values but {} greatest", lows.size(),
          highs.size());
  std::vector<double> scales;
  std::vector<double> zero_points;
  for (size_t i = 0; i < lows.size(); ++i) {
    const double steps = -lows[i] / scales.emplace_back((highs[i] - lows[i]) / UINT8_MAX);
    require(!(std::abs(steps - zero_points.emplace_back(std::nearbyint(steps))) > 0.01),
            "its range does not put zero on one of 256 codes, and PPQ's form for SNPE does not say how many "
            "there are; export the general JSON");
  }
  return on_grid(checked_grid(CodeRange::of(8, false), scales, zero_points), false);
}

/// Up to version 1.0.0, real = scale * (unsigned code + offset).
TensorConfig aimet_tensor(int32_t bits, bool symmetric, const std::vector<double>& scales,
                          std::vector<double> offsets, bool rounds) {
  if (auto wide = too_wide(bits)) return *wide;
  require(offsets.size() == scales.size(), "there are {} scales but {} offsets", scales.size(),
          offsets.size());
  const CodeRange all = CodeRange::of(bits, true);
  for (const int32_t low : {all.low, all.low + 1}) {
    if (symmetric && std::ranges::count(offsets, low) == std::ssize(offsets))
      return on_grid(checked_grid({low, all.high}, scales, {0}), rounds);
  }
  for (double& offset : offsets) offset = -offset;
  return on_grid(checked_grid(CodeRange::of(bits, false), scales, offsets), rounds);
}

/// Versions 0.4 and 0.6, and PPQ's export for QNN, whose offsets have the other sign.
TensorConfig old_aimet_tensor(const Json& channels, bool has_version) {
  require(channels.is_array() && !channels.empty(), "it is not a list of encodings");
  const Json& first = channels[0];
  if (lower_case(first.value("dtype", "int")) == "float") return in_float();
  const bool is_aimet = has_version || first.contains("is_symmetric");
  std::vector<double> scales;
  std::vector<double> offsets;
  for (const Json& channel : channels) {
    require(whole(channel, "bitwidth") == whole(first, "bitwidth"), "its channels differ in their bits");
    const double scale = scales.emplace_back(number(channel, "scale"));
    const double offset = number(channel, "offset");
    offsets.push_back(is_aimet                               ? offset
                      : channel.contains("min") && scale > 0 ? std::nearbyint(number(channel, "min") / scale)
                                                             : -std::abs(offset));
  }
  return aimet_tensor(whole(first, "bitwidth"), truth(first, "is_symmetric"), scales, offsets, is_aimet);
}

constexpr const char* kNoBlocks =
    "it has scales by block, but a crossbar's column has only one; export it per channel";

TensorConfig aimet_1_tensor(const Json& entry) {
  if (lower_case(entry.value("dtype", "int")) == "float") return in_float();
  const std::string kind = entry.value("enc_type", "PER_TENSOR");
  require(kind == "PER_TENSOR" || kind == "PER_CHANNEL", kNoBlocks);
  for (const double shift : numbers(entry.value("zero_point_shift", Json())))
    require(shift == 0, "its zero point is not a whole number");
  return aimet_tensor(whole(entry, "bw"), truth(entry, "is_sym"), numbers(field(entry, "scale")),
                      numbers(field(entry, "offset")), true);
}

TensorConfig aimet_2_tensor(const Json& entry) {
  const std::string type = field(entry, "output_dtype");
  const bool is_signed = type.starts_with("int");
  if (!is_signed && !type.starts_with("uint")) return in_float(type);
  const auto bits = static_cast<int32_t>(
      std::clamp<int64_t>(parse_integer(type.substr(is_signed ? 3 : 4)).value_or(0), 0, 64));
  if (auto wide = too_wide(bits)) return *wide;
  require(entry.value("block_size", Json()).is_null() && !entry.contains("per_block_int_scale"), kNoBlocks);
  require(!field(entry, "y_scale").is_object(), "its scale is itself quantized; export it with float scales");
  const Json zero_points = entry.value("y_zero_point", Json());
  Quantization grid = checked_grid(CodeRange::of(bits, is_signed), numbers(entry["y_scale"]),
                                   zero_points.is_null() ? std::vector<double>{0} : numbers(zero_points));
  if (grid.scales.size() > 1) grid.axis = whole(entry, "axis");
  return on_grid(grid, true);
}

QuantConfig parse_aimet(const Json& json) {
  QuantConfig config{"AIMET's encodings"};
  for (const char* part : {"activation_encodings", "param_encodings"}) {
    if (!json.contains(part)) continue;
    if (json[part].is_array()) {
      add_named(config, json[part], aimet_1_tensor);
    } else {
      for_each_tensor(json[part], [&](const std::string& name, const Json& entry) {
        config.tensors[name] = old_aimet_tensor(entry, json.contains("version"));
      });
    }
  }
  return config;
}

TensorConfig onnxruntime_tensor(const Json& entry) {
  const auto end = [&](const char* name) {
    return field(entry, name).is_object() ? number(entry[name], "data") : number(entry, name);
  };
  const std::vector<double> ends =
      entry.is_array() ? numbers(entry) : std::vector{end("lowest"), end("highest")};
  if (std::ranges::any_of(ends, [](double one) { return std::abs(one) > 1e30; }))
    throw ScaleError("its range is not within 1e30 of zero");
  require(ends.size() == 2 && ends[0] <= ends[1], "it is not a least and a greatest value");
  TensorConfig config;
  config.encoding.interval = {static_cast<float>(ends[0]), static_cast<float>(ends[1])};
  return config;
}

template <class Read>
QuantConfig by_name(const char* kind, const Json& object, const Read& read) {
  QuantConfig config{kind};
  for_each_tensor(object, [&](const std::string& name, const Json& entry) {
    config.tensors[name] = deferring_faults("tensor '" + name + "'", [&] { return read(entry); });
  });
  return config;
}

std::optional<QuantConfig> recognize(const Json& json) {
  if (json.contains("configs")) return parse_ppq(json);
  if (json.contains("quant_info")) {
    QuantConfig config = by_name("PPQ's JSON for PPL", json["quant_info"], ppl_tensor);
    config.goes_by_output_channel = false;
    config.lists_all_weights = true;
    Dominators dominators;
    for (const auto& item : json["quant_info"].items()) dominators.add(item.key(), item.value());
    dominators.apply(config);
    return config;
  }
  if (json.contains("act_quant_info")) {
    Json ranges = json["act_quant_info"];
    for (const auto& item : json["act_quant_info"].items()) {
      if (item.value() == 0) ranges.erase(item.key());
    }
    return by_name("PPQ's JSON for TensorRT", ranges, [](const Json& range) {
      return on_grid(checked_grid({}, {range.get<double>() / INT8_MAX}, {0}), false);
    });
  }
  if (!json.empty() && json.front().contains("tensor_min")) {
    QuantConfig config = by_name("PPQ's JSON for SNPE", json, snpe_tensor);
    config.goes_by_output_channel = false;
    config.lists_all_weights = true;
    return config;
  }
  if (json.contains("activation_encodings")) return parse_aimet(json);
  if (json.contains("encodings")) {
    QuantConfig config{"AIMET's encodings"};
    add_named(config, json["encodings"], aimet_2_tensor);
    return config;
  }
  constexpr const char* kTable = "an onnxruntime calibration table";
  if (json.contains("CLS")) return by_name(kTable, field(json, "data"), onnxruntime_tensor);
  if (std::ranges::all_of(json, [](const Json& entry) { return entry.is_array(); }))
    return by_name(kTable, json, onnxruntime_tensor);
  require(json.contains("operators"), "it is JSON, but not that of PPQ, AIMET or onnxruntime's calibration");
  return std::nullopt;
}

/// Python writes Infinity and NaN, which JSON lacks. Each becomes a number that no scale may be.
std::string with_finite_numbers(std::string_view json) {
  std::string text;
  bool is_quoted = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const std::string_view rest = json.substr(at);
    if (!is_quoted && (rest.starts_with("Infinity") || rest.starts_with("NaN"))) {
      text += "1e99";
      at += rest[0] == 'I' ? 7 : 2;
      continue;
    }
    text += json[at];
    if (json[at] == '"') is_quoted = !is_quoted;
    if (json[at] == '\\' && at + 1 < json.size()) text += json[++at];
  }
  return text;
}

}  // namespace

std::optional<QuantConfig> parse_json_config(std::string_view json) {
  constexpr int kDeepest = 32;
  try {
    return recognize(Json::parse(with_finite_numbers(json),
                                 [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
                                   require(depth < kDeepest, "it is nested too deeply to be a quant config");
                                   return true;
                                 }));
  } catch (const Json::parse_error& error) {
    refuse("is cut off, or is not valid JSON: {}", valid_utf8(error.what()));
  } catch (const Json::exception& error) {
    refuse("has a field of the wrong kind: {}", valid_utf8(error.what()));
  }
}

}  // namespace tilecast
