#pragma once

#include <span>

#include "program/measurements.hpp"
#include "program/model/dataflow.hpp"

namespace tilecast {

/// Is told what happens in a run. Ids are those of the latest stage, and cycles count from its start. `now`
/// never falls, and nothing is told of that starts before it. No method may throw.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The stage is programmed during `reload`, which counts from the start of the whole run.
  virtual void begin_stage(const Stage& /*stage*/, const Dataflow& /*dataflow*/, Range /*reload*/) {}
  virtual void work(UnitId /*unit*/, Engine /*engine*/, Range /*cycles*/, int64_t /*frame*/, Cycle /*now*/) {}
  /// From `start` until its vector unit next works, it waits for room in a queue.
  virtual void block(UnitId /*unit*/, Cycle /*start*/, Cycle /*now*/) {}
  /// A header enters the mesh; a tail leaves it.
  virtual void send(FlowId /*flow*/, int64_t /*flits*/, Cycle /*now*/) {}
  virtual void receive(ReceiverId /*receiver*/, Cycle /*now*/) {}
  virtual void end_frame(Cycle /*now*/) {}

  /// Only in a run with values. Packed sums and codes have been widened.
  virtual void pixel_in(ReceiverId /*receiver*/, std::span<const std::byte> /*pixel*/) {}
  virtual void pixel_out(UnitId /*unit*/, std::span<const int32_t> /*lanes*/) {}

  /// One window is multiplied. `work` is told only of the read, which may take several.
  virtual void multiply(UnitId /*unit*/, Range /*cycles*/, Cycle /*now*/) {}
  /// The payload of the packet that `send` has just been told of.
  virtual void carry(FlowId /*flow*/, int64_t /*bytes*/, Range /*cycles*/) {}
};

}  // namespace tilecast
