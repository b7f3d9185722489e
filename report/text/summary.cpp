#include "report/text/summary.hpp"

#include <fmt/format.h>
#include <cmath>
#include <map>

#include "arch/cost/components.hpp"
#include "program/model/bound.hpp"
#include "program/model/costs.hpp"
#include "program/model/host_steps.hpp"
#include "report/advice/remedies.hpp"
#include "report/die_figures.hpp"
#include "report/escape.hpp"
#include "report/generation.hpp"
#include "report/short_names.hpp"
#include "report/text/table.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

std::string line(std::string_view label, const std::string& text) {
  return fmt::format("{:<12}{}\n", label, text);
}

std::string counted(int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", with_commas(count), thing, count == 1 ? "" : "s");
}

/// Three figures, or all those before the point.
std::string figure(double number) {
  return number < 100 ? fmt::format("{:.3g}", number) : with_commas(std::llround(number));
}

constexpr size_t kNameBytes = 40;

std::string layer_table(const Analysis& analysis) {
  const Program& program = analysis.program;
  if (program.layers.empty()) return "";
  const std::vector<LayerFigures> layers = layer_figures(program);
  const std::vector<std::string> names = short_layer_names(program, kNameBytes);
  const std::vector<LayerShares> shares =
      analysis.measured != nullptr ? steady_shares(program, *analysis.measured) : std::vector<LayerShares>();
  const bool is_spread = std::ranges::any_of(
      layers, [](const LayerFigures& layer) { return layer.replicas * layer.copies > 1; });
  std::vector<std::string> headings = {">#", "layer", "operators", ">tiles", ">MACs"};
  const bool has_types = !program.arch.tile_types.empty();
  if (has_types) headings.emplace_back("type");
  if (is_spread) headings.insert(headings.end(), {">replicas", ">copies"});
  const bool is_staged = program.stages.size() > 1;
  if (!shares.empty()) {
    headings.insert(headings.end(), {">busy", ">starved", ">blocked", ">uJ"});
    if (is_staged) headings.insert(headings.end() - 1, ">off chip");
  }
  Table table(headings);

  for (const LayerId id : program.layers.ids()) {
    const LayerFigures& layer = layers[id.value];
    std::vector<std::string> cells = {std::to_string(id.value), names[id.value], layer.operators,
                                      with_commas(layer.tiles),
                                      with_si_prefix(static_cast<double>(layer.macs))};
    if (has_types) cells.push_back(program.arch.type_name(layer.runs_on.type));
    if (is_spread) cells.insert(cells.end(), {with_commas(layer.replicas), with_commas(layer.copies)});
    if (!shares.empty()) {
      const LayerShares& own = shares[id.value];
      cells.insert(cells.end(), {percent(own.busy), percent(own.starved), percent(own.blocked),
                                 figure(analysis.costs.layer_uj[id])});
      if (is_staged) cells.insert(cells.end() - 1, percent(own.off_chip));
    }
    table.add(std::move(cells));
  }
  return table.text() + "\n";
}

std::string stage_table(const Analysis& analysis, const std::vector<StageTiming>& timings) {
  const Program& program = analysis.program;
  if (program.stages.size() < 2) return "";
  std::vector<std::string> headings = {">stage", "layers", ">tiles", ">weight bytes", ">spilled bytes"};
  if (!timings.empty()) headings.insert(headings.end(), {">cycles to program", ">cycles for a batch"});
  Table table(headings);
  size_t index = 0;
  for (const StageFigures& stage : stage_figures(program, analysis.schedule)) {
    const StageTiming timing = timings.empty() ? StageTiming() : timings[index];
    table.add({std::to_string(index++), fmt::format("{} to {}", stage.layers.begin, stage.layers.end - 1),
               with_commas(stage.tiles), with_commas(stage.weight_bytes), with_commas(stage.spilled_bytes),
               with_commas(timing.reload_cycles), with_commas(timing.batch_cycles)});
  }
  return table.text() + "\n" +
         line("STAGED",
              fmt::format("the model does not fit: {} stages take turns on the chip for each batch of {}",
                          program.stages.size(), counted(program.arch.mapping.batch, "frame")));
}

