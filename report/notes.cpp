#include "report/notes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "arch/cost/components.hpp"
#include "program/model/host_steps.hpp"
#include "program/model/sum_bounds.hpp"
#include "report/die_figures.hpp"
#include "report/figures.hpp"
#include "report/problems.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

void add_overflow_risk(std::vector<std::string>& notes, const Program& program) {
  const int64_t width = least_sum_bits(program.arch);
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

void add_flat_notes(std::vector<std::string>& notes, const Program& program) {
  const TileConfig& tile = program.arch.tile;
  notes.emplace_back(
      "cost_model is flat, so costs do not follow the design, and nothing checks that the chip can be built");
  if (tile.mvm_cycles && tile.array != ArrayConfig() && !tile.analog.is_on() && !has_narrow_weights(program))
    notes.push_back(
        fmt::format("tile.array changes only energy and area while tile.mvm_cycles is {}; set that to auto",
                    *tile.mvm_cycles));
  if (tile.analog.is_on() && tile.analog.adc_bits && !program.arch.costs.is_given(Priced::kAdcPj))
    notes.emplace_back(
        "tile.analog.adc_bits changes values, not costs; those of the ADC are still an 8-bit one's");
}

/// Of the tile that has most.
int64_t table_kib(const Program& program) {
  int64_t most = 0;
  for (const Stage& stage : program.stages) {
    IdVector<UnitId, int64_t> entries(stage.units.size());
    for (const UnitId id : stage.units.ids()) {
      for (const Step& step : stage.units[id].steps) {
        if (const auto* lookup = std::get_if<Lookup>(&step)) entries[id] += std::ssize(lookup->entries);
      }
    }
    for (const auto& [at, count] : sum_by_tile(stage, entries)) most = std::max(most, count);
  }
  return ceil_div(most * element_bytes(Element::kInt32), 1024);
}

template <class Test>
bool any_unit(const Program& program, const Test& test) {
  return std::ranges::any_of(program.stages,
                             [&](const Stage& stage) { return std::ranges::any_of(stage.units, test); });
}

bool computes_in_float(const Program& program) {
  const auto is_real = [](const Step& step) { return std::holds_alternative<RealStep>(step); };
  return any_unit(program, [&](const Unit& unit) { return std::ranges::any_of(unit.steps, is_real); });
}

void add_wear(std::vector<std::string>& notes, const Analysis& analysis) {
  const Arch& arch = analysis.program.arch;
  const std::optional<Wear> wear = worst_wear(analysis.program, analysis.schedule);
  if (!wear) return;
  const double hours = wear->batches * static_cast<double>(arch.mapping.batch) *
                       static_cast<double>(analysis.measured->steady.interval_cycles) / arch.clock_mhz /
                       3.6e9;
  if (hours >= 365 * 24) return;
  notes.push_back(fmt::format(
      "{} {} at this pace, since the {} cells of the tile at {} are programmed for every batch; change {}, "
      "or "
      "use more tiles or a larger mapping.batch",
      kWearsOut, hours < 48 ? fmt::format("{:.3g} hours", hours) : fmt::format("{:.0f} days", hours / 24),
      cell_kind(analysis.hardware.types[wear->type].crossbar.cell).name, position_text(wear->tile),
      arch.type_key(wear->type, "array.cell")));
}

void add_scaled_notes(std::vector<std::string>& notes, const Analysis& analysis) {
  add_wear(notes, analysis);
  const Arch& arch = analysis.program.arch;
  for (const TileHardware& type : analysis.hardware.types) {
    const TileView view(arch, type.type);
    if (!view.tile.array.cell && !is_digital(view) && type.crossbar.cell == Cell::kSram)
      notes.push_back(fmt::format("the cells are sram, since reram cannot be programmed in a {} of {}",
                                  arch.type_key(type.type, "write_cycles"), view.tile.write_cycles));
  }
  if (const int64_t kib = table_kib(analysis.program);
      kib > kTableKib && !arch.costs.is_given(Priced::kTileUm2))
    notes.push_back(
        fmt::format("a tile's tables take {} KiB, but its area counts only {}", with_commas(kib), kTableKib));
  if (computes_in_float(analysis.program) && !arch.costs.is_given(Priced::kLaneUm2))
    notes.emplace_back(
        "the vector units compute in float32 here, but their area is that of integer lanes; area.lane_um2 "
        "sets it");
  int64_t given = 0;
  for (size_t item = 0; item < kPricedCount; ++item)
    given += arch.costs.is_given(static_cast<Priced>(item)) ? 1 : 0;
  if (given > 0)
    notes.push_back(fmt::format(
        "the chip gives {} of the costs itself, and those stay the same whatever its other keys say", given));
}

}  // namespace

