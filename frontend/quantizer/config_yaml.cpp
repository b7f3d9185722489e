// Our own quant config. docs/quant-configs.md describes it.
#include <fmt/format.h>

#include <algorithm>

#include "frontend/quantizer/config.hpp"
#include "support/text.hpp"
#include "support/yaml.hpp"

namespace tilecast {
namespace {

/// Format 2 has `tokens`. A config without that key is written as format 1.
constexpr int64_t kFormat = 2;

Encoding read_encoding(const YamlEntry& section, bool is_weight) {
  if (section.value.IsScalar() && lower_case(section.word()) == "float") return {true};
  std::vector<std::string> known = {"bits", "power_of_two", "scale", "zero_point", "codes", "axis"};
  for (const char* key :
       is_weight ? std::vector{"per_channel", "method"} : std::vector{"min", "max", "symmetric"})
    known.emplace_back(key);
  std::map<std::string, YamlEntry> given;
  for (const YamlEntry& entry : section.entries(known)) given.emplace(entry.key, entry);
  const auto flag = [&](const char* key, bool otherwise) {
    return given.contains(key) ? given.at(key).flag() : otherwise;
  };
  const auto numbers = [&](const char* key) {
    return given.contains(key) ? given.at(key).reals() : std::vector<double>{0};
  };
  const auto limit = [&](const char* key) {
    return static_cast<float>(std::clamp(given.at(key).real(), -1e30, 1e30));
  };
  const auto need = [&](bool holds, const char* rule) { require(holds, "line {}: {}", section.line, rule); };

  Encoding encoding{.is_float = false,
                    .symmetric = flag("symmetric", false),
                    .power_of_two = flag("power_of_two", false),
                    .per_channel = flag("per_channel", true)};
  if (given.contains("bits")) encoding.bits = given.at("bits").whole(kFewestBits, 8);
  if (given.contains("method")) {
    const std::string method = lower_case(given.at("method").word());
    if (method != "minmax" && method != "mse") given.at("method").refuse_as("minmax or mse");
    encoding.least_error = method == "mse";
  }
  if (given.contains("min") || given.contains("max")) {
    need(given.contains("min") && given.contains("max") && limit("min") <= limit("max"),
         "give both min and max, and min no greater than max");
    encoding.interval = {limit("min"), limit("max")};
  }
  if (!given.contains("scale")) {
    need(!given.contains("zero_point") && !given.contains("codes") && !given.contains("axis"),
         "zero_point, codes and axis go with a scale");
    return encoding;
  }
  const size_t shaping = given.count("scale") + given.count("zero_point") + given.count("codes") +
                         given.count("bits") + given.count("axis");
  need(shaping == given.size(), "a scale goes only with zero_point and axis, and with bits or codes");
  CodeRange codes = CodeRange::of(encoding.bits.value_or(8), true);
  if (given.contains("codes")) {
    const std::vector<YamlEntry> ends = given.at("codes").items();
    need(ends.size() == 2 && !encoding.bits, "codes are the least and the greatest, in place of bits");
    codes = {static_cast<int32_t>(ends[0].whole(INT8_MIN, UINT8_MAX)),
             static_cast<int32_t>(ends[1].whole(INT8_MIN, UINT8_MAX))};
  }
  const std::vector<double> scales = numbers("scale");
  const std::vector<double> zero_points = numbers("zero_point");
  encoding.grid = at_place(fmt::format("line {}", section.line),
                           [&] { return checked_grid(codes, scales, zero_points); });
  if (given.contains("axis") && scales.size() > 1)
    encoding.grid->axis = given.at("axis").whole(-kMaxRank, kMaxRank - 1);
  return encoding;
}

std::string numbered_key(const std::string& stem, size_t number) {
  return number == 0 ? stem : stem + std::to_string(number);
}

/// Below zero if the key is not of that stem.
int64_t key_number(const std::string& key, const std::string& stem) {
  return key == stem ? 0 : key.starts_with(stem) ? parse_integer(key.substr(stem.size())).value_or(-1) : -1;
}

OperatorConfig::Tokens read_tokens(const YamlEntry& section) {
  OperatorConfig::Tokens tokens;
  for (const YamlEntry& entry : section.entries({"bits", "smoothing"})) {
    if (entry.key == "bits") tokens.bits = entry.whole(kFewestBits, 8);
    for (const double factor : entry.key == "smoothing" ? entry.reals() : std::vector<double>()) {
      if (!(factor >= 1e-30 && factor <= 1e30)) entry.refuse_as("a list of numbers above zero");
      tokens.smoothing.push_back(static_cast<float>(factor));
    }
  }
  return tokens;
}

OperatorConfig read_operator(const YamlEntry& section) {
  OperatorConfig config{section.key};
  if (section.value.IsScalar()) {
    if (lower_case(section.word()) != "float")
      section.refuse_as("float, or a section with weight and output");
    config.is_float = true;
    return config;
  }
  for (const YamlEntry& entry : section.entries()) {
    if (const int64_t output = key_number(entry.key, "output"); output >= 0) {
      config.outputs[output] = read_encoding(entry, false);
    } else if (const int64_t input = key_number(entry.key, "input"); input >= 0) {
      const Encoding& encoding = config.inputs[input] = read_encoding(entry, false);
      if (!encoding.grid && !encoding.interval)
        entry.refuse_as("a section with a scale, or with min and max");
    } else if (entry.key == "tokens") {
      config.tokens = read_tokens(entry);
    } else if (entry.key == "weight") {
      config.weight = read_encoding(entry, true);
    } else {
      require(entry.key == "float",
              "line {}: unknown key '{}'; an operator has input, tokens, weight, output and float",
              entry.line, entry.key);
      config.is_float = entry.flag();
    }
  }
  return config;
}

template <class Number>
std::string list_text(const std::vector<Number>& numbers) {
  return numbers.size() == 1 ? fmt::format("{}", numbers[0]) : fmt::format("[{}]", fmt::join(numbers, ", "));
}

std::string encoding_text(const Encoding& encoding, bool is_weight) {
  if (encoding.is_float) return "float";
  if (const auto& grid = encoding.grid)
    return fmt::format("{{codes: [{}, {}], scale: {}, zero_point: {}{}}}", grid->codes().low,
                       grid->codes().high, list_text(grid->scales), list_text(grid->zero_points),
                       grid->axis ? fmt::format(", axis: {}", *grid->axis) : "");
  const std::string start = fmt::format("{{bits: {}, {}", encoding.bits.value_or(8),
                                        encoding.power_of_two ? "power_of_two: true, " : "");
  if (is_weight)
    return start + fmt::format("per_channel: {}, method: {}}}", encoding.per_channel,
                               encoding.least_error ? "mse" : "minmax");
  const Interval interval = encoding.interval.value_or(Interval());
  const Quantization grid = activation_grid(encoding);
  return start + fmt::format("symmetric: {}, min: {}, max: {}}}  # scale {:.4g}, zero point {}",
                             encoding.symmetric, interval.low, interval.high, grid.scales[0],
                             grid.zero_points[0]);
}

}  // namespace

QuantConfig parse_own_config(std::string_view yaml) {
  QuantConfig config{"tilecast's quant config"};
  config.is_ours = true;
  const YamlEntry root = yaml_root(yaml);
  require(root.value.IsMap(), "it is not a quant config of tilecast, PPQ, AIMET, TensorRT or onnxruntime");
  for (const YamlEntry& section : root.entries({"format", "weight_group", "inputs", "operators"})) {
    if (section.key == "weight_group") {
      config.weight_group = section.whole(1, INT32_MAX);
      continue;
    }
    if (section.key == "format") {
      require(section.whole(1, INT32_MAX) <= kFormat,
              "it has a newer format than this version reads; use a newer tilecast");
      continue;
    }
    for (const YamlEntry& entry : section.entries()) {
      if (section.key == "inputs") config.tensors[entry.key] = {read_encoding(entry, false), true};
      if (section.key == "operators") config.operators.push_back(read_operator(entry));
    }
  }
  return config;
}

std::string own_config_text(const QuantConfig& config) {
  std::string text = fmt::format(
      "# Give this to --quant with the float model. An operator's input is an earlier one's output.\n"
      "# Change bits, min or max, and the scale follows. `float: true` leaves an operator on the "
      "host.\nformat: {}\n",
      std::ranges::any_of(config.operators,
                          [](const OperatorConfig& entry) { return entry.tokens.has_value(); })
          ? kFormat
          : 1);
  if (config.weight_group) text += fmt::format("weight_group: {}\n", *config.weight_group);
  text += "inputs:\n";
  for (const auto& [name, tensor] : config.tensors)
    text += fmt::format("  {}: {}\n", yaml_quoted(name), encoding_text(tensor.encoding, false));
  text += "operators:\n";
  for (const OperatorConfig& entry : config.operators) {
    std::string comment = printable(entry.comment);
    std::ranges::replace(comment, '\n', ' ');
    text += fmt::format("  {}:  # {}\n", yaml_quoted(entry.name), comment);
    if (entry.is_float) text += "    float: true\n";
    for (const auto& [number, input] : entry.inputs)
      text += fmt::format("    {}: {}\n", numbered_key("input", number), encoding_text(input, false));
    if (const auto& tokens = entry.tokens)
      text += fmt::format("    tokens: {{bits: {}{}}}\n", tokens->bits,
                          tokens->smoothing.empty() ? "" : ", smoothing: " + list_text(tokens->smoothing));
    if (entry.weight) text += fmt::format("    weight: {}\n", encoding_text(*entry.weight, true));
    for (const auto& [number, output] : entry.outputs)
      text += fmt::format("    {}: {}\n", numbered_key("output", number), encoding_text(output, false));
  }
  return text;
}

}  // namespace tilecast
