#include "report/latency_path.hpp"

#include <array>
#include <set>

namespace tilecast {
namespace {

/// Takes steps from the end of the frame back to its start.
class PathFinder {
 public:
  explicit PathFinder(const Analysis& analysis)
      : analysis_(analysis), cursor_(analysis.measured->latency_cycles) {}

  std::vector<PathStep> run() {
    const std::vector<LoneStage>& stages = analysis_.measured->lone_stages;
    PathStep::Kind gap = PathStep::kHost;
    for (size_t index = stages.size(); index-- > 0;) {
      stage_ = &analysis_.program.stages[index];
      spans_ = &stages[index].units;
      loaded_at_ = stages[index].loading.empty() ? 0 : stages[index].loading.end;
      seen_.clear();
      std::vector<UnitId> senders;
      for (const HostOutput& output : stage_->outputs) extend(senders, senders_of(output.port));
      for (std::optional<UnitId> last = latest(senders, &Range::end); last; last = walk_back(*last)) {
        step_back(std::exchange(gap, PathStep::kHost), std::nullopt, span(*last).end);
      }
      gap = stages[index].loading.empty() ? PathStep::kInput : PathStep::kLoading;
    }
    step_back(gap, std::nullopt, 0);
    return {steps_.rbegin(), steps_.rend()};
  }

 private:
  Range span(UnitId unit) const { return (*spans_)[unit]; }

  void step_back(PathStep::Kind kind, std::optional<UnitId> unit, Cycle begin) {
    if (begin >= cursor_) return;
    const std::optional<LayerId> layer = unit ? std::optional(stage_->units[*unit].key.layer) : std::nullopt;
    if (steps_.empty() || steps_.back().kind != kind || steps_.back().layer != layer)
      steps_.push_back({kind, layer, {begin, cursor_}});
    steps_.back().cycles.begin = cursor_ = begin;
  }

  Cycle work_of(UnitId unit) const {
    return work_per_frame(stage_->units[unit], analysis_.program.arch).busy_cycles();
  }

  /// What a unit's work does not explain while its stage is being loaded is a wait for weights, its own or
  /// another unit's. The path then leaves the stage, and this gives false.
  bool step_through(PathStep::Kind kind, UnitId unit, Cycle begin) {
    const Cycle freed = std::min(loaded_at_, cursor_ - work_of(unit));
    step_back(kind, unit, std::max(begin, freed));
    return freed <= begin;
  }

  std::vector<UnitId> senders_of(const Port& port) const {
    std::vector<UnitId> units;
    for (const Inlet& inlet : port.inlets) {
      if (const std::optional<UnitId> source = stage_->flows[inlet.flow].source) units.push_back(*source);
    }
    return units;
  }

  /// Those that send to the unit, or else those from whose results the host makes its inputs.
  std::vector<UnitId> sources_of(UnitId unit, bool through_host) const {
    std::vector<UnitId> units;
    for (const Port& port : stage_->units[unit].ports) {
      if (!through_host) extend(units, senders_of(port));
      for (const Inlet& inlet : port.inlets) {
        const Flow& flow = stage_->flows[inlet.flow];
        if (!through_host || flow.source) continue;
        for (const int64_t output : stage_->inputs[flow.host_input].after)
          extend(units, senders_of(stage_->outputs[output].port));
      }
    }
    return units;
  }

  /// Of those that the path has not been through, the last to begin or end; but not after `limit`.
  std::optional<UnitId> latest(const std::vector<UnitId>& units, int64_t Range::*edge,
                               Cycle limit = INT64_MAX) const {
    std::optional<UnitId> found;
    for (const UnitId unit : units) {
      if (!seen_.contains(unit) && span(unit).*edge <= limit &&
          (!found || span(unit).*edge > span(*found).*edge))
        found = unit;
    }
    return found;
  }

  /// A layer that waits for room ends late too. So the path follows the last pixels only as far back as the
  /// busiest unit, and from there the first ones. Gives the unit before it, if the host comes between.
  std::optional<UnitId> walk_back(UnitId last) {
    std::vector<UnitId> chain;
    for (std::optional<UnitId> unit = last; unit && std::ranges::count(chain, *unit) == 0;
         unit = latest(sources_of(*unit, false), &Range::end))
      chain.push_back(*unit);
    const auto busiest = std::ranges::max_element(chain, {}, [&](UnitId unit) { return work_of(unit); });
    for (auto unit = chain.begin(); unit != busiest; ++unit) {
      if (!step_through(PathStep::kFinish, *unit, span(unit[1]).end)) return std::nullopt;
    }
    seen_.insert(chain.begin(), busiest);
    PathStep::Kind kind = PathStep::kWork;
    for (UnitId unit = *busiest;; kind = PathStep::kStart) {
      seen_.insert(unit);
      const Cycle start = span(unit).begin;
      if (!step_through(kind, unit, start)) return std::nullopt;
      const std::optional<UnitId> direct = latest(sources_of(unit, false), &Range::begin, start);
      const std::optional<UnitId> hosted = latest(sources_of(unit, true), &Range::end, start);
      if (!direct || (hosted && span(*hosted).end > span(*direct).begin)) return hosted;
      unit = *direct;
    }
  }

  const Analysis& analysis_;
  Cycle cursor_;
  Cycle loaded_at_ = 0;
  const Stage* stage_ = nullptr;
  const IdVector<UnitId, Range>* spans_ = nullptr;
  std::set<UnitId> seen_;
  std::vector<PathStep> steps_;
};

}  // namespace

std::string_view PathStep::name() const {
  constexpr std::array<std::string_view, 6> kNames = {"input", "loading", "start", "work", "finish", "host"};
  return kNames.at(kind);
}

std::vector<PathStep> latency_path(const Analysis& analysis) { return PathFinder(analysis).run(); }

}  // namespace tilecast
