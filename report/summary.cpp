#include "report/summary.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "ir/text.hpp"
#include "report/table.hpp"

namespace tilecast {
namespace {

std::string line(std::string_view label, const std::string& text) {
  return fmt::format("{:<12}{}\n", label, text);
}

std::string counted(int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", with_commas(count), thing, count == 1 ? "" : "s");
}

std::string layer_table(const Program& program, const Counters& counters) {
  if (program.layers.empty()) return "";
  std::vector<std::string> headings = {">#", "layer", "operators", ">tiles", ">MACs"};
  if (counters.cycles > 0) headings.insert(headings.end(), {">busy", ">starved", ">blocked"});
  Table table(headings);
  const auto share = [&](Cycle cycles) {
    return percent(static_cast<double>(cycles) / static_cast<double>(std::max<Cycle>(1, counters.cycles)));
  };
  int index = 0;
  for (const LayerFigures& layer : layer_figures(program, counters)) {
    table.add({std::to_string(index++), layer.name, layer.operators, with_commas(layer.tiles),
               with_si_prefix(static_cast<double>(layer.macs)), share(layer.busy_cycles),
               share(layer.starved_cycles), share(layer.blocked_cycles)});
  }
  return table.text() + "\n";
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

std::string chip_lines(const Program& program) {
  return line("model", fmt::format("{}: {}, {} MACs on tiles and {} on the host", program.model_name,
                                   counted(std::ssize(program.layers), "layer"),
                                   with_si_prefix(static_cast<double>(device_macs(program))),
                                   with_si_prefix(static_cast<double>(program.host_macs)))) +
         line("chip", fmt::format("{}: {} in a mesh of {}x{} at {} MHz, with up to {} KiB of buffers each",
                                  program.arch.name, counted(tiles_used(program), "tile"), program.mesh.width,
                                  program.mesh.height, program.arch.clock_mhz,
                                  with_commas(fullest_tile_kib(program))));
}

std::string duration(Cycle cycles, double clock_mhz) {
  const double us = static_cast<double>(cycles) / clock_mhz;
  return us < 1000 ? fmt::format("{:.2f} us", us) : fmt::format("{:.2f} ms", us / 1000);
}

std::string value_lines(const RunFacts& facts) {
  std::string text;
  for (const RunFacts::Output& output : facts.outputs)
    text += line("output", fmt::format("'{}' in {}", output.name, output.path));
  if (facts.verified) text += line("verified", "every output equals that of infer, bit for bit");
  if (const auto accuracy = facts.accuracy) {
    text += line("accuracy", fmt::format("{} of {} right ({})", accuracy->right, accuracy->total,
                                         percent(static_cast<double>(accuracy->right) /
                                                 static_cast<double>(accuracy->total))));
  }
  return text + notes_text(facts.notes);
}

}  // namespace

std::string mapping_summary(const Program& program, const std::vector<std::string>& notes) {
  return layer_table(program, {}) + host_table(program.host) + chip_lines(program) + notes_text(notes);
}

std::string run_summary(const Program& program, const Measurements& measured, const RunFacts& facts) {
  std::string text = layer_table(program, measured.run) + host_table(program.host) + chip_lines(program);
  if (program.stages.empty()) return text + value_lines(facts);
  const double mhz = program.arch.clock_mhz;
  const SteadyState& steady = measured.steady;
  const double rate = mhz * 1e6 / static_cast<double>(steady.interval_cycles);
  text += line("latency", fmt::format("{} ({})", counted(measured.latency_cycles, "cycle"),
                                      duration(measured.latency_cycles, mhz)));
  text += line("throughput",
               fmt::format("{} frames/s (one every {})",
                           rate < 100 ? fmt::format("{:.3g}", rate) : with_commas(std::llround(rate)),
                           counted(steady.interval_cycles, "cycle")));
  text += line("bottleneck",
               fmt::format("{} ({} busy)", steady.bottleneck.name, percent(steady.bottleneck.utilization)));
  text += line("simulated",
               fmt::format("{}{} in {}, with {}", counted(facts.frames, "frame"),
                           facts.timing_only ? " without values" : "", counted(measured.run.cycles, "cycle"),
                           counted(measured.run.flits.hops(program.mesh), "flit-hop")));
  return text + value_lines(facts);
}

std::string inference_summary(const RunFacts& facts) {
  return line("model", fmt::format("{}: {}, untiled", facts.model_name, counted(facts.frames, "frame"))) +
         value_lines(facts);
}

}  // namespace tilecast
