#include "driver/request_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "arch/load.hpp"
#include "support/yaml.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxFrames = 100'000'000;

/// Calls `visit(key, field...)` for each option, with that field of each request. Its flag is its key with
/// dashes.
template <class Visit, class... Requests>
void for_each_option(const Visit& visit, Requests&... requests) {
  visit("input", requests.feeds.inputs...);
  visit("shape", requests.feeds.shapes...);
  visit("dim", requests.feeds.dims...);
  visit("from", requests.preparation.from...);
  visit("to", requests.preparation.to...);
  visit("mean", requests.feeds.mean...);
  visit("std", requests.feeds.std...);
  visit("frames", requests.feeds.frames...);
  visit("labels", requests.labels...);
  visit("timing_only", requests.timing_only...);
  visit("verify", requests.verify...);
  visit("calib", requests.preparation.calibration...);
  visit("quant", requests.preparation.quant...);
  visit("weights", requests.preparation.weights...);
  visit("weight_bits", requests.preparation.quantizing.weight_bits...);
  visit("activation_bits", requests.preparation.quantizing.activation_bits...);
  visit("float", requests.preparation.quantizing.float_operators...);
  visit("symmetric", requests.preparation.quantizing.symmetric...);
  visit("per_tensor", requests.preparation.quantizing.per_tensor...);
  visit("power_of_two", requests.preparation.quantizing.power_of_two...);
}

/// One word, a list, or a section whose entries become "name=word".
std::vector<std::string> named_words(const YamlEntry& entry, const fs::path& folder) {
  std::vector<std::string> words;
  if (entry.value.IsMap()) {
    for (const YamlEntry& item : entry.entries())
      words.push_back(item.key + "=" + (folder / item.word()).string());
  } else {
    for (const std::string& word : entry.words()) words.push_back(folder / word);
  }
  return words;
}

void read_chip(Request& request, const YamlEntry& entry, const fs::path& folder) {
  if (entry.key == "arch" && !entry.value.IsMap()) {
    const std::string word = entry.word();
    request.arch =
        is_built_in_chip(word) && !fs::is_regular_file(folder / word) ? word : (folder / word).string();
    return;
  }
  if (entry.key == "arch") request.arch.reset();
  std::vector<std::string> settings;
  for (const YamlEntry& item : entry.entries()) {
    at_place(fmt::format("line {}", item.line), [&] { require_key(item.key); });
    settings.push_back(item.key + "=" + item.text());
  }
  request.settings.insert(entry.key == "arch" ? request.settings.begin() : request.settings.end(),
                          settings.begin(), settings.end());
}

void read_option(Request& request, const YamlEntry& entry, const fs::path& folder) {
  const bool has_files = entry.key == "input" || entry.key == "calib";
  const Overloaded read{
      [&](bool& field) { field = entry.flag(); }, [&](std::vector<double>& field) { field = entry.reals(); },
      [&](std::optional<int64_t>& field) { field = entry.whole(1, kMaxFrames); },
      [&](std::optional<fs::path>& field) { field = folder / entry.word(); },
      [&](std::vector<std::string>& field) { field = named_words(entry, has_files ? folder : ""); }};
  for_each_option(
      [&](std::string_view key, auto& field) {
        if (key == entry.key) read(field);
      },
      request);
}

}  // namespace

std::vector<std::string> request_keys(std::vector<std::string> more) {
  more.insert(more.end(), {"model", "arch", "set", "method", "percentile"});
  const Request any;
  for_each_option([&](const char* key, const auto& /*field*/) { more.emplace_back(key); }, any);
  return more;
}

void read_request(Request& request, const std::vector<YamlEntry>& entries, const fs::path& folder) {
  QuantizeOptions& quantizing = request.preparation.quantizing;
  for (const YamlEntry& entry : entries) {
    if (entry.key == "model") request.source = folder / entry.word();
    if (entry.key == "arch" || entry.key == "set") read_chip(request, entry, folder);
    if (entry.key == "method") quantizing.method = method_named(entry.word());
    if (entry.key == "percentile") {
      quantizing.percentile = entry.real();
      if (!(quantizing.percentile > 50 && quantizing.percentile <= 100))
        entry.refuse_as("above 50 and at most 100");
      quantizing.method = Method::kPercentile;
    }
    read_option(request, entry, folder);
  }
  const auto method = std::ranges::find(entries, "method", &YamlEntry::key);
  const auto percentile = std::ranges::find(entries, "percentile", &YamlEntry::key);
  if (method == entries.end() || percentile == entries.end() ||
      method_named(method->word()) == Method::kPercentile)
    return;
  const YamlEntry& later = *std::max(method, percentile);
  request.warnings.push_back(
      fmt::format("line {}: percentile goes with method: percentile, not {}; the later key, {}, is taken",
                  later.line, method->word(), later.key));
}

Request parse_request(std::string_view yaml) {
  Request request;
  read_request(request, yaml_root(yaml).entries(request_keys({})), "");
  return request;
}

void overlay(Request& request, const Request& winner) {
  for_each_option(
      []<class Field>(const char* /*key*/, Field& field, const Field& given) {
        if (given != Field()) field = given;
      },
      request, winner);
  if (winner.arch) request.arch = winner.arch;
  request.warnings.insert(request.warnings.end(), winner.warnings.begin(), winner.warnings.end());
  request.settings.insert(request.settings.end(), winner.settings.begin(), winner.settings.end());
  if (winner.preparation.quantizing.method == Method::kMinMax) return;
  request.preparation.quantizing.method = winner.preparation.quantizing.method;
  request.preparation.quantizing.percentile = winner.preparation.quantizing.percentile;
}

std::vector<std::string> command_words(const std::string& command, const Request& request) {
  std::vector<std::string> words = {command};
  const auto add = [&](std::string key, const std::optional<std::string>& value) {
    std::ranges::replace(key, '_', '-');
    words.push_back("--" + key);
    if (value) words.push_back(*value);
  };
  if (request.source) words.push_back(*request.source);
  if (request.arch) add("arch", request.arch);
  for (const std::string& setting : request.settings) add("set", setting);
  for_each_option(Overloaded{[&](const char* key, const bool& field) {
                               if (field) add(key, std::nullopt);
                             },
                             [&](const char* key, const std::vector<double>& field) {
                               if (!field.empty()) add(key, fmt::format("{}", fmt::join(field, ",")));
                             },
                             [&](const char* key, const std::optional<int64_t>& field) {
                               if (field) add(key, std::to_string(*field));
                             },
                             [&](const char* key, const std::optional<fs::path>& field) {
                               if (field) add(key, field->string());
                             },
                             [&](const char* key, const std::vector<std::string>& field) {
                               for (const std::string& word : field) add(key, word);
                             }},
                  request);
  const QuantizeOptions& quantizing = request.preparation.quantizing;
  if (quantizing.method == Method::kPercentile) add("percentile", fmt::format("{}", quantizing.percentile));
  if (quantizing.method == Method::kEntropy || quantizing.method == Method::kLeastError)
    add("method", quantizing.method == Method::kEntropy ? "entropy" : "mse");
  return words;
}

}  // namespace tilecast
