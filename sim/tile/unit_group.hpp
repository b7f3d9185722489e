#pragma once

#include <memory>

#include "sim/tile/occupant.hpp"
#include "sim/tile/running_unit.hpp"

namespace tilecast {

/// The units that one stage has on one tile. They take turns at its engines.
class UnitGroup final : public Occupant {
 public:
  UnitGroup(const SimulatedStage& simulated, const std::vector<UnitId>& units,
            const std::vector<FlowEnds*>& ends, Alarm& alarm);

  void start(Cycle cycle, const WeightWriter* writer) override;
  void advance(Cycle now) override;
  Cycle reads_end(Cycle now) override;
  Cycle end(Cycle now) override;
  void add_counters(Counters& counters) const override;

 private:
  /// On a shared tile, a unit is asked only when one of its flows has rung, or an engine may be free for it.
  struct Member final : Alarm {
    explicit Member(Alarm& of_tile) : tile_alarm(of_tile) {}
    void ring(Cycle cycle) override {
      due = std::min(due, cycle);
      tile_alarm.ring(cycle);
    }

    Alarm& tile_alarm;
    Cycle due = 0;
    std::unique_ptr<RunningUnit> unit;
  };

  Engines engines_;
  /// The unit that has first call on the crossbar.
  size_t turn_ = 0;
  boost::container::small_vector<Member, 1> members_;
  Alarm& alarm_;
};

}  // namespace tilecast
