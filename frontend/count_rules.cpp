#include "frontend/count_rules.hpp"

#include <yaml-cpp/yaml.h>

#include <set>

#include "ir/error.hpp"
#include "ir/text.hpp"
#include "mapper/operator_parser/operator_parser.hpp"

namespace tilecast {
namespace {

/// These keep the sum over the largest graph within 64 bits for any real model.
constexpr double kMostMacs = 1e13;
constexpr double kMostPerElement = 1e7;

double read_number(const YAML::Node& node) {
  const double number = parse_real(node.Scalar()).value_or(-1);
  require(number >= 0 && number <= kMostMacs, "'{}' is not a number of MACs", node.Scalar());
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
  try {
    const YAML::Node root = YAML::Load(std::string(yaml));
    require(root.IsMap(), "write a line for each operator, such as 'MyOp: {{macs_per_output: 9}}'");
    for (const auto& entry : root) {
      const std::string type = valid_utf8(entry.first.Scalar());
      at_place(fmt::format("line {}", entry.first.Mark().line + 1), [&] {
        require(!is_known_operator(type), "{} is counted already; rules are for custom operators", type);
        require(counts.emplace(type, read_count(entry.second)).second, "{} is repeated", type);
      });
    }
  } catch (const YAML::Exception& error) {
    refuse("line {}: not valid YAML: {}", error.mark.line + 1, error.msg);
  }
  return counts;
}

}  // namespace tilecast
