#include "report/text/diff.hpp"

#include <cmath>
#include <map>

#include "report/json/json.hpp"
#include "report/text/table.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Values by their dotted names, in the file's order.
using DottedFields = std::vector<std::pair<std::string, Json>>;

struct DiffedResult {
  DottedFields keys;
  /// Those that follow from the keys.
  DottedFields costs;
  DottedFields figures;
  std::string model;
  std::string bottleneck;
  std::string bottleneck_kind;
  /// By name, and by how many earlier layers have that name.
  std::vector<std::pair<std::string, DottedFields>> layers;
};

void flatten(DottedFields& fields, const std::string& name, const Json& json) {
  if (!json.is_object()) return fields.push_back({name, json});
  if (json.contains("times")) return fields.push_back({name + ".times", json["times"]});
  if (json.contains("auto")) return;
  if (json.contains("value")) return fields.push_back({name, json["value"]});
  for (const auto& [key, value] : json.items()) flatten(fields, name.empty() ? key : name + "." + key, value);
}

DiffedResult read_result(const NamedResult& file) {
  const Json json = parse_result(file.name, file.json);
  try {
    require(json.contains("latency_cycles"),
            "{}: is not the result of a simulation; give what `run` or `sim` wrote", file.name);
    DiffedResult result;
    flatten(result.keys, "", json.at("arch"));
    for (const Json& cost : json.value("unit_costs", Json::array())) {
      const std::string type = cost.value("tile_type", "tile");
      result.costs.emplace_back(
          cost.at("key").get<std::string>() + (type == "tile" || type.empty() ? "" : " of " + type),
          cost.at("value"));
    }
    for (const char* name : {"frames",
                             "latency_cycles",
                             "interval_cycles",
                             "crossbar_bound_cycles",
                             "frames_per_second",
                             "tiles_used",
                             "buffer_kib_used",
                             "flit_hops",
                             "energy_uj",
                             "energy_by_part_uj",
                             "power_w",
                             "peak_power_w",
                             "area_mm2",
                             "area_by_part_mm2",
                             "tops_per_w",
                             "accuracy",
                             "hardware",
                             "host_cycles",
                             "bytes_between_dies",
                             "faults"}) {
      if (json.contains(name)) flatten(result.figures, name, json[name]);
    }
    for (Json memory : json.value("memories", Json::array())) {
      const std::string name = memory.at("name");
      for (const char* key : {"name", "kind", "bytes"}) memory.erase(key);
      flatten(result.figures, "memories." + name, memory);
    }
    result.figures.emplace_back("stages", std::max<size_t>(1, json.at("stages").size()));
    result.model = fmt::format("{} ({})", json.at("model").get<std::string>(),
                               json.at("model_sha256").get<std::string>().substr(0, 12));
    result.bottleneck = json.at("bottleneck").at("name");
    result.bottleneck_kind = json.at("bottleneck").at("kind");
    std::map<std::string, int> seen;
    for (const Json& layer : json.at("layers")) {
      const std::string name = layer.at("name");
      const int count = ++seen[name];
      DottedFields& fields =
          result.layers.emplace_back(count == 1 ? name : fmt::format("{} #{}", name, count), DottedFields())
              .second;
      for (const char* field : {"tiles", "busy_cycles", "starved_cycles", "blocked_cycles", "energy_uj"})
        fields.emplace_back(field, layer.at(field));
      fields.emplace_back("off_chip_cycles", layer.value("off_chip_cycles", int64_t{0}));
      fields.emplace_back("tile_type", layer.value("tile_type", "tile"));
    }
    return result;
  } catch (const Json::exception& error) {
    refuse("{}: is not a result.json: {}", file.name, valid_utf8(error.what()));
  }
}

std::string value_text(const Json& value) {
  if (value.is_number_integer()) return with_commas(value.get<int64_t>());
  if (value.is_number()) return fmt::format("{:.6g}", value.get<double>());
  return value.is_null() ? "-" : value.is_string() ? value.get<std::string>() : value.dump();
}

std::string change_text(const Json& before, const Json& after) {
  if (!before.is_number() || !after.is_number() || before == 0) return "";
  return fmt::format("{:+.1f}%", 100 * (after.get<double>() / before.get<double>() - 1));
}

/// Calls `visit(name, before, after)` for each name in either list. What one of them lacks is a T().
template <class T, class Visit>
void for_each_pair(const std::vector<std::pair<std::string, T>>& before,
                   const std::vector<std::pair<std::string, T>>& after, const Visit& visit) {
  std::map<std::string, T> rest(after.begin(), after.end());
  for (const auto& [name, value] : before) {
    visit(name, value, rest[name]);
    rest.erase(name);
  }
  for (const auto& [name, value] : after) {
    if (rest.contains(name)) visit(name, T(), value);
  }
}

std::string changes(const std::string& what, const DottedFields& before, const DottedFields& after) {
  Table table({what, ">A", ">B", ">change"});
  bool any = false;
  for_each_pair(before, after, [&](const std::string& name, const Json& a, const Json& b) {
    if (a == b) return;
    table.add({name, value_text(a), value_text(b), change_text(a, b)});
    any = true;
  });
  return (any ? table.text() : fmt::format("no {} changed\n", what)) + "\n";
}

std::string layer_changes(const DiffedResult& before, const DiffedResult& after) {
  Table table(
      {"layer", ">tiles", ">busy cycles", ">starved cycles", ">blocked cycles", ">uJ", ">off chip", "type"});
  bool any = false;
  for_each_pair(before.layers, after.layers,
                [&](const std::string& name, const DottedFields& a, const DottedFields& b) {
                  if (a == b) return;
                  std::vector<std::string> cells = {name};
                  for_each_pair(a, b, [&](const std::string& /*field*/, const Json& x, const Json& y) {
                    cells.push_back(x == y ? "=" : value_text(x) + " -> " + value_text(y));
                  });
                  table.add(std::move(cells));
                  any = true;
                });
  return (any ? table.text() : "no layer changed\n") + "\n";
}

}  // namespace

std::string diff_text(const NamedResult& before, const NamedResult& after) {
  const DiffedResult a = read_result(before);
  const DiffedResult b = read_result(after);
  std::string text = fmt::format("A is {}\nB is {}\n", before.name, after.name);
  if (a.model != b.model)
    text += fmt::format("the models differ: A ran {}, and B ran {}\n", a.model, b.model);
  text += "\n" + changes("key", a.keys, b.keys) + changes("unit cost", a.costs, b.costs) +
          layer_changes(a, b) + changes("figure", a.figures, b.figures);
  if (a.bottleneck == b.bottleneck) return text + fmt::format("the bottleneck stayed: {}\n", a.bottleneck);
  return text + fmt::format("the bottleneck moved\n  from {} ({})\n  to   {} ({})\n", a.bottleneck,
                            a.bottleneck_kind, b.bottleneck, b.bottleneck_kind);
}

}  // namespace tilecast
