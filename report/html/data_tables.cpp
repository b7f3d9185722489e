#include "report/html/data_tables.hpp"

#include <fmt/core.h>
#include <cmath>

#include "program/model/costs.hpp"
#include "program/model/dataflow.hpp"
#include "report/escape.hpp"
#include "report/figures.hpp"
#include "report/json/documents.hpp"
#include "report/json/topology_json.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

double share(double part, double whole) { return whole > 0 ? std::round(part / whole * 1e4) / 1e4 : 0; }

/// A heading that the objects lack numbers the rows.
DataTable columns_of(const char* name, const Json& objects, std::vector<std::string> headings) {
  DataTable table{name, std::move(headings)};
  for (const Json& object : objects) {
    Json& row = table.rows.emplace_back();
    for (const std::string& heading : table.headings)
      row.push_back(object.value(heading, Json(table.rows.size() - 1)));
  }
  return table;
}

DataTable layer_table(const Program& program, const Json& result) {
  std::vector<std::string> headings = {"layer", "name",     "op_type", "stage",
                                       "tiles", "replicas", "copies",  "macs"};
  if (!result.is_null()) {
    headings.insert(headings.end(),
                    {"busy_cycles", "starved_cycles", "blocked_cycles", "energy_uj", "off_chip_cycles",
                     "tile_type", "busy_share", "starved_share", "blocked_share", "off_chip_share"});
    return columns_of("layers", result["layers"], headings);
  }
  headings.emplace_back("tile_type");
  DataTable table{"layers", headings};
  for (const LayerFigures& layer : layer_figures(program))
    table.rows.push_back({table.rows.size(), layer.name, layer.operators, layer.first_stage, layer.tiles,
                          layer.replicas, layer.copies, layer.macs,
                          program.arch.type_name(layer.runs_on.type)});
  return table;
}

std::string name_beyond(const Analysis& analysis, Attachment at) {
  if (analysis.program.mesh.has_link(at.router, at.side))
    return "router " + position_text(analysis.program.mesh.across(at.router, at.side));
  return at.side == kLocal ? "tile " + position_text(at.router) : analysis.schedule.edge_name(at);
}

std::pair<std::string, std::string> ends_of_link(const Analysis& analysis, const LinkLoad& load) {
  std::string from = "router " + position_text(analysis.program.mesh.router_of(load.at.router));
  std::string to = name_beyond(analysis, load.at);
  if (load.is_injection) std::swap(from, to);
  return {from, to};
}

DataTable weight_link_table(const Analysis& analysis) {
  DataTable table{"weight_links", {"stage", "from", "to", "bytes_per_batch"}};
  for (size_t stage = 0; stage < analysis.schedule.loadings.size(); ++stage) {
    for (const LinkLoad& load :
         link_loads(analysis.schedule.loadings[stage].stage, analysis.program.arch.noc)) {
      const auto [from, to] = ends_of_link(analysis, load);
      table.rows.push_back({stage, from, to, load.bytes});
    }
  }
  return table;
}

/// A link that carries only weights has a row too.
DataTable link_table(const Analysis& analysis, const std::vector<StageLinks>& links) {
  DataTable table{"links",
                  {"stage", "mesh", "from", "to", "bytes_per_frame", "flits_per_frame", "utilization",
                   "weight_bytes_per_batch", "share_with_weights"}};
  const Arch& arch = analysis.program.arch;
  const Topology& topology = analysis.schedule.floor.topology;
  for (size_t stage = 0; stage < links.size(); ++stage) {
    std::map<std::tuple<int32_t, Attachment, bool>, std::array<LinkLoad, 2>> loads;
    for (const LinkLoad& load : links[stage].links) loads[{load.mesh, load.at, load.is_injection}][0] = load;
    for (const LinkLoad& load : link_loads(analysis.schedule.loadings[stage].stage, arch.noc))
      loads[{load.mesh, load.at, load.is_injection}][1] = load;
    for (const auto& [name, both] : loads) {
      const auto& [work, weights] = both;
      const LinkLoad& link = work.bytes > 0 ? work : weights;
      const auto [from, to] = ends_of_link(analysis, link);
      const double cycles = (work.flits + weights.flits / static_cast<double>(arch.mapping.batch)) *
                            static_cast<double>(topology.link(link.at).flit_cycles);
      table.rows.push_back(
          {stage, link.mesh == 0 ? "main" : "merge", from, to, work.bytes, std::llround(work.flits),
           share(links[stage].use(work, topology), 1), weights.bytes,
           analysis.measured != nullptr
               ? Json(std::min(1.0,
                               share(cycles, static_cast<double>(analysis.measured->steady.interval_cycles))))
               : Json()});
    }
  }
  return table;
}

