// The JSON of PPQ, AIMET and onnxruntime.
#include <cmath>
#include <nlohmann/json.hpp>
#include "frontend/quantizer/config.hpp"
#include "ir/error.hpp"
#include "ir/text.hpp"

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

TensorConfig in_float(std::string other_type = "") { return {{true}, false, std::move(other_type)}; }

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
    at_place("tensor '" + name + "'",
             [&] { require(config.tensors.emplace(name, read(entry)).second, "it is repeated"); });
  }
}

/// Absent if it has not been calibrated.
std::optional<TensorConfig> ppq_tensor(const Json& entry, const Json& values) {
  const std::string state = field(entry, "state");
  if (state == "FP32" || state == "SOI" || state == "DEQUANTIZED" || state == "DEACTIVED") return in_float();
  if (state == "INITIAL" || state == "PASSIVE_INIT") return std::nullopt;
  if (truth(entry.value("policy", Json::object()), "FLOATING")) return in_float("float8");
  if (auto wide = too_wide(whole(entry, "bit_width"))) return wide;
  const Json& dominator = field(entry, "dominator");
  const std::string key = dominator.is_string()   ? dominator.get<std::string>()
                          : dominator.is_number() ? dominator.dump()
                                                  : "";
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
  QuantConfig config{"PPQ's JSON"};
  const auto rank = [](const TensorConfig& tensor) {
    return tensor.rounds ? 2 : tensor.encoding.grid ? 1 : 0;
  };
  std::vector<std::string> disputed;
  for (const Json& node : json["configs"]) {
    for_each_tensor(node, [&](const std::string& name, const Json& entry) {
      const std::optional<TensorConfig> tensor = ppq_tensor(entry, field(json, "values"));
      if (!tensor) return;
      TensorConfig& kept = config.tensors.emplace(name, *tensor).first->second;
      if (kept.rounds && tensor->rounds && kept.encoding.grid != tensor->encoding.grid)
        disputed.push_back(name);
      if (rank(*tensor) > rank(kept)) kept = *tensor;
    });
  }
  if (!disputed.empty())
    config.notes.push_back(
        "these have different scales for different nodes, and are given that of the first node by name: " +
        some_names(disputed));
  return config;
}

TensorConfig ppl_tensor(const Json& entry) {
  if (entry.contains("quant_flag") && !truth(entry, "quant_flag")) return in_float();
  if (auto wide = too_wide(whole(entry, "bit_width"))) return *wide;
  return on_grid(checked_grid({whole(entry, "q_min"), whole(entry, "q_max")}, numbers(field(entry, "scale")),
                              numbers(field(entry, "zero_point"))),
                 false);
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
  require(ends.size() == 2 && ends[0] <= ends[1] && ends[0] >= -1e30 && ends[1] <= 1e30,
          "it is not a least and a greatest value");
  TensorConfig config;
  config.encoding.interval = {static_cast<float>(ends[0]), static_cast<float>(ends[1])};
  return config;
}

template <class Read>
QuantConfig by_name(const char* kind, const Json& object, const Read& read) {
  QuantConfig config{kind};
  for_each_tensor(object,
                  [&](const std::string& name, const Json& entry) { config.tensors[name] = read(entry); });
  return config;
}

std::optional<QuantConfig> recognize(const Json& json) {
  if (json.contains("configs")) return parse_ppq(json);
  if (json.contains("quant_info")) return by_name("PPQ's JSON for PPL", json["quant_info"], ppl_tensor);
  if (json.contains("act_quant_info")) {
    QuantConfig config{"PPQ's JSON for TensorRT"};
    for_each_tensor(json["act_quant_info"], [&](const std::string& name, const Json& range) {
      if (range != 0)
        config.tensors[name] = on_grid(checked_grid({}, {range.get<double>() / INT8_MAX}, {0}), false);
    });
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

}  // namespace

std::optional<QuantConfig> parse_json_config(std::string_view json) {
  constexpr int kDeepest = 32;
  try {
    return recognize(Json::parse(json, [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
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
