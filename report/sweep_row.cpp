#include "report/sweep_row.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "report/json/documents.hpp"
#include "support/text.hpp"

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
                                                 "bottleneck.utilization",
                                                 "against_float.snr_db",
                                                 "power_w",
                                                 "peak_power_w",
                                                 "power_w_per_mm2",
                                                 "energy_delay_uj_us",
                                                 "bytes_between_dies",
                                                 "interval_uncertainty_cycles",
                                                 "interval_bound_cycles",
                                                 "generation.prefill_cycles",
                                                 "generation.tokens_per_second",
                                                 "generation.token_energy_uj",
                                                 "generation.kv_bytes"};
  return names;
}

const std::vector<std::string>& remark_names() {
  static const std::vector<std::string> names = {
      "bottleneck.kind", "bottleneck.name", "output_sha256", "problems", "notes", "chip", "chip_differs"};
  return names;
}

bool is_more_better(const std::string& figure) {
  return figure == "frames_per_second" || figure == "accuracy" || figure == "cell_use" ||
         figure == "macs.device" || figure == "bottleneck.utilization" || figure.starts_with("tops") ||
         figure.ends_with("_db");
}

double log_of(const std::string& figure, double number) {
  constexpr double kLeast = 1e-9;
  return figure.ends_with("_db") ? number * std::numbers::ln10 / 10 : std::log(std::max(number, kLeast));
}

std::string PointResult::text(const std::string& name) const {
  return figures.contains(name) ? figures.at(name) : "";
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

PointResult PointResult::of(const Analysis& analysis, const RunFacts& facts) {
  return of(json_text(result_document(analysis, facts), 0));
}

PointResult PointResult::of(const std::string& result_json) {
  Json json = Json::parse(result_json);
  json["stages"] = std::max<size_t>(json["stages"].size(), json["layers"].empty() ? 0 : 1);
  if (json.contains("accuracy"))
    json["accuracy"] = json["accuracy"]["right"].get<double>() / json["accuracy"]["total"].get<double>();
  if (json.contains("analog")) json["analog"] = Json(json["analog"]["outputs"].front());
  if (json.contains("against_float")) {
    const auto rank = [](const Json& output) {
      return output["snr_db"].is_number() ? output["snr_db"].get<double>() : HUGE_VAL;
    };
    json["against_float"] = Json(*std::ranges::min_element(json["against_float"], {}, rank));
  }
  std::vector<std::string> digests;
  for (const Json& digest : json["output_sha256"]) digests.push_back(digest);
  json["output_sha256"] = join(digests, " ");
  std::vector<std::string> problems;
  for (const Json& problem : json["problems"])
    problems.push_back(Problem{problem["kind"], problem["message"]}.text());
  json["problems"] = join(problems, "; ");
  json["notes"] = join(json["notes"], "; ");
  const Json& arch = json["arch"];
  json["chip"] = fmt::format("{}x{} tiles of {} KiB", arch["mesh"]["width"].dump(),
                             arch["mesh"]["height"].dump(), arch["tile"]["buffer_kib"].dump());
  PointResult result;
  const Json& host = arch["host"]["ops_per_cycle"];
  const bool is_flat = arch["cost_model"] == "flat";
  if ((host == "free" || (is_flat && host == "auto")) && (!is_flat || !json["host_operators"].empty()))
    result.figures[kFreeHost] = "true";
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
