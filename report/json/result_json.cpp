#include "report/json/result_json.hpp"

#include <cmath>

#include "arch/cost/components.hpp"
#include "program/model/bound.hpp"
#include "program/model/costs.hpp"
#include "program/model/host_steps.hpp"
#include "report/advice/remedies.hpp"
#include "report/die_figures.hpp"
#include "report/generation.hpp"
#include "report/json/documents.hpp"
#include "report/json/topology_json.hpp"
#include "report/latency_path.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

Json decibels_json(double decibels) { return std::isfinite(decibels) ? Json(decibels) : Json(); }

Json with_facts(Json json, const RunFacts& facts) {
  json["outputs"] = Json::object();
  for (const RunFacts::Output& output : facts.outputs) json["outputs"][output.name] = output.path;
  for (const RunFacts::Output& output : facts.outputs) json["output_sha256"][output.name] = output.sha256;
  if (facts.accuracy) json["accuracy"] = {{"right", facts.accuracy->right}, {"total", facts.accuracy->total}};
  for (const RunFacts::AgainstFloat& output : facts.against_float) {
    json["against_float"][output.name] = {{"snr_db", decibels_json(output.decibels.value_or(NAN))},
                                          {"equal_share", output.equal_share},
                                          {"frames", output.frames}};
  }
  json["problems"] = Json::array();
  for (const Problem& problem : facts.problems)
    json["problems"].push_back({{"kind", problem.kind}, {"message", problem.message}});
  json["notes"] = facts.notes;
  return json;
}

Json breakdown_json(const Breakdown& breakdown) {
  Json json;
  for (const auto& [name, amount] : breakdown.parts) json[std::string(name)] = amount;
  return json;
}

Json or_null(std::optional<double> ratio) { return ratio ? Json(*ratio) : Json(); }

Json efficiency_json(const Efficiency& efficiency) {
  return {{"tops", efficiency.tops},
          {"tops_per_w", or_null(efficiency.tops_per_w)},
          {"tops_per_mm2", or_null(efficiency.tops_per_mm2)}};
}

Json tile_json(const TileHardware& hardware) {
  const CrossbarDesign& crossbar = hardware.crossbar;
  return {{"volts", hardware.technology.volts},
          {"cell", cell_kind(crossbar.cell).name},
          {"read_ns", crossbar.read_ns},
          {"write_cycles", crossbar.write_cycles},
          {"adcs", crossbar.adcs},
          {"adc_bits", crossbar.adc_bits},
          {"adc_mhz", crossbar.adc_mhz},
          {"adders", crossbar.adders},
          {"tile_pitch_mm", hardware.pitch_mm}};
}

Json hardware_json(const Analysis& analysis) {
  const Hardware& hardware = analysis.hardware;
  Json json;
  for (const TileHardware& type : hardware.types) {
    Json own = tile_json(type);
    if (!type.has(Priced::kCellUm2)) own["cell"] = nullptr;
    own["tiles"] = hardware.choices[type.type].tiles;
    if (type.type == 0) {
      json = own;
    } else {
      json["tile_types"][analysis.program.arch.type_name(type.type)] = own;
    }
  }
  return json;
}

void add_costs(Json& json, const Analysis& analysis) {
  const Costs& costs = analysis.costs;
  json["energy_uj"] = costs.energy_uj.total();
  json["area_mm2"] = costs.area_mm2.total();
  json["power_w"] = costs.power_w;
  json["peak_power_w"] = costs.peak_power_w;
  json["power_w_per_mm2"] = or_null(costs.power_w_per_mm2());
  json["energy_delay_uj_us"] = costs.energy_delay_uj_us;
  json.update(efficiency_json(costs.achieved));
  json["peak"] = efficiency_json(costs.peak);
  json["energy_by_part_uj"] = breakdown_json(costs.energy_uj);
  json["area_by_part_mm2"] = breakdown_json(costs.area_mm2);
  json["assumed_costs"] = assumed_costs(analysis.hardware);
  json["hardware"] = hardware_json(analysis);
  json["unit_costs"] = unit_costs_json(analysis);
}

Json stages_json(const Analysis& analysis) {
  Json list = Json::array();
  for (const StageFigures& stage : stage_figures(analysis.program, analysis.schedule)) {
    const StageTiming& timing = analysis.measured->stages[list.size()];
    list.push_back({{"layers", Json::array({stage.layers.begin, stage.layers.end})},
                    {"tiles", stage.tiles},
                    {"weight_bytes", stage.weight_bytes},
                    {"spilled_bytes", stage.spilled_bytes},
                    {"restored_bytes", stage.restored_bytes},
                    {"reload_cycles", timing.reload_cycles},
                    {"batch_cycles", timing.batch_cycles},
                    {"bottleneck", timing.bottleneck.name},
                    {"reload_start", timing.reload_start},
                    {"batch_start", timing.batch_start}});
  }
  return list;
}