std::vector<std::string> program_notes(const Analysis& analysis) {
  const Program& program = analysis.program;
  std::vector<std::string> notes;
  if (const double mm2 = std::ranges::max(die_figures(analysis), {}, &DieFigures::area_mm2).area_mm2;
      mm2 > kReticleMm2)
    notes.push_back(
        fmt::format("{}: it has {:.0f} mm2, and at most {} can be printed; cut it with chiplets.width and "
                    "chiplets.height",
                    kOverReticle, mm2, kReticleMm2));
  if (program.stages.empty()) notes.emplace_back("no operator runs on tiles, so the chip is idle");
  if (program.stages.size() > 1)
    notes.push_back(
        fmt::format("the model runs in {} stages, and the figures include programming each; --set mesh=auto "
                    "gives a chip that holds it whole",
                    program.stages.size()));
  if (const size_t count = host_operators(program.host).size();
      count > 0 && program.arch.host_ops_per_cycle() == HostConfig::kFree)
    notes.push_back(fmt::format(
        "host operators ({}) take no cycles here, since host.ops_per_cycle is free; only their transfers do",
        count));
  return notes;
}

std::vector<std::string> run_notes(const Analysis& analysis, bool timing_only) {
  const Program& program = analysis.program;
  const Measurements& measured = *analysis.measured;
  std::vector<std::string> notes = program_notes(analysis);
  if (program.stages.empty()) return notes;
  if (!measured.steady.settled)
    notes.push_back(
        fmt::format("the measurement was cut short, so the interval is known only to within {:.1f}%",
                    100 * static_cast<double>(measured.steady.uncertainty_cycles) /
                        static_cast<double>(measured.steady.interval_cycles)));
  if (program.stages.size() == 1 && !measured.generation &&
      measured.steady.interval_cycles > std::max(measured.latency_cycles, measured.steady.paced_cycles))
    notes.emplace_back(
        "the interval is longer than the latency: a frame's outputs leave before the chip has finished with "
        "pixels that no output "
        "needs, such as rows that a pool or a crop drops, and the next frame waits for that work");
  if (program.arch.cost_model == CostModel::kFlat) {
    add_flat_notes(notes, program);
  } else {
    add_scaled_notes(notes, analysis);
  }
  // About what the hottest processors that are cooled by air reach.
  constexpr double kHotWPerMm2 = 1;
  if (const double density = analysis.costs.power_w_per_mm2().value_or(0); density > kHotWPerMm2)
    notes.push_back(fmt::format(
        "the chip draws {:.3g} W for each mm2, which is hard to cool; mapping.power_w sets a cap", density));
  if (timing_only) add_overflow_risk(notes, program);
  const auto is_spared = [&](const Unit& unit) {
    return unit.attention && !unit.runs_on.is_engine &&
           program.arch.tile_of(unit.runs_on.type).analog.is_on();
  };
  if (!timing_only && any_unit(program, is_spared))
    notes.emplace_back(
        "attention runs on analog crossbars, but its products are computed without their error, so the "
        "outputs are better than this chip's would be; tile.matrix_macs gives it an engine, which has none");
  if (timing_only && program.arch.has_analog_error()) notes.emplace_back(kErrorUnknown);
  if (const auto problem = overflow(program, measured.run)) notes.push_back("OVERFLOW: " + problem->message);
  if (const size_t count = assumed_costs(analysis.hardware).size(); count > 0)
    notes.push_back(fmt::format(
        "{} of the costs behind energy and area have no source; result.json lists them as assumed_costs",
        count));
  return notes;
}

}  // namespace tilecast
