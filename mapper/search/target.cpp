#include "mapper/search/target.hpp"

#include <cmath>
#include <tuple>

#include "program/model/costs.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

struct Trial {
  Program program;
  std::vector<std::string> notes;
  SteadyState steady;
  double watts = 0;

  bool breaks_cap() const { return watts > program.arch.mapping.power_w.value_or(HUGE_VAL); }
  bool keeps_pace() const { return steady.interval_cycles == steady.paced_cycles; }
  /// Less is better.
  auto rank() const { return std::tuple(breaks_cap(), steady.interval_cycles, watts); }
};

Trial try_pace(const Model& model, const Arch& arch, const SearchTools& tools, double enough) {
  Trial trial;
  trial.program = search_mapping(model, arch, trial.notes, tools, enough);
  if (trial.program.stages.empty()) return trial;
  const Measurements measured = tools.steady(trial.program);
  trial.steady = measured.steady;
  trial.watts = power_law(trial.program, measured.sample).watts(trial.steady.interval_cycles, arch.clock_mhz);
  return trial;
}

}  // namespace

Program map_for_target(const Model& model, const Arch& arch, std::vector<std::string>& notes,
                       const SearchTools& tools) {
  if (!arch.mapping.has_target()) return search_mapping(model, arch, notes, tools);
  Trial best = try_pace(model, arch, tools, 0);
  // A chip that breaks the cap at any rate may still keep it on a smaller mesh of `auto`.
  constexpr double kAnyPace = 1e15;
  const double pace = best.breaks_cap() ? kAnyPace : static_cast<double>(best.steady.paced_cycles);
  const bool has_slack = !best.program.stages.empty() && (best.breaks_cap() || best.keeps_pace());
  // The planner leaves out waiting, so a plan for just that pace may miss it.
  for (const double share : {0.98, 0.8, 0.6}) {
    if (!has_slack) break;
    try {
      Trial slower = try_pace(model, arch, tools, pace * share);
      const bool is_last = slower.keeps_pace() || pace == kAnyPace;
      if (slower.rank() < best.rank()) best = std::move(slower);
      if (is_last) break;
    } catch (const InputError&) {
      // It has no replica that mapping.places names, or its tiles share more buffers than they have.
      continue;
    }
  }
  notes.insert(notes.end(), best.notes.begin(), best.notes.end());
  return std::move(best.program);
}

}  // namespace tilecast