std::string cost_line(std::string_view label, const std::string& total, Breakdown breakdown) {
  constexpr size_t kShown = 3;
  std::ranges::stable_sort(breakdown.parts, std::greater<>(), &Breakdown::Part::amount);
  std::vector<std::string> parts;
  for (const auto& [name, amount] : breakdown.parts) {
    if (amount > 0 && parts.size() < kShown)
      parts.push_back(fmt::format("{} {}", name, percent(amount / breakdown.total())));
  }
  return line(label, parts.empty() ? total : fmt::format("{} ({})", total, join(parts)));
}

std::string efficiency_text(const Efficiency& efficiency) {
  std::string text = figure(efficiency.tops) + " TOPS";
  if (efficiency.tops_per_w) text += ", " + figure(*efficiency.tops_per_w) + " TOPS/W";
  if (efficiency.tops_per_mm2) text += ", " + figure(*efficiency.tops_per_mm2) + " TOPS/mm2";
  return text;
}

std::string cost_lines(const Costs& costs) {
  return cost_line("energy", figure(costs.energy_uj.total()) + " uJ a frame", costs.energy_uj) +
         line("power",
              fmt::format("{} W, and {} at peak; {} W/mm2; energy x delay {} uJ us", figure(costs.power_w),
                          figure(costs.peak_power_w),
                          costs.power_w_per_mm2() ? figure(costs.power_w_per_mm2().value_or(0)) : "-",
                          figure(costs.energy_delay_uj_us))) +
         cost_line("area", figure(costs.area_mm2.total()) + " mm2", costs.area_mm2) +
         line("efficiency", efficiency_text(costs.achieved) + "; at peak " + efficiency_text(costs.peak));
}

/// A row for each type and reason, so that hundreds of nodes stay readable. result.json lists each.
std::string host_table(const Graph& host) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
  for (const Node* node : host_operators(host))
    groups[{node->shown_type(), node->host_reason}].push_back(node->name);
  if (groups.empty()) return "";
  Table table({"on the host", "node", "because"});
  for (const auto& [kind, names] : groups)
    table.add({kind.first, names.size() == 1 ? names[0] : counted(std::ssize(names), "node"), kind.second});
  return table.text() + "\n";
}

/// What the keys that were not set became.
std::string tile_lines(const Analysis& analysis) {
  const Arch& arch = analysis.program.arch;
  std::string text;
  for (const TileHardware& type : analysis.hardware.types) {
    const TileView view(arch, type.type);
    const CrossbarDesign& design = type.crossbar;
    const std::string columns = is_digital(view)
                                    ? "adder trees"
                                    : fmt::format("{} of {} at {} MS/s", counted(design.adcs, "ADC"),
                                                  counted(design.adc_bits, "bit"), figure(design.adc_mhz));
    const std::string whose =
        arch.tile_types.empty()
            ? ""
            : fmt::format("{} x {}: ", analysis.hardware.choices[type.type].tiles, arch.type_name(type.type));
    const std::string process =
        fmt::format("{} nm at {:.3g} V", type.technology.node_nm, type.technology.volts);
    if (view.tile.has_crossbar() && arch.cost_model == CostModel::kScaled)
      text += line("crossbar",
                   fmt::format("{}{} cells, read in steps of {} ns by {}; {}", whose,
                               cell_kind(design.cell).name, figure(design.read_ns), columns, process));
    if (view.tile.matrix_macs > 0)
      text += line("engine",
                   fmt::format("{}{} a cycle, from {} KiB of buffers", whose,
                               counted(view.tile.matrix_macs, "MAC"), with_commas(type.size.buffer_kib)));
  }
  return text;
}

