#include "support/yaml.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/text.hpp"

namespace tilecast {
namespace {

/// yaml-cpp 0.7's LoadAll never ends on a stray comma, so documents are counted by their markers.
void require_one_document(const std::string& text) {
  int documents = 0;
  bool inside = false;
  for (const std::string& line : split(text, '\n')) {
    const std::string_view content = trimmed(line);
    if (line.starts_with("---") || line.starts_with("...")) {
      inside = false;
    } else if (!inside && !content.empty() && content[0] != '#' &&
               content.find("%YAML") == std::string::npos && !content.starts_with("\xEF\xBB\xBF#") &&
               !content.starts_with("\xEF\xBB\xBF---")) {
      inside = true;
      require(++documents == 1, "it holds more than one YAML document; keep one in a file");
    }
  }
}

/// Aliases can make a small file endless, so both walks below are given a budget.
constexpr int kMostMerges = 100;
constexpr int kMostValues = 2000;

void collect(const YamlEntry& section, std::vector<YamlEntry>& all, std::set<std::string>& taken,
             int& merges) {
  if (section.value.IsNull()) return;
  if (!section.value.IsMap()) section.refuse_as("a section of 'key: value' lines");
  std::set<std::string> own;
  std::vector<YamlEntry> merged;
  for (const auto& pair : section.value) {
    const YamlEntry entry{valid_utf8(pair.first.Scalar()), pair.second, pair.first.Mark().line + 1};
    require(pair.first.IsScalar(), "line {}: a key must be a plain name", entry.line);
    require(own.insert(entry.key).second, "line {}: {} is repeated; give it once", entry.line, entry.key);
    if (entry.key == "<<") {
      merged.push_back(entry);
    } else if (taken.insert(entry.key).second) {
      all.push_back(entry);
    }
  }
  for (const YamlEntry& source : merged) {
    require(++merges <= kMostMerges, "line {}: '<<' goes round in a circle", source.line);
    collect(source, all, taken, merges);
  }
}

void emit(YAML::Emitter& out, const YAML::Node& node, int line, int& values) {
  require(++values <= kMostValues, "line {}: the value is too long", line);
  if (!node.IsMap() && !node.IsSequence()) {
    if (node.IsNull()) {
      out << YAML::Null;
    } else {
      out << node.Scalar();
    }
    return;
  }
  out << YAML::Flow << (node.IsMap() ? YAML::BeginMap : YAML::BeginSeq);
  for (const auto& item : node) {
    if (node.IsMap()) emit(out, item.first, line, values);
    emit(out, node.IsMap() ? item.second : static_cast<const YAML::Node&>(item), line, values);
  }
  out << (node.IsMap() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

YAML::Node parse_yaml(std::string_view yaml) {
  require(yaml.find('\0') == std::string_view::npos,
          "it is not UTF-8 text (UTF-16, perhaps); save it as UTF-8");
  std::string text(yaml);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  require_one_document(text);
  try {
    return YAML::Load(text);
  } catch (const YAML::Exception& error) {
    refuse("line {}: not valid YAML: {}", error.mark.line + 1, error.msg);
  }
}

void YamlEntry::refuse_as(const std::string& wanted) const {
  refuse("line {}: {} is {}, but must be {}", line, key,
         value.IsScalar() ? "'" + valid_utf8(value.Scalar()) + "'"
         : value.IsMap()  ? "a section"
         : value.IsNull() ? "empty"
                          : "a list",
         wanted);
}

std::string YamlEntry::word() const {
  if (!value.IsScalar()) refuse_as("one word");
  return std::string(trimmed(value.Scalar()));
}

std::vector<YamlEntry> YamlEntry::items() const {
  if (!value.IsSequence()) refuse_as("a list");
  std::vector<YamlEntry> all;
  for (const YAML::Node& item : value)
    all.push_back({"an item of " + key, item, item.IsNull() ? line : item.Mark().line + 1});
  return all;
}

std::vector<std::string> YamlEntry::words() const {
  std::vector<std::string> all;
  for (const YamlEntry& item : value.IsSequence() ? items() : std::vector{*this}) all.push_back(item.word());
  return all;
}

double YamlEntry::real() const {
  const double number = parse_real(value.IsScalar() ? word() : "").value_or(NAN);
  if (!std::isfinite(number)) refuse_as("a number");
  return number;
}

std::vector<double> YamlEntry::reals() const {
  std::vector<double> all;
  for (const YamlEntry& item : value.IsSequence() ? items() : std::vector{*this}) all.push_back(item.real());
  return all;
}

int64_t YamlEntry::whole(int64_t low, int64_t high) const {
  const double number = parse_real(value.IsScalar() ? word() : "").value_or(NAN);
  if (!(number >= static_cast<double>(low) && number <= static_cast<double>(high)) ||
      number != std::floor(number))
    refuse_as(fmt::format("a whole number from {} to {}", low, high));
  return static_cast<int64_t>(number);
}

bool YamlEntry::flag() const {
  const std::optional<bool> flag = parse_flag(value.IsScalar() ? word() : "");
  if (!flag) refuse_as("true or false");
  return *flag;
}

std::vector<YamlEntry> YamlEntry::entries(const std::vector<std::string>& known) const {
  std::vector<YamlEntry> all;
  std::set<std::string> taken;
  int merges = 0;
  collect(*this, all, taken, merges);
  for (const YamlEntry& entry : all) {
    if (!known.empty() && std::ranges::count(known, entry.key) == 0)
      refuse("line {}: unknown key '{}'{}", entry.line, entry.key,
             did_you_mean(entry.key, known, "; the keys here are " + join(known)));
  }
  return all;
}

std::string YamlEntry::text() const {
  YAML::Emitter out;
  int values = 0;
  emit(out, value, line, values);
  return out.c_str();
}

std::string yaml_quoted(const std::string& text) {
  YAML::Emitter out;
  out << YAML::DoubleQuoted << text;
  return out.c_str();
}

}  // namespace tilecast
