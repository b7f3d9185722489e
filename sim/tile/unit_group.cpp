#include "sim/tile/unit_group.hpp"

#include <algorithm>

namespace tilecast {

UnitGroup::UnitGroup(const SimulatedStage& simulated, const std::vector<UnitId>& units,
                     const std::vector<FlowEnds*>& ends, Alarm& alarm)
    : alarm_(alarm) {
  engines_.shared = units.size() > 1;
  // Flows point into it.
  members_.reserve(units.size());
  for (const UnitId unit : units) {
    Member& member = members_.emplace_back(alarm);
    member.unit =
        std::make_unique<RunningUnit>(unit, simulated, ends, engines_, engines_.shared ? &member : nullptr);
  }
}

void UnitGroup::start(Cycle cycle, const WeightWriter* writer) {
  engines_.crossbar_free = engines_.vector_free = cycle;
  for (const Member& member : members_) {
    const std::optional<Tensor> weights =
        writer != nullptr ? writer->weights(member.unit->id()) : std::nullopt;
    member.unit->start(cycle, weights ? &*weights : nullptr);
  }
}

void UnitGroup::advance(Cycle now) {
  if (members_.size() == 1) return members_.front().unit->advance(now);
  Cycle due = kNever;
  for (size_t tried = 0, next = turn_; tried < members_.size(); ++tried) {
    Member& member = members_[next];
    next = next + 1 == members_.size() ? 0 : next + 1;
    if (member.due <= now) {
      const Cycle was_free = engines_.crossbar_free;
      engines_.next_start = kNever;
      member.unit->advance(now);
      member.due = engines_.next_start;
      if (engines_.crossbar_free != was_free) turn_ = next;
    }
    due = std::min(due, member.due);
  }
  if (due != kNever) alarm_.ring(due);
}

Cycle UnitGroup::reads_end(Cycle /*now*/) {
  return std::ranges::all_of(members_, &RunningUnit::has_booked_reads, &Member::unit) ? engines_.crossbar_free
                                                                                      : kNever;
}

Cycle UnitGroup::end(Cycle now) {
  if (!std::ranges::all_of(members_, &RunningUnit::is_over, &Member::unit)) return kNever;
  for (const Member& member : members_) member.unit->catch_up();
  return std::max({now, engines_.crossbar_free, engines_.vector_free});
}

void UnitGroup::add_counters(Counters& counters) const {
  for (const Member& member : members_) counters.units[member.unit->id()] = member.unit->counters();
}

}  // namespace tilecast