std::string edge_lines(const Analysis& analysis) {
  const Program& program = analysis.program;
  std::string text;
  for (const MemoryFigures& figures : memory_figures(program, analysis.schedule)) {
    const Memory& memory = figures.memory;
    text += line(
        "memory",
        fmt::format("{}: {} at {} GB/s, with {} of {} MiB used; a frame reads {} and writes {} bytes in {}",
                    memory.name, memory.kind_name(), memory.gb_per_s,
                    figure(static_cast<double>(figures.used_bytes) / (1 << 20)), memory.mib,
                    with_si_prefix(figures.read_bytes), with_si_prefix(figures.written_bytes),
                    counted(std::llround(figures.busy_cycles), "cycle")));
  }
  if (const Cycle cycles = host_cycles(program); cycles > 0)
    text += line("host", fmt::format("{} operations a frame in {}",
                                     with_si_prefix(static_cast<double>(host_operations(program))),
                                     counted(cycles, "cycle")));
  return text;
}

std::string topology_lines(const Analysis& analysis) {
  const Floor& floor = analysis.schedule.floor;
  const Topology& topology = floor.topology;
  std::string text;
  if (floor.mesh.tiles_per_router > 1)
    text += line("routers", fmt::format("{}, each for {} tiles", floor.mesh.grid().routers(),
                                        floor.mesh.tiles_per_router));
  if (topology.has_dies()) {
    const std::vector<DieFigures> dies = die_figures(analysis);
    const std::optional<double> watts = std::ranges::max(dies, {}, &DieFigures::power_w).power_w;
    text += line(
        "dies",
        fmt::format("{} of {}x{} tiles, with up to {} mm2{}; a frame sends {} bytes over the {} between them",
                    dies.size(), topology.die().width, topology.die().height,
                    figure(std::ranges::max(dies, {}, &DieFigures::area_mm2).area_mm2),
                    watts ? fmt::format(" and {} W", figure(*watts)) : "",
                    with_si_prefix(bytes_between_dies(analysis)),
                    counted(std::ssize(topology.built_die_links()), "link")));
  }
  const int64_t tiles = std::ssize(dead_tiles(floor));
  const int64_t links = std::ssize(links_in_state(topology, LinkState::kDead));
  if (tiles + links > 0) text += line("dead", counted(tiles, "tile") + " and " + counted(links, "link"));
  return text;
}

std::string chip_lines(const Analysis& analysis) {
  const Program& program = analysis.program;
  return line("model", fmt::format("{}: {}, {} MACs on tiles and {} on the host", program.model_name,
                                   counted(std::ssize(program.layers), "layer"),
                                   with_si_prefix(static_cast<double>(device_macs(program))),
                                   with_si_prefix(static_cast<double>(program.host_macs)))) +
         line("chip",
              fmt::format("{}: {} in a mesh of {}x{} at {} MHz, {} full, with up to {} KiB of buffers each",
                          program.arch.name, counted(tiles_used(program), "tile"), program.mesh.width,
                          program.mesh.height, program.arch.clock_mhz, percent(cell_use(program)),
                          with_commas(fullest_tile_kib(program)))) +
         tile_lines(analysis) + topology_lines(analysis) + edge_lines(analysis);
}

std::string duration(Cycle cycles, double clock_mhz) {
  const double us = static_cast<double>(cycles) / clock_mhz;
  return us < 1000 ? fmt::format("{:.2f} us", us) : fmt::format("{:.2f} ms", us / 1000);
}

std::string pace_lines(const Analysis& analysis) {
  const Program& program = analysis.program;
  const Measurements& measured = *analysis.measured;
  const double mhz = program.arch.clock_mhz;
  const SteadyState& steady = measured.steady;
  const double rate = mhz * 1e6 / static_cast<double>(steady.interval_cycles);
  std::string text = line("latency", fmt::format("{} ({})", counted(measured.latency_cycles, "cycle"),
                                                 duration(measured.latency_cycles, mhz)));
  const std::string doubt =
      1000 * steady.uncertainty_cycles > steady.interval_cycles
          ? fmt::format(", give or take {}", counted(steady.uncertainty_cycles, "cycle"))
          : "";
  text += line("throughput", fmt::format("{} frames/s (one every {}{})", figure(rate),
                                         counted(steady.interval_cycles, "cycle"), doubt));
  const IntervalBound bound = interval_bound(program);
  text += line("bound",
               fmt::format("no mapping could beat {}, because of {}; this one takes {:.2f} times as long",
                           counted(bound.cycles, "cycle"), bound.cause,
                           static_cast<double>(steady.interval_cycles) / static_cast<double>(bound.cycles)));
  return text;
}

