#include "report/notes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "program/model/sum_bounds.hpp"
#include "report/figures.hpp"
#include "report/problems.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

void add_overflow_risk(std::vector<std::string>& notes, const Program& program) {
  const int64_t width = program.arch.tile.sum_bits;
  if (width == 32 || program.layers.empty()) return;
  if (program.has_made_up_weights)
    return notes.push_back(fmt::format("{} tile.sum_bits of {}: without the weights, nothing rules it out",
                                       kMayOverflow, width));
  const IdVector<LayerId, int64_t> bits = safe_sum_bits(program);
  const auto widest = std::ranges::max_element(bits);
  if (*widest <= width) return;
  notes.push_back(fmt::format(
      "{} tile.sum_bits of {}: the weights of '{}' allow sums of {} bits; only a run with values shows "
      "whether your inputs give any",
      kMayOverflow, width, program.layers[LayerId(widest - bits.begin())].operators.front().name, *widest));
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
  if (measured.steady.interval_cycles > measured.latency_cycles)
    notes.emplace_back(
        "the interval is longer than the latency: a frame's outputs leave before the chip has finished with "
        "pixels that no output "
        "needs, such as rows that a pool or a crop drops, and the next frame waits for that work");
  if (tile.mvm_cycles && tile.array != ArrayConfig() && !tile.analog.is_on() && !has_narrow_weights(program))
    notes.push_back(
        fmt::format("tile.array changes only energy and area while tile.mvm_cycles is {}; set that to auto",
                    *tile.mvm_cycles));
  if (timing_only) add_overflow_risk(notes, program);
  if (timing_only && tile.analog.is_on()) notes.emplace_back("a run without values has no analog error");
  if (tile.analog.is_on() && tile.analog.adc_bits &&
      program.arch.costs.items.at(static_cast<size_t>(Priced::kAdcPj)) ==
          default_costs().items.at(static_cast<size_t>(Priced::kAdcPj)))
    notes.emplace_back(
        "tile.analog.adc_bits changes values, not costs; those of the ADC are still an 8-bit one's");
  if (const auto problem = overflow(program, measured.run)) notes.push_back("OVERFLOW: " + problem->message);
  if (const size_t count = assumed_costs(program.arch).size(); count > 0)
    notes.push_back(fmt::format(
        "{} of the costs behind energy and area have no source; result.json lists them as assumed_costs",
        count));
  return notes;
}

}  // namespace tilecast
