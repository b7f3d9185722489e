#include "sim/tile/unit_group.hpp"

#include <algorithm>

namespace tilecast {

UnitGroup::UnitGroup(const SimulatedStage& simulated, const std::vector<UnitId>& units,
                     const std::vector<FlowEnds*>& ends, Alarm& alarm)
    : alarm_(alarm) {
  engines_.shared = units.size() > 1;
  for (const UnitId unit : units)
    units_.push_back(std::make_unique<RunningUnit>(unit, simulated, ends, engines_));
}

void UnitGroup::start(Cycle cycle, const WeightWriter* writer) {
  engines_.crossbar_free = engines_.vector_free = cycle;
  for (const auto& unit : units_) {
    const std::optional<Tensor> weights = writer != nullptr ? writer->weights(unit->id()) : std::nullopt;
    unit->start(cycle, weights ? &*weights : nullptr);
  }
}

void UnitGroup::advance(Cycle now) {
  engines_.next_start = kNever;
  for (size_t tried = 0, next = turn_; tried < units_.size(); ++tried) {
    const Cycle was_free = engines_.crossbar_free;
    RunningUnit& unit = *units_[next];
    while (unit.advance(now)) {
    }
    next = next + 1 == units_.size() ? 0 : next + 1;
    if (engines_.crossbar_free != was_free) turn_ = next;
  }
  if (engines_.next_start != kNever) alarm_.ring(engines_.next_start);
}

Cycle UnitGroup::reads_end(Cycle /*now*/) {
  return std::ranges::all_of(units_, &RunningUnit::has_booked_reads) ? engines_.crossbar_free : kNever;
}

Cycle UnitGroup::end(Cycle now) {
  if (!std::ranges::all_of(units_, &RunningUnit::is_over)) return kNever;
  for (const auto& unit : units_) unit->catch_up();
  return std::max({now, engines_.crossbar_free, engines_.vector_free});
}

void UnitGroup::add_counters(Counters& counters) const {
  for (const auto& unit : units_) counters.units[unit->id()] = unit->counters();
}

}  // namespace tilecast