DataTable power_table(const Analysis& analysis) {
  DataTable table{"power", {"start", "cycles", "power_w"}};
  if (analysis.measured == nullptr) return table;
  const EnergyCurve& curve = analysis.measured->steady.energy_curve;
  const double idle_w = idle_watts(analysis.program, analysis.hardware);
  const double bin_us = static_cast<double>(curve.bin_cycles) / analysis.program.arch.clock_mhz;
  for (const double pj : curve.pj)
    table.rows.push_back({std::ssize(table.rows) * curve.bin_cycles, curve.bin_cycles,
                          parse_real(fmt::format("{:.5g}", idle_w + pj * 1e-6 / bin_us)).value_or(0)});
  return table;
}

void add_buffers(DataTable& table, const Stage& stage, const Dataflow& dataflow, size_t index,
                 const Counters* run) {
  for (const UnitId id : stage.units.ids()) {
    const std::string key = stage.units[id].key.text();
    const UnitPlan& plan = dataflow.units[id];
    const auto add = [&](const char* buffer, const Flow& flow, int64_t pixels, int64_t pixel_bytes,
                         const Json& most) {
      table.rows.push_back(
          {index, key, buffer, flow_kind_name(flow.kind), flow.tensor, pixels * pixel_bytes, pixels, most});
    };
    for (const Actor& actor : plan.actors) {
      for (const ReceiverId to : actor.inlets) {
        const Inlet& inlet = inlet_of(stage, dataflow.receivers[to]);
        const Flow& flow = stage.flows[inlet.flow];
        add("inlet", flow, inlet.capacity_pixels, flow.kept_bytes(inlet),
            run != nullptr ? Json(run->most_held[to.value]) : Json());
      }
    }
    for (const FlowId out : plan.outlets) {
      const Flow& flow = stage.flows[out];
      add("queue", flow, flow.queue_pixels, flow.pixel_bytes(),
          run != nullptr ? Json(run->flows[out].most_queued) : Json());
    }
  }
}

DataTable part_table(const char* name, const char* unit, const Breakdown& breakdown) {
  DataTable table{name, {"part", unit, "share"}};
  for (const auto& [part, amount] : breakdown.parts)
    table.rows.push_back({part, amount, share(amount, breakdown.total())});
  return table;
}

}  // namespace

std::vector<DataTable> data_tables(const Analysis& analysis, const Json& result,
                                   const std::vector<StageLinks>& links) {
  const Program& program = analysis.program;
  const Measurements* measured = analysis.measured;
  DataTable buffers{"buffers",
                    {"stage", "unit", "buffer", "flow", "tensor", "bytes", "pixels", "high_water_pixels"}};
  for (size_t stage = 0; stage < program.stages.size(); ++stage)
    add_buffers(buffers, program.stages[stage], analysis.dataflows[stage], stage,
                measured != nullptr ? &measured->busy_runs[stage] : nullptr);
  return {
      layer_table(program, result),
      columns_of("stages", result.is_null() ? result : result["stages"],
                 {"stage", "tiles", "weight_bytes", "spilled_bytes", "restored_bytes", "reload_cycles",
                  "batch_cycles", "bottleneck", "reload_start", "batch_start"}),
      columns_of("memories", memories_json(analysis),
                 {"name", "kind", "bytes", "used_bytes", "read_bytes", "written_bytes", "busy_cycles",
                  "utilization"}),
      columns_of("dies", analysis.schedule.floor.topology.has_dies() ? dies_json(analysis) : Json(),
                 {"x", "y", "tiles", "tiles_used", "area_mm2", "power_w"}),
      columns_of("host_operators", host_operators_json(program), {"name", "type", "reason", "cycles"}),
      link_table(analysis, links),
      weight_link_table(analysis),
      std::move(buffers),
      columns_of("latency_path", result.is_null() ? result : result["latency_path"],
                 {"start", "cycles", "step", "layer"}),
      power_table(analysis),
      part_table("energy", "energy_uj", analysis.costs.energy_uj),
      part_table("area", "area_mm2", analysis.costs.area_mm2),
      columns_of("unit_costs", unit_costs_json(analysis), {"key", "value", "origin", "source", "tile_type"})};
}

std::string table_csv(const DataTable& table) {
  std::string text = join(table.headings, ",") + "\n";
  for (const Json& row : table.rows) {
    std::vector<std::string> cells;
    for (const Json& cell : row)
      cells.push_back(cell.is_string() ? csv_text(valid_utf8(cell.get<std::string>()))
                      : cell.is_null() ? ""
                                       : cell.dump());
    text += join(cells, ",") + "\n";
  }
  return text;
}

}  // namespace tilecast
