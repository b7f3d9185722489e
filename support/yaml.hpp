// Reading YAML with errors that name the line. Only .cpp files include this.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace tilecast {

/// The only document in the text; null if there is none.
YAML::Node parse_yaml(std::string_view yaml);

/// A key and its value. Each call refuses a value of another kind.
struct YamlEntry {
  std::string key;
  YAML::Node value;
  int line = 0;

  std::string word() const;
  /// One word, or a list of them.
  std::vector<std::string> words() const;
  double real() const;
  std::vector<double> reals() const;
  int64_t whole(int64_t low, int64_t high) const;
  bool flag() const;
  /// The entries of a section, with those that `<<` merges in. Refuses a key that is repeated, or that is not
  /// among `known` unless that is empty.
  std::vector<YamlEntry> entries(const std::vector<std::string>& known = {}) const;
  /// The items of a list.
  std::vector<YamlEntry> items() const;
  /// The value as YAML on one line.
  std::string text() const;

  [[noreturn]] void refuse_as(const std::string& wanted) const;
};

/// The whole of a file.
inline YamlEntry yaml_root(std::string_view yaml) { return {"the file", parse_yaml(yaml), 1}; }
/// In double quotes.
std::string yaml_quoted(const std::string& text);

}  // namespace tilecast