/// A setting's value is a number, a flag, a word or a list of words.
Json setting_json(const std::string& value) {
  if (!value.starts_with('[')) return Json::accept(value) ? Json::parse(value) : Json(value);
  Json list = Json::array();
  for (const std::string& word : split(value.substr(1, value.size() - 2), ',')) {
    if (!word.empty()) list.push_back(trimmed(word));
  }
  return list;
}

Json remedies_json(const std::vector<TriedRemedy>& remedies) {
  Json list = Json::array();
  for (const TriedRemedy& tried : remedies) {
    Json set;
    for (const std::string& setting : tried.remedy.settings)
      set[setting.substr(0, setting.find('='))] = setting_json(setting.substr(setting.find('=') + 1));
    list.push_back({{"what", tried.remedy.what},
                    {"set", set},
                    {"gain", tried.gain},
                    {"interval_cycles", tried.interval_cycles},
                    {"latency_cycles", tried.latency_cycles},
                    {"energy_uj", tried.energy_uj},
                    {"area_mm2", tried.area_mm2},
                    {"power_w", tried.power_w},
                    {"bottleneck", tried.bottleneck}});
  }
  return list;
}

Json adc_json(const AnalogCounts& counts) {
  return {{"conversions", counts.conversions},
          {"clipped", counts.clipped},
          {"peak", counts.peak},
          {"snr_db", decibels_json(Difference{counts.signal, counts.error}.decibels())}};
}

Json analog_json(const Program& program, const Counters& counters, const RunFacts::Ideal& ideal) {
  Json json = {{"outputs", Json::object()},
               {"same_class", {{"right", ideal.agreement.right}, {"total", ideal.agreement.total}}}};
  for (size_t i = 0; i < ideal.outputs.size(); ++i)
    json["outputs"][ideal.outputs[i].name] = {{"ideal", ideal.outputs[i].path},
                                              {"snr_db", decibels_json(ideal.differences[i].decibels())},
                                              {"largest_error", ideal.differences[i].largest}};
  if (ideal.accuracy)
    json["ideal_accuracy"] = {{"right", ideal.accuracy->right}, {"total", ideal.accuracy->total}};
  Json& crossbars = json["crossbars"] = Json::object();
  auto counts = counters.units.begin();
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      if (unit.matrix) append(crossbars, unit.key.text(), adc_json(counts->analog));
      ++counts;
    }
  }
  return json;
}

Json path_json(const Analysis& analysis) {
  Json list = Json::array();
  for (const PathStep& step : latency_path(analysis))
    list.push_back({{"step", step.name()},
                    {"layer", step.layer ? Json(step.layer->value) : Json()},
                    {"start", step.cycles.begin},
                    {"cycles", step.cycles.size()}});
  return list;
}

Json layers_json(const Program& program, const Measurements& measured, const Costs& costs) {
  const std::vector<LayerShares> shares = steady_shares(program, measured);
  const auto rounded = [](double share) { return std::round(share * 1e4) / 1e4; };
  Json list = Json::array();
  for (const LayerFigures& layer : layer_figures(program, measured.run)) {
    const LayerShares& steady = shares[list.size()];
    list.push_back({{"name", layer.name},
                    {"op_type", layer.operators},
                    {"stage", layer.first_stage},
                    {"tile_type", program.arch.type_name(layer.runs_on.type)},
                    {"tiles", layer.tiles},
                    {"replicas", layer.replicas},
                    {"copies", layer.copies},
                    {"macs", layer.macs},
                    {"busy_cycles", layer.busy_cycles},
                    {"starved_cycles", layer.starved_cycles},
                    {"blocked_cycles", layer.blocked_cycles},
                    {"off_chip_cycles", layer.off_chip_cycles},
                    {"energy_uj", costs.layer_uj[LayerId(std::ssize(list))]},
                    {"busy_share", rounded(steady.busy)},
                    {"starved_share", rounded(steady.starved)},
                    {"blocked_share", rounded(steady.blocked)},
                    {"off_chip_share", rounded(steady.off_chip)}});
    if (layer.analog.conversions > 0) list.back()["analog"] = adc_json(layer.analog);
    if (layer.widest_sum_bits > 0)
      list.back().update({{"sum_overflows", layer.overflows}, {"widest_sum_bits", layer.widest_sum_bits}});
  }
  return list;
}

}  // namespace

