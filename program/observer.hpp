#pragma once

#include <functional>
#include <memory>
#include <span>

#include "program/measurements.hpp"
#include "program/model/dataflow.hpp"

namespace tilecast {

/// Reads the mesh's state as it is now, and changes nothing.
struct MeshProbe {
  std::function<PortFlits()> flits;
  /// The ports, by their places in PortFlits, at which a flit waits for want of a credit.
  std::function<std::vector<int32_t>()> stalled_ports;
};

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

  /// Stages overlap each other and the loading of weights. An observer that can follow that gives a new one
  /// for each stage of each batch, and for each loading, whose stage has a unit for each matrix. That one
  /// gets the calls above, with cycles that count from the start of the whole run, and this one is told only
  /// when a frame ends. Otherwise this one gets them, stage after stage, and nothing of loading.
  virtual std::unique_ptr<Observer> follow(size_t /*stage*/, bool /*is_loading*/, int64_t /*first_frame*/) {
    return nullptr;
  }
  /// If there are several stages, a follower is at last told of the cycles that its own took.
  virtual void end_stage(Range /*cycles*/) {}
  /// These two count from the start of the whole run, and belong to no stage.
  virtual void host_work(const Node& /*node*/, int64_t /*operations*/, Range /*cycles*/, int64_t /*frame*/) {}
  virtual void memory_work(size_t /*memory*/, bool /*is_write*/, Range /*cycles*/, Cycle /*now*/) {}
  /// Before the run. The probe may be used during any later call of that run.
  virtual void watch_mesh(const MeshProbe& /*probe*/) {}
};

}  // namespace tilecast
