#include "report/notes.hpp"

#include <fmt/core.h>

#include "ir/text.hpp"
#include "report/figures.hpp"

namespace tilecast {
namespace {

void add_overflow_note(std::vector<std::string>& notes, const Program& program, const Counters& counters) {
  int64_t overflows = 0;
  LayerFigures worst;
  for (const LayerFigures& layer : layer_figures(program, counters)) {
    overflows += layer.overflows;
    if (layer.widest_sum_bits > worst.widest_sum_bits) worst = layer;
  }
  if (overflows == 0) return;
  notes.push_back(
      fmt::format("OVERFLOW: {} sums did not fit in {} bits and were saturated, so the outputs are not the "
                  "model's; '{}' needs tile.sum_bits of at least {}",
                  with_commas(overflows), program.arch.tile.sum_bits, worst.name, worst.widest_sum_bits));
}

}  // namespace

std::vector<std::string> program_notes(const Program& program) {
  if (program.stages.empty()) return {"no operator runs on tiles, so the chip is idle and takes no cycles"};
  std::vector<std::string> notes;
  if (program.stages.size() > 1)
    notes.push_back(
        fmt::format("the model runs in {} stages, and the figures include programming each; --set mesh=auto "
                    "gives a chip that holds it whole",
                    program.stages.size()));
  if (const size_t count = host_operators(program.host).size(); count > 0)
    notes.push_back(fmt::format("host operators ({}) take no cycles here; only their transfers do", count));
  return notes;
}

std::vector<std::string> run_notes(const Program& program, const Measurements& measured, bool timing_only) {
  std::vector<std::string> notes = program_notes(program);
  if (program.stages.empty()) return notes;
  const TileConfig& tile = program.arch.tile;
  if (!measured.steady.settled)
    notes.emplace_back(
        "the gaps between frames had not settled when the measurement was cut short; the interval is their "
        "mean over its last half");
  if (tile.mvm_cycles && tile.array != ArrayConfig() && !tile.analog.is_on() && !has_narrow_weights(program))
    notes.push_back(
        fmt::format("tile.array changes only energy and area while tile.mvm_cycles is {}; set that to auto",
                    *tile.mvm_cycles));
  if (timing_only && tile.sum_bits < 32)
    notes.emplace_back("a run without values cannot tell whether sums overflow tile.sum_bits");
  if (timing_only && tile.analog.is_on()) notes.emplace_back("a run without values has no analog error");
  if (tile.analog.is_on() && tile.analog.adc_bits &&
      program.arch.costs.items.at(static_cast<size_t>(Priced::kAdcPj)) ==
          default_costs().items.at(static_cast<size_t>(Priced::kAdcPj)))
    notes.emplace_back(
        "tile.analog.adc_bits changes values, not costs; those of the ADC are still an 8-bit one's");
  add_overflow_note(notes, program, measured.run);
  if (const size_t count = assumed_costs(program.arch).size(); count > 0)
    notes.push_back(fmt::format(
        "{} of the costs behind energy and area have no source; result.json lists them as assumed_costs",
        count));
  return notes;
}

}  // namespace tilecast