Json unit_costs_json(const Analysis& analysis) {
  Json list = Json::array();
  const Arch& arch = analysis.program.arch;
  for (const TileHardware& type : analysis.hardware.types) {
    for (size_t index = 0; index < kPricedCount; ++index) {
      const auto item = static_cast<Priced>(index);
      const Cost& cost = type.costs.at(item);
      if (!type.has(item)) continue;
      list.push_back({{"key", cost_entry(item).key},
                      {"value", cost.value},
                      {"origin", cost_origin(arch, type, item)},
                      {"source", cost.source},
                      {"tile_type", arch.type_name(type.type)}});
    }
  }
  for (size_t index = 0; index < arch.memories.size(); ++index) {
    const MemoryCosts& costs = analysis.hardware.costs_of_memories[index];
    const auto add = [&](const char* key, double value, bool is_given, std::string_view source) {
      const char* origin = source.starts_with(kAssumption) ? "assumed" : "derived";
      list.push_back({{"key", analysis.hardware.memories[index].key(key)},
                      {"value", value},
                      {"origin", is_given ? "given" : origin},
                      {"source", source},
                      {"tile_type", ""}});
    };
    add("byte_pj", costs.byte_pj, arch.memories[index].byte_pj.has_value(), costs.energy_source);
    add("area_mm2", costs.area_mm2, arch.memories[index].area_mm2.has_value(), costs.area_source);
  }
  return list;
}

Json memories_json(const Analysis& analysis) {
  const Cycle interval = analysis.measured != nullptr ? analysis.measured->steady.interval_cycles : 0;
  Json list = Json::array();
  for (const MemoryFigures& figures : memory_figures(analysis.program, analysis.schedule))
    list.push_back(
        {{"name", figures.memory.name},
         {"kind", figures.memory.kind_name()},
         {"bytes", figures.memory.bytes()},
         {"used_bytes", figures.used_bytes},
         {"read_bytes", figures.read_bytes},
         {"written_bytes", figures.written_bytes},
         {"busy_cycles", std::llround(figures.busy_cycles)},
         {"utilization", interval > 0 ? Json(figures.busy_cycles / static_cast<double>(interval)) : Json()}});
  return list;
}

Json result_document(const Analysis& analysis, const RunFacts& facts) {
  const Program& program = analysis.program;
  const Measurements& measured = *analysis.measured;
  const Costs& costs = analysis.costs;
  const SteadyState& steady = measured.steady;
  Json json = json_document();
  json["model"] = facts.model_name;
  json["model_sha256"] = program.model_sha256;
  json["arch"] = arch_json(program);
  json["frames"] = facts.frames;
  json["timing_only"] = facts.timing_only;
  json["verified"] = facts.verified;
  json["total_cycles"] = measured.run.cycles;
  json["latency_cycles"] = measured.latency_cycles;
  json["latency_us"] = static_cast<double>(measured.latency_cycles) / program.arch.clock_mhz;
  json["interval_cycles"] = steady.interval_cycles;
  json["interval_uncertainty_cycles"] = steady.uncertainty_cycles;
  json["interval_bound_cycles"] = interval_bound(program).cycles;
  json["frames_per_second"] =
      steady.interval_cycles == 0
          ? Json()
          : Json(program.arch.clock_mhz * 1e6 / static_cast<double>(steady.interval_cycles));
  json["tiles_used"] = tiles_used(program);
  json["cell_use"] = cell_use(program);
  json["buffer_kib_used"] = fullest_tile_kib(program);
  json["macs"] = {{"device", device_macs(program)}, {"host", program.host_macs}};
  json["flit_hops"] = measured.run.flits.hops(program.mesh);
  json["bottleneck"] = {{"kind", bottleneck_kind_name(steady.bottleneck.kind)},
                        {"name", steady.bottleneck.name},
                        {"utilization", steady.bottleneck.utilization},
                        {"advice", advice_sentence(analysis, facts.advice)}};
  if (facts.advice) {
    json["advice"] = remedies_json(facts.advice->faster);
    json["oversized"] = remedies_json(facts.advice->smaller);
    json["rejected_advice"] = facts.advice->rejected;
  }
  json["crossbar_bound_cycles"] = crossbar_bound_cycles(program);
  add_costs(json, analysis);
  if (measured.generation) json["generation"] = generation_json(analysis);
  json["stages"] = stages_json(analysis);
  json["memories"] = memories_json(analysis);
  json["dies"] = dies_json(analysis);
  json["bytes_between_dies"] = bytes_between_dies(analysis);
  json["faults"] = {{"tiles", dead_tiles(analysis.schedule.floor).size()},
                    {"links", links_in_state(analysis.schedule.floor.topology, LinkState::kDead).size()}};
  json["host_cycles"] = host_cycles(program);
  json["layers"] = layers_json(program, measured, costs);
  json["latency_path"] = path_json(analysis);
  json["host_operators"] = host_operators_json(program);
  if (facts.ideal) json["analog"] = analog_json(program, measured.run, *facts.ideal);
  return with_facts(std::move(json), facts);
}

std::string result_text(Json result, const RunFacts& facts) {
  result["runtime"] = {{"version", TILECAST_VERSION},
                       {"seconds", std::round(facts.seconds * 1000) / 1000},
                       {"kernel", facts.kernel},
                       {"command", facts.command},
                       {"cached", facts.cached_steps}};
  return json_text(result, 2);
}

std::string result_json(const RunFacts& facts) {
  Json json = json_document();
  json["model"] = facts.model_name;
  json["frames"] = facts.frames;
  return result_text(with_facts(std::move(json), facts), facts);
}

}  // namespace tilecast
