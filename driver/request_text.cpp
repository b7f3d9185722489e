#include "driver/request_text.hpp"

#include <algorithm>

#include "arch/load.hpp"
#include "driver/run_options.hpp"
#include "support/yaml.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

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

/// One word, or if the option takes many, a list, or a section whose entries become "name=word".
void read_option(Request& request, const RunOption& option, const YamlEntry& entry, const fs::path& folder) {
  using enum OptionKind;
  const OptionKind kind = option.access.kind;
  if (kind == kChip || kind == kSettings) return read_chip(request, entry, folder);
  const bool is_path = kind == kFile || kind == kArray || kind == kArrays;
  const auto add = [&](const YamlEntry& item, const std::string& name) {
    if (!item.value.IsScalar() ||
        !option.access.add(request, name + (is_path ? (folder / item.word()).string() : item.word())))
      item.refuse_as(option.access.takes);
  };
  option.access.clear(request);
  if (!option.takes_many() || !(entry.value.IsMap() || entry.value.IsSequence())) return add(entry, "");
  for (const YamlEntry& item : entry.value.IsMap() ? entry.entries() : entry.items())
    add(item, entry.value.IsMap() ? item.key + "=" : "");
}

}  // namespace

std::vector<std::string> request_keys(std::vector<std::string> more) {
  more.emplace_back("model");
  for (const RunOption& option : run_options()) {
    if (option.is_in_files) more.push_back(option.key);
  }
  return more;
}

void read_request(Request& request, const std::vector<YamlEntry>& entries, const fs::path& folder) {
  for (const YamlEntry& entry : entries) {
    if (entry.key == "model") request.source = folder / entry.word();
    if (const RunOption* option = find_option(entry.key)) read_option(request, *option, entry, folder);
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
  for (const RunOption& option : run_options()) {
    const std::vector<std::string> words = option.access.get(winner);
    if (!option.is_in_files || words.empty()) continue;
    if (option.access.kind != OptionKind::kSettings) option.access.clear(request);
    for (const std::string& word : words) option.access.add(request, word);
  }
  request.warnings.insert(request.warnings.end(), winner.warnings.begin(), winner.warnings.end());
}

std::vector<std::string> command_words(const std::string& command, const Request& request) {
  std::vector<std::string> words = {command == "run" && request.tokens ? "generate" : command};
  if (request.source) words.push_back(*request.source);
  for (const RunOption& option : run_options()) {
    if (!option.is_in_files) continue;
    for (const std::string& word : option.access.get(request)) {
      words.push_back(option.flag());
      if (option.access.kind != OptionKind::kFlag) words.push_back(word);
    }
  }
  return words;
}

}  // namespace tilecast
