#include "report/text/chip_yaml.hpp"

#include "arch/keys.hpp"
#include "report/json/json.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// JSON is YAML too, so each value is written as JSON.
std::string section_yaml(const Json& section, const std::string& indent) {
  std::string text;
  for (const auto& [key, value] : section.items()) {
    text += indent + key + ":" +
            (value.is_object() ? "\n" + section_yaml(value, indent + "  ")
                               : " " + value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
  }
  return text;
}

}  // namespace

std::string chip_yaml(const Arch& arch) {
  Json json;
  for (const Key* key : keys_set_in(arch)) {
    Json* place = &json;
    for (const std::string& part : split(key->name, '.')) place = &(*place)[part];
    std::visit(Overloaded{[&](const Cost& cost) {
                            *place = {{cost.times ? "times" : "value", cost.times.value_or(cost.value)},
                                      {"source", cost.source}};
                          },
                          [&](const auto& value) { *place = value; }},
               key->access.get(arch));
  }
  return section_yaml(json, "");
}

}  // namespace tilecast
