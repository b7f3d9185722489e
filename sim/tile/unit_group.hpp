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
  Engines engines_;
  /// The unit that has first call on the crossbar.
  size_t turn_ = 0;
  boost::container::small_vector<std::unique_ptr<RunningUnit>, 1> units_;
  Alarm& alarm_;
};

}  // namespace tilecast