std::string generation_lines(const Analysis& analysis, const Generation& generation) {
  const Prompt prompt = analysis.program.prompt.value_or(Prompt());
  const double mhz = analysis.program.arch.clock_mhz;
  const auto time = [&](Cycle cycles) {
    return fmt::format("{} ({})", counted(cycles, "cycle"), duration(cycles, mhz));
  };
  const std::string place = cache_place(analysis);
  std::string text = line(
      "prompt", fmt::format("{}; the first new one is known after {}",
                            counted(std::ssize(prompt.tokens), "token"), time(generation.prefill_cycles)));
  text += line("each token", fmt::format("{}: {} tokens/s", time(analysis.measured->steady.interval_cycles),
                                         figure(tokens_per_second(analysis))));
  for (size_t index = 0; index < prompt.contexts.size(); ++index)
    text += line("context", fmt::format("token {} takes {}", with_commas(prompt.contexts[index]),
                                        time(generation.context_cycles[index])));
  text += line("cache", fmt::format("{} for {}, {} {}", counted(cache_bytes(analysis.program), "byte"),
                                    counted(prompt.cache_tokens(), "token"),
                                    place == "host" ? "with the" : "in", place));
  return generation.tokens.empty()
             ? text
             : text + line("new tokens", fmt::format("{}", fmt::join(generation.tokens, " ")));
}

std::string accuracy_text(RunFacts::Accuracy accuracy) {
  return fmt::format("{} of {} right ({:.4g}%)", accuracy.right, accuracy.total,
                     100 * static_cast<double>(accuracy.right) / static_cast<double>(accuracy.total));
}

std::string analog_table(const Program& program, const Counters& counters) {
  Table table({"analog error of", ">conversions", ">clipped", ">peak current", ">SNR of sums"});
  bool any = false;
  const std::vector<std::string> names = short_layer_names(program, kNameBytes);
  auto next_name = names.begin();
  for (const LayerFigures& layer : layer_figures(program, counters)) {
    const std::string& name = *next_name++;
    const AnalogCounts& counts = layer.analog;
    if (counts.conversions == 0) continue;
    table.add({name, with_si_prefix(static_cast<double>(counts.conversions)),
               fmt::format("{:.3g}%", 100 * static_cast<double>(counts.clipped) /
                                          static_cast<double>(counts.conversions)),
               percent(counts.peak), decibels_text(Difference{counts.signal, counts.error}.decibels())});
    any = true;
  }
  return any ? table.text() + "\n" : "";
}

std::string ideal_lines(const RunFacts::Ideal& ideal) {
  std::string text;
  for (size_t i = 0; i < ideal.outputs.size(); ++i)
    text += line("analog", fmt::format("'{}' against {}: SNR {}, largest error {:.3g}", ideal.outputs[i].name,
                                       ideal.outputs[i].path, decibels_text(ideal.differences[i].decibels()),
                                       ideal.differences[i].largest));
  return text + line("analog",
                     fmt::format("{} of {} items keep their top class{}", ideal.agreement.right,
                                 ideal.agreement.total,
                                 ideal.accuracy ? "; without error, " + accuracy_text(*ideal.accuracy) : ""));
}

