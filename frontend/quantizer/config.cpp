// The formats that are lines of text.
#include "frontend/quantizer/config.hpp"

#include <bit>
#include <charconv>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Calls `read(line, its number)` for each line that is not blank, from number `first` on.
template <class Read>
void for_each_line(const std::vector<std::string>& lines, size_t first, const Read& read) {
  for (size_t index = first; index < lines.size(); ++index) {
    if (const std::string_view line = trimmed(lines[index]); !line.empty())
      at_place(fmt::format("line {}", index + 1), [&] { read(line, index + 1); });
  }
}

/// A scale of zero is how these tools say that they have none.
void add_symmetric(QuantConfig& config, std::string_view name, double scale, size_t line) {
  if (scale == 0) return;
  const TensorConfig tensor = deferring_faults(
      fmt::format("line {}", line), [&] { return TensorConfig{{.grid = checked_grid({}, {scale}, {0})}}; });
  require(config.tensors.emplace(valid_utf8(name), tensor).second, "'{}' is repeated", valid_utf8(name));
}

QuantConfig parse_tensorrt(const std::vector<std::string>& lines) {
  QuantConfig config{"a TensorRT calibration cache"};
  for_each_line(lines, 1, [&](std::string_view line, size_t number) {
    // Names may hold colons and spaces.
    const size_t colon = line.rfind(": ");
    const std::string_view hex = colon == std::string_view::npos ? "" : trimmed(line.substr(colon + 2));
    uint32_t bits = 0;
    const auto read = std::from_chars(hex.begin(), hex.end(), bits, 16);
    require(read.ec == std::errc() && read.ptr == hex.end(),
            "it is not 'name: 3c010204'; the file may be cut off");
    add_symmetric(config, line.substr(0, colon), std::bit_cast<float>(bits), number);
  });
  return config;
}

/// The number that ends a line of onnxruntime's table. Some versions write it as a list of one.
std::optional<double> table_number(std::string_view line) {
  const size_t space = line.rfind(' ');
  if (space == std::string_view::npos || line[space - 1] == ':' || line.starts_with('#')) return std::nullopt;
  std::string_view number = line.substr(space + 1);
  if (number.starts_with('[') && number.ends_with(']')) number = number.substr(1, number.size() - 2);
  return number == "inf" || number == "-inf" || number == "nan" ? HUGE_VAL : parse_real(number);
}

QuantConfig parse_onnxruntime_table(const std::vector<std::string>& lines) {
  QuantConfig config{"an onnxruntime calibration table"};
  for_each_line(lines, 0, [&](std::string_view line, size_t number) {
    const std::optional<double> peak = table_number(line);
    if (!peak) refuse("it is not 'name 1.5'; the file may be cut off");
    add_symmetric(config, line.substr(0, line.rfind(' ')), std::abs(*peak) / INT8_MAX, number);
  });
  config.notes.emplace_back(
      "onnxruntime's text table may leave out how far values go below zero; calibration.json, which it "
      "writes too, does not");
  return config;
}

}  // namespace

TensorConfig deferring_faults(const std::string& place, const std::function<TensorConfig()>& read) {
  try {
    return read();
  } catch (const ScaleError& error) {
    return {.fault = place + ": " + error.what()};
  }
}

QuantConfig parse_quant_config(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  require(text.find('\0') == std::string_view::npos,
          "it is not UTF-8 text; for calibration.flatbuffers, give the calibration.json beside it");
  const std::string_view content = trimmed(text);
  require(!content.empty(), "is empty");
  if (content.starts_with('{') && trimmed(content.substr(1)).starts_with('"')) {
    if (std::optional<QuantConfig> config = parse_json_config(text)) return *config;
  }
  if (text.starts_with("TRT-")) return parse_tensorrt(split(text, '\n'));
  if (table_number(trimmed(content.substr(0, content.find('\n'))))) {
    if (!content.starts_with('%')) return parse_onnxruntime_table(split(text, '\n'));
  }
  return parse_own_config(text);
}

}  // namespace tilecast
