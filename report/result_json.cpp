#include "report/result_json.hpp"

#include <cmath>

#include "report/json.hpp"

namespace tilecast {
namespace {

std::string finished(Json json, const RunFacts& facts) {
  json["outputs"] = Json::object();
  for (const RunFacts::Output& output : facts.outputs) json["outputs"][output.name] = output.path;
  if (facts.accuracy) json["accuracy"] = {{"right", facts.accuracy->right}, {"total", facts.accuracy->total}};
  json["notes"] = facts.notes;
  json["runtime"] = {{"version", TILECAST_VERSION},
                     {"seconds", std::round(facts.seconds * 1000) / 1000},
                     {"kernel", facts.kernel}};
  return json_text(json, 2);
}

}  // namespace

std::string result_json(const Program& program, const Measurements& measured, const RunFacts& facts) {
  const SteadyState& steady = measured.steady;
  Json json = json_document();
  json["model"] = facts.model_name;
  json["arch"] = arch_json(program);
  json["frames"] = facts.frames;
  json["timing_only"] = facts.timing_only;
  json["verified"] = facts.verified;
  json["total_cycles"] = measured.run.cycles;
  json["latency_cycles"] = measured.latency_cycles;
  json["latency_us"] = static_cast<double>(measured.latency_cycles) / program.arch.clock_mhz;
  json["interval_cycles"] = steady.interval_cycles;
  json["frames_per_second"] =
      steady.interval_cycles == 0
          ? Json()
          : Json(program.arch.clock_mhz * 1e6 / static_cast<double>(steady.interval_cycles));
  json["tiles_used"] = tiles_used(program);
  json["buffer_kib_used"] = fullest_tile_kib(program);
  json["macs"] = {{"device", device_macs(program)}, {"host", program.host_macs}};
  json["flit_hops"] = measured.run.flits.hops(program.mesh);
  json["bottleneck"] = {{"kind", bottleneck_kind_name(steady.bottleneck.kind)},
                        {"name", steady.bottleneck.name},
                        {"utilization", steady.bottleneck.utilization}};
  json["layers"] = Json::array();
  for (const LayerFigures& layer : layer_figures(program, measured.run)) {
    json["layers"].push_back({{"name", layer.name},
                              {"op_type", layer.operators},
                              {"tiles", layer.tiles},
                              {"macs", layer.macs},
                              {"busy_cycles", layer.busy_cycles},
                              {"starved_cycles", layer.starved_cycles},
                              {"blocked_cycles", layer.blocked_cycles}});
  }
  json["host_operators"] = host_operators_json(program.host);
  return finished(std::move(json), facts);
}

std::string result_json(const RunFacts& facts) {
  Json json = json_document();
  json["model"] = facts.model_name;
  json["frames"] = facts.frames;
  return finished(std::move(json), facts);
}

}  // namespace tilecast