std::string value_lines(const RunFacts& facts) {
  std::string text;
  for (const RunFacts::Output& output : facts.outputs)
    text += line("output", fmt::format("'{}' in {}", output.name, output.path));
  if (facts.verified)
    text += line("verified",
                 fmt::format("{}every output equals that of infer, bit for bit{}",
                             facts.ideal ? "without analog error, " : "",
                             facts.problems.empty() ? "" : ", but the run has a PROBLEM: see the warning"));
  for (const RunFacts::AgainstFloat& output : facts.against_float) {
    const std::string nearness =
        output.decibels ? "SNR " + decibels_text(*output.decibels) : percent(output.equal_share) + " equal";
    text +=
        line("quantized", fmt::format("'{}' against float: {}, on {}", output.name, nearness, output.frames));
  }
  if (facts.accuracy) text += line("accuracy", accuracy_text(*facts.accuracy));
  return text + (facts.ideal ? ideal_lines(*facts.ideal) : "") + notes_text(facts.notes);
}

/// The settings stand outside the table, which would cut them short.
std::string remedy_table(const Analysis& analysis, const char* heading,
                         const std::vector<TriedRemedy>& remedies) {
  const auto change = [](auto after, auto before) {
    return before > 0
               ? fmt::format("{:+.1f}%", 100 * (static_cast<double>(after) / static_cast<double>(before) - 1))
               : "-";
  };
  Table table({">throughput", ">latency", ">energy", ">area"});
  std::vector<std::string> labels = {heading};
  for (const TriedRemedy& tried : remedies) {
    table.add({change(analysis.measured->steady.interval_cycles, tried.interval_cycles),
               change(tried.latency_cycles, analysis.measured->latency_cycles),
               change(tried.energy_uj, analysis.costs.energy_uj.total()),
               change(tried.area_mm2, analysis.costs.area_mm2.total())});
    labels.push_back(tried.remedy.what + ":");
    for (const std::string& setting : tried.remedy.settings) labels.back() += " --set " + shell_word(setting);
  }
  const std::vector<std::string> lines = split(table.text(), '\n');
  std::string text = "\n";
  for (size_t row = 0; row < labels.size(); ++row) text += lines[row] + "  " + labels[row] + "\n";
  return text;
}

std::string advice_tables(const Analysis& analysis, const Advice& advice) {
  std::string text = advice.faster.empty() ? "" : remedy_table(analysis, "to go faster", advice.faster);
  for (const std::string& reason : advice.rejected) text += line("rejected", reason);
  return text +
         (advice.smaller.empty() ? "\nno part was found that could shrink at no loss\n"
                                 : remedy_table(analysis, "to shrink what is oversized", advice.smaller)) +
         "\n";
}

}  // namespace

std::string mapping_summary(const Analysis& analysis, const RunFacts& facts) {
  const Program& program = analysis.program;
  return layer_table(analysis) + host_table(program.host) + stage_table(analysis, {}) + chip_lines(analysis) +
         value_lines(facts);
}

std::string run_summary(const Analysis& analysis, const RunFacts& facts) {
  const Program& program = analysis.program;
  const Measurements& measured = *analysis.measured;
  const Costs& costs = analysis.costs;
  std::string text = layer_table(analysis) + analog_table(program, measured.run) + host_table(program.host) +
                     stage_table(analysis, measured.stages) + chip_lines(analysis);
  if (measured.steady.interval_cycles == 0) return text + value_lines(facts);
  const SteadyState& steady = measured.steady;
  text += measured.generation ? generation_lines(analysis, *measured.generation) : pace_lines(analysis);
  text += line("bottleneck",
               fmt::format("{} ({} busy)", steady.bottleneck.name, percent(steady.bottleneck.utilization)));
  if (const std::string sentence = advice_sentence(analysis, facts.advice); !sentence.empty())
    text += line("advice", sentence);
  text += cost_lines(costs);
  text += line("simulated",
               fmt::format("{}{} in {}, with {}", counted(facts.frames, "frame"),
                           facts.timing_only ? " without values" : "", counted(measured.run.cycles, "cycle"),
                           counted(measured.run.flits.hops(program.mesh), "flit-hop")));
  return text + value_lines(facts) + (facts.advice ? advice_tables(analysis, *facts.advice) : "");
}

std::string inference_summary(const RunFacts& facts) {
  return line("model", fmt::format("{}: {}, untiled", facts.model_name, counted(facts.frames, "frame"))) +
         value_lines(facts);
}

}  // namespace tilecast
