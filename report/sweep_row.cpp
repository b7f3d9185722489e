#include "report/sweep_row.hpp"

#include <algorithm>
#include "ir/text.hpp"
#include "report/documents.hpp"

namespace tilecast {

const std::vector<std::string>& figure_names() {
  static const std::vector<std::string> names = {"latency_cycles",
                                                 "latency_us",
                                                 "interval_cycles",
                                                 "frames_per_second",
                                                 "tiles_used",
                                                 "energy_uj",
                                                 "area_mm2",
                                                 "accuracy",
                                                 "analog.snr_db",
                                                 "tops",
                                                 "tops_per_w",
                                                 "tops_per_mm2",
                                                 "cell_use",
                                                 "buffer_kib_used",
                                                 "stages",
                                                 "frames",
                                                 "total_cycles",
                                                 "flit_hops",
                                                 "crossbar_bound_cycles",
                                                 "macs.device",
                                                 "macs.host",
                                                 "bottleneck.utilization"};
  return names;
}

const std::vector<std::string>& remark_names() {
  static const std::vector<std::string> names = {"bottleneck.kind", "bottleneck.name", "output_sha256",
                                                 "notes"};
  return names;
}

std::optional<double> PointResult::number(const std::string& name) const {
  return figures.contains(name) ? parse_real(figures.at(name)) : std::nullopt;
}

std::string PointResult::line() const {
  return Json{{"error", valid_utf8(error)}, {"transient", is_transient}, {"figures", figures}}.dump(
      -1, ' ', false, Json::error_handler_t::replace);
}

std::optional<PointResult> PointResult::parse(std::string_view line) {
  try {
    const Json json = Json::parse(line);
    return PointResult{json.at("error"), json.at("transient"), json.at("figures")};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

PointResult PointResult::of(const Program& program, const Measurements& measured, const RunFacts& facts) {
  Json json = result_document(program, measured, facts);
  json["stages"] = program.stages.size();
  if (facts.accuracy)
    json["accuracy"] =
        static_cast<double>(facts.accuracy->right) / static_cast<double>(facts.accuracy->total);
  if (facts.ideal) json["analog"] = Json(json["analog"]["outputs"].front());
  std::vector<std::string> digests;
  for (const RunFacts::Output& output : facts.outputs) digests.push_back(output.sha256);
  json["output_sha256"] = join(digests, " ");
  json["notes"] = join(facts.notes, "; ");
  PointResult result;
  for (const auto* names : {&figure_names(), &remark_names()}) {
    for (const std::string& name : *names) {
      const Json::json_pointer place("/" + join(split(name, '.'), "/"));
      if (!json.contains(place) || json[place].is_null()) continue;
      const std::string text = json[place].is_string() ? json[place].get<std::string>() : json[place].dump();
      if (!text.empty()) result.figures[name] = text;
    }
  }
  return result;
}

}  // namespace tilecast
