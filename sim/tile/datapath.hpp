#pragma once

#include <optional>
#include <vector>

#include "kernels/multiplier.hpp"
#include "kernels/narrow_sums.hpp"
#include "kernels/vector_pipeline.hpp"
#include "sim/interface/inflow.hpp"
#include "sim/interface/outflow.hpp"

namespace tilecast {

/// A unit's arithmetic: from the pixels in its own ports and from its own weights, into its flows' queues.
class Datapath {
 public:
  /// `weights` are those that were loaded, or null if they are resident.
  Datapath(UnitId id, const SimulatedStage& simulated, const std::vector<PortBuffer>& ports,
           std::vector<Outflow*> outflows, const Tensor* weights);
  Datapath(const Datapath&) = delete;

  /// Multiplies the windows of these firings of a frame.
  void multiply(int64_t frame, Range firings);
  /// The vector unit's work for one firing.
  void finish(int64_t frame, int64_t firing);
  const Overflows& overflows() const { return overflows_; }
  AnalogCounts analog_counts() const { return multiplier_ ? multiplier_->analog_counts() : AnalogCounts(); }

 private:
  void emit(const int32_t* lanes, int64_t pixel) const;

  UnitId id_;
  const Unit& unit_;
  Observer* observer_;
  const std::vector<PortBuffer>& ports_;
  std::vector<Outflow*> outflows_;
  std::optional<Multiplier> multiplier_;
  /// Its own, or one whose cache outlasts the batch. Null unless it attends.
  Attender* attender_ = nullptr;
  std::optional<Attender> own_attender_;
  std::vector<const PixelRing*> attended_;
  VectorPipeline pipeline_;
  std::vector<int64_t> windows_;
  std::vector<int32_t> sums_;
  int64_t used_ = 0;
  int64_t sum_bits_;
  int64_t first_frame_;
  Overflows overflows_;
};

}  // namespace tilecast
