#include "report/html/run_page.hpp"

#include <fmt/core.h>

#include "report/generation.hpp"
#include "report/html/floor_plan.hpp"
#include "report/html/page.hpp"
#include "report/short_names.hpp"
#include "support/text.hpp"

namespace tilecast {

namespace embedded {
std::string_view page_html();
std::string_view blocks_js();
std::string_view figures_js();
std::string_view charts_js();
std::string_view floor_js();
std::string_view timeline_js();
std::string_view tables_js();
}  // namespace embedded

namespace {

/// A list with a number for each lane would be most of the page, and nobody reads it there.
void shorten_lists(Json& json) {
  constexpr size_t kLongest = 4;
  if (json.is_array() && json.size() > kLongest && json[0].is_number()) {
    const auto [least, most] = std::minmax_element(json.begin(), json.end());
    json = fmt::format("{} values, {:.6g} to {:.6g}", json.size(), least->get<double>(), most->get<double>());
  } else if (json.is_structured()) {
    for (Json& member : json) shorten_lists(member);
  }
}

Json mapping_for_page(Json mapping) {
  for (const char* unused : {"oqc", "match_dict", "map_list", "host_operators"}) mapping.erase(unused);
  for (Json& unit : mapping["map_dict"]) {
    Json shown = Json::object();
    for (const auto& [key, value] : unit.items()) {
      if (key != "inlets" && key != "window" && !key.starts_with("conv_") && !key.starts_with("xbar_num_"))
        append(shown, key, value);
    }
    unit = std::move(shown);
    if (unit["tqc"].contains("steps")) {
      for (Json& step : unit["tqc"]["steps"]) step.erase("window");
    }
    shorten_lists(unit["tqc"]);
  }
  return mapping;
}

/// [layer, frame, start, end] for each layer and frame of each stage, and [start, end, first layer, last
/// layer] for each programming.
Json timeline_of(const Program& program, const Measurements& measured) {
  Json timeline = {{"work", Json::array()}, {"reloads", Json::array()}};
  for (size_t index = 0; index < program.stages.size(); ++index) {
    const StageTiming timing = measured.stages.empty() ? StageTiming() : measured.stages[index];
    const Stage& stage = program.stages[index];
    if (timing.reload_cycles > 0)
      timeline["reloads"].push_back({timing.reload_start, timing.reload_start + timing.reload_cycles,
                                     stage.units.front().key.layer.value,
                                     stage.units.back().key.layer.value});
    const Cycle start = timing.batch_start;
    const auto& units = measured.busy_runs[index].units;
    // Frames that only the first layers have finished are left out.
    size_t frames = kTimelineFrames;
    for (const UnitCounters& unit : units) frames = std::min(frames, std::max<size_t>(1, unit.frames.size()));
    std::map<std::pair<LayerId, size_t>, Range> spans;
    for (const UnitId id : stage.units.ids()) {
      for (size_t frame = 0; frame < std::min(frames, units[id].frames.size()); ++frame) {
        Range& span =
            spans.try_emplace({stage.units[id].key.layer, frame}, units[id].frames[frame]).first->second;
        span = span.hull(units[id].frames[frame]);
      }
    }
    for (const auto& [name, span] : spans)
      timeline["work"].push_back({name.first.value, name.second, start + span.begin, start + span.end});
  }
  return timeline;
}

}  // namespace

std::string run_page(const Analysis& analysis, const RunFacts& facts, PageParts&& parts) {
  const Program& program = analysis.program;
  constexpr size_t kNameBytes = 30;
  const Measurements* measured = analysis.measured;
  Json data = {{"version", TILECAST_VERSION},
               {"command", facts.command},
               {"model_sha256", program.model_sha256},
               {"arch", arch_json(program)},
               {"notes", facts.notes},
               {"short_names", short_layer_names(program, kNameBytes)},
               {"colours", kLayerColours},
               {"tiles_used", tiles_used(program)},
               {"crossbar_bound_cycles", crossbar_bound_cycles(program)},
               {"mapping", mapping_for_page(std::move(parts.mapping))},
               {"result", std::move(parts.result)},
               {"timeline", measured != nullptr ? timeline_of(program, *measured) : Json()}};
  for (const DataTable& table : parts.tables)
    data["tables"][table.name] = {{"headings", table.headings}, {"rows", table.rows}};
  data["problems"] = Json::array();
  for (const Problem& problem : facts.problems) data["problems"].push_back(problem.text());
  std::string script;
  for (const auto part : {embedded::blocks_js, embedded::figures_js, embedded::charts_js, embedded::floor_js,
                          embedded::timeline_js, embedded::tables_js})
    script += part();
  return html_page(program.model_name + " on " + program.arch.name, embedded::page_html(), data, script,
                   {{"plans", join(parts.plans, "")}, {"tokens", generation_svg(analysis)}});
}

}  // namespace tilecast
