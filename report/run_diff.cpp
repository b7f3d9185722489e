#include "report/run_diff.hpp"

#include <cmath>
#include <map>

#include "report/json/json.hpp"
#include "report/short_names.hpp"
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
      // The last two are younger than the first results.
      Json whole = {{"off_chip_cycles", 0}, {"tile_type", "tile"}};
      whole.update(layer);
      for (const char* field : kDiffedLayerFields) fields.emplace_back(field, whole.at(field));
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

std::vector<RunDiff::Change> changes_of(const DottedFields& before, const DottedFields& after,
                                        bool keeps_same = false) {
  std::vector<RunDiff::Change> changes;
  for_each_pair(before, after, [&](const std::string& name, const Json& a, const Json& b) {
    if (a == b && !keeps_same) return;
    changes.push_back({name, value_text(a), value_text(b)});
    if (a.is_number() && b.is_number() && a != 0) changes.back().ratio = b.get<double>() / a.get<double>();
  });
  return changes;
}

}  // namespace

RunDiff diff_runs(const NamedResult& before, const NamedResult& after) {
  const DiffedResult a = read_result(before);
  const DiffedResult b = read_result(after);
  RunDiff diff{.before = {before.name, a.model, a.bottleneck, a.bottleneck_kind},
               .after = {after.name, b.model, b.bottleneck, b.bottleneck_kind},
               .keys = changes_of(a.keys, b.keys),
               .costs = changes_of(a.costs, b.costs),
               .figures = changes_of(a.figures, b.figures)};
  for_each_pair(a.layers, b.layers,
                [&](const std::string& name, const DottedFields& x, const DottedFields& y) {
                  if (x != y) diff.layers.push_back({.name = name, .fields = changes_of(x, y, true)});
                });
  constexpr size_t kNameBytes = 40;
  std::vector<std::string> names;
  for (const RunDiff::Layer& layer : diff.layers) names.push_back(layer.name);
  names = short_names(names, kNameBytes);
  for (size_t index = 0; index < names.size(); ++index) diff.layers[index].short_name = names[index];
  return diff;
}

}  // namespace tilecast
