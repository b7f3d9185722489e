#pragma once

#include <deque>

#include "program/model/loading.hpp"
#include "sim/interface/flow_ends.hpp"

namespace tilecast {

/// Writes one stage's weights into one tile, a row at a time, as they arrive.
class WeightWriter {
 public:
  /// `units` are those of the loading's stage.
  WeightWriter(const Loading& loading, const SimulatedStage& simulated, const std::vector<UnitId>& units,
               FlowEnds& ends);
  WeightWriter(const WeightWriter&) = delete;

  /// Each end is kNever until it is known.
  Range cycles() const { return cycles_; }
  void open(Cycle cycle);
  /// Books the rows that have arrived. `free_at` is when the tile's writer is next free.
  void advance(Cycle now, double& free_at);
  /// In a run with values, what has reached a unit of the stage that runs. Absent if it has not been loaded.
  std::optional<Tensor> weights(UnitId unit) const;

 private:
  struct Rows {
    UnitId id;
    int64_t count = 0;
    PortBuffer buffer;
    Inflow* inflow = nullptr;
    int64_t written = 0;
  };

  const Loading& loading_;
  const SimulatedStage& simulated_;
  std::deque<Rows> matrices_;
  Range cycles_ = {kNever, kNever};
};

}  // namespace tilecast
