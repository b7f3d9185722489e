#include "report/problems.hpp"

#include <fmt/core.h>

#include "report/text/table.hpp"
#include "support/text.hpp"

namespace tilecast {

void add_fidelity(RunFacts& facts, const Graph& host, const std::optional<Fidelity>& fidelity) {
  for (size_t i = 0; fidelity && i < fidelity->decibels.size(); ++i) {
    RunFacts::AgainstFloat output{
        .name = host.outputs[i].name, .frames = fidelity->frames, .equal_share = fidelity->equal_shares[i]};
    if (is_float(host.values[host.outputs[i].value].type.dtype)) output.decibels = fidelity->decibels[i];
    if (const std::optional<Problem> problem = inaccuracy(output)) facts.problems.push_back(*problem);
    facts.against_float.push_back(std::move(output));
  }
}

std::optional<Problem> inaccuracy(const RunFacts::AgainstFloat& output) {
  constexpr double kLeastDecibels = 10;
  const double decibels = output.decibels.value_or(kLeastDecibels);
  if (decibels >= kLeastDecibels) return std::nullopt;
  return Problem{"inaccurate",
                 fmt::format("quantizing has ruined output '{}': its SNR against float is {}, on {}; use "
                             "more bits, --method mse, or "
                             "calibration frames like the input. `quantize` shows which layers lose most",
                             output.name, decibels_text(decibels), output.frames)};
}

std::optional<Problem> overflow(const Program& program, const Counters& counters) {
  int64_t overflows = 0;
  LayerFigures worst;
  for (const LayerFigures& layer : layer_figures(program, counters)) {
    overflows += layer.overflows;
    if (layer.overflows > 0 && layer.widest_sum_bits > worst.widest_sum_bits) worst = layer;
  }
  if (overflows == 0) return std::nullopt;
  return Problem{
      "overflow",
      fmt::format("{} sums did not fit in {} bits and were saturated, so the outputs are not the "
                  "model's; '{}' needs {} of at least {}",
                  with_commas(overflows), program.arch.tile_of(worst.runs_on.type).sum_bits, worst.name,
                  program.arch.type_key(worst.runs_on.type, "sum_bits"), worst.widest_sum_bits)};
}

}  // namespace tilecast
