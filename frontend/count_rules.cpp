#include "frontend/count_rules.hpp"

#include <set>

#include "mapper/operator_parser/operator_parser.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/yaml.hpp"

namespace tilecast {
namespace {

/// These keep the sum over the largest graph within 64 bits for any real model.
constexpr double kMostMacs = 1e13;
constexpr double kMostPerElement = 1e7;

double read_number(const YAML::Node& node) {
  const double number = parse_real(node.Scalar()).value_or(-1);
  require(number >= 0 && number <= kMostMacs, "'{}' is not a number of MACs from 0 to {:g}", node.Scalar(),
          kMostMacs);
  return number;
}

CustomCount read_count(const YAML::Node& node) {
  if (!node.IsMap()) return {read_number(node)};
  CustomCount count;
  const std::map<std::string, double*> fields = {{"macs", &count.macs},
                                                 {"macs_per_input", &count.macs_per_input},
                                                 {"macs_per_output", &count.macs_per_output}};
  std::set<std::string> seen;
  for (const auto& entry : node) {
    const std::string& key = entry.first.Scalar();
    require(fields.contains(key) && seen.insert(key).second,
            "key '{}' is unknown or repeated; the keys are macs, macs_per_input and macs_per_output", key);
    *fields.at(key) = read_number(entry.second);
  }
  require(std::max(count.macs_per_input, count.macs_per_output) <= kMostPerElement,
          "a count for each element may be at most {}", kMostPerElement);
  return count;
}

}  // namespace

CustomCounts parse_count_rules(std::string_view yaml) {
  CustomCounts counts;
  const YamlEntry root = yaml_root(yaml);
  require(root.value.IsMap(), "write a line for each operator, such as 'MyOp: {{macs_per_output: 9}}'");
  for (const YamlEntry& entry : root.entries()) {
    at_place(fmt::format("line {}", entry.line), [&] {
      require(!is_known_operator(entry.key), "{} is counted already; rules are for custom operators",
              entry.key);
      counts.emplace(entry.key, read_count(entry.value));
    });
  }
  return counts;
}

}  // namespace tilecast
