#include "mapper/search/trials.hpp"

#include <algorithm>

#include "program/model/margins.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// A brief run is good to about this much, so a smaller gain is no reason to change.
constexpr double kNotable = 1.01;
/// A mapping that is this near to what another could reach is not worth more trials.
constexpr double kNearEnough = 1.015;
/// Each time that buffers are tried larger, flows may wait this many times as long.
constexpr double kRoomier = 3;

/// It counts work and not time, so that the choice is the same on every machine.
struct TrialBudget {
  int64_t mappings = 0;
  int64_t flits = 0;
};

TrialBudget budget_of(MappingEffort effort) {
  if (effort == MappingEffort::kHigh) return {16, 2'000'000'000};
  return effort == MappingEffort::kNormal ? TrialBudget{6, 260'000'000} : TrialBudget{};
}

/// Whether anything in it is likely to wait for anything else.
bool is_crowded(const Mapping& mapping) {
  const Stage& stage = mapping.program.stages.front();
  return mapping.load.links > kCrowdedLinkUse * mapping.load.pace() ||
         tiles_used(stage) < std::ssize(stage.units);
}

class Trials {
 public:
  Trials(Mapping first, const TrialTools& with, double enough)
      : with_(with),
        enough_(enough),
        left_(budget_of(first.program.arch.mapping.effort)),
        best_(std::move(first)) {}

  Mapping run() {
    if (best_.program.stages.size() > 1) {
      try_stagings();
    } else if (!best_.program.stages.empty() && best_.choices.plan && is_crowded(best_) && measure_first()) {
      try_buffers();
      try_plans();
      try_seeds();
    }
    return std::move(best_);
  }

 private:
  /// One run alone would choose nothing, so it may take only half of the budget.
  bool measure_first() {
    if (left_.mappings == 0) return false;
    const std::optional<BriefRun> run = measure(best_, left_.flits / 2);
    first_flits_ = spent_flits_;
    if (run) take_lead(*run);
    return run.has_value();
  }

  void take_lead(const BriefRun& run) {
    interval_ = run.interval_cycles;
    if (with_.tools.leads) with_.tools.leads(run);
  }

  std::optional<BriefRun> measure(const Mapping& mapping, int64_t most_flits) {
    std::optional<BriefRun> run = with_.tools.briefly(mapping.program, most_flits);
    --left_.mappings;
    if (!run) return std::nullopt;
    measured_.push_back(
        {mapping.choices, std::max(mapping.load.engines, mapping.load.ports), run->interval_cycles});
    left_.flits -= run->flits;
    spent_flits_ += run->flits;
    return run;
  }

  /// Whether there is time for a mapping that can at best keep this pace, and any point in it.
  bool may_gain(double pace) const {
    return left_.mappings > 0 && left_.flits >= first_flits_ / 2 &&
           interval_ > std::max(kNearEnough * pace, enough_);
  }

  /// True if it is the new best.
  template <class Make>
  bool offer(const Make& make) {
    std::optional<Mapping> tried;
    try {
      tried = make();
      with_.check(*tried);
    } catch (const InputError&) {
      // It has no replica that mapping.places names, or needs more buffers or tiles than there are.
      --left_.mappings;
      return false;
    }

    const std::optional<BriefRun> run = measure(*tried, std::max(left_.flits, first_flits_));
    if (!run || kNotable * run->interval_cycles >= interval_) return false;
    take_lead(*run);
    best_ = std::move(*tried);
    return true;
  }

  void try_stagings() {
    const bool replicates = best_.program.arch.mapping.replicate;
    if ((!replicates && with_.mapper.stagings() == 1) || !measure_first()) return;
    MappingChoices choices = best_.choices;
    if (replicates && may_gain(0)) offer(with_.without_replicas);
    for (choices.staging = 1; choices.staging < with_.mapper.stagings() && may_gain(0); ++choices.staging)
      offer([&] { return with_.mapper.run(choices); });
  }

  void try_buffers() {
    const auto roomier = [&] {
      Mapping tried = best_;
      Program& program = tried.program;
      tried.choices.rival_wait *= kRoomier;
      tried.buffers = {size_buffers(program.stages.front(), program.arch,
                                    floor_of(program.arch, program.mesh).topology, tried.choices.rival_wait)};
      return tried;
    };
    // Large buffers cost area, which another placement may save.
    const double most = best_.program.arch.mapping.effort == MappingEffort::kHigh ? 0.5 : 0.2;
    while (best_.choices.rival_wait * kRoomier < most && may_gain(best_.load.pace()) && offer(roomier)) {
    }
  }

  /// Half of what is left is kept for other seeds, which come first if there is room for only one more run.
  void try_plans() {
    const std::vector<double> paces = best_.plan_paces;
    MappingChoices choices = best_.choices;
    const size_t first = choices.plan.value_or(0);
    const int64_t kept = left_.mappings / 2;
    for (size_t plan = 0; plan < paces.size() && left_.mappings > kept && left_.flits >= 2 * first_flits_;
         ++plan) {
      choices.plan = plan;
      if (plan != first && may_gain(paces[plan])) offer([&] { return with_.mapper.run(choices); });
    }
  }

  /// For the fastest plan so far that another placement could make the best.
  void try_seeds() {
    if (best_.program.arch.mapping.placement != Placement::kAnneal) return;
    for (int64_t attempt = 1;; ++attempt) {
      std::ranges::stable_sort(measured_, {}, &Measured::interval);
      const auto hope =
          std::ranges::find_if(measured_, [&](const Measured& other) { return may_gain(other.pace); });
      if (hope == measured_.end()) return;
      const MappingChoices choices{
          .plan = hope->choices.plan, .attempt = attempt, .rival_wait = best_.choices.rival_wait};
      offer([&] { return with_.mapper.run(choices); });
    }
  }

  struct Measured {
    MappingChoices choices;
    /// The work of its busiest engine or port, which no placement changes.
    double pace = 0;
    double interval = 0;
  };

  const TrialTools& with_;
  double enough_;
  TrialBudget left_;
  int64_t spent_flits_ = 0;
  int64_t first_flits_ = 0;
  std::vector<Measured> measured_;
  Mapping best_;
  double interval_ = 0;
};

}  // namespace

Mapping fastest_in_trials(Mapping first, const TrialTools& with, double enough) {
  return Trials(std::move(first), with, enough).run();
}

}  // namespace tilecast
