#pragma once

#include <deque>
#include <string>
#include <vector>

#include "program/model/dataflow.hpp"

namespace tilecast {

/// Runs one frame of a stage by the firing rule alone, with no time and no values. The rule is determinate
/// (Kahn, 1974): if this finishes, so does every timed run, of any number of frames.
class UntimedRun {
 public:
  /// It reads capacities from `stage` as it goes, so they may grow between calls.
  UntimedRun(const Stage& stage, const Dataflow& dataflow);

  /// Fires all that can. True if the frame is done.
  bool run();
  /// After a stall: the full inlets in a cycle of waits.
  std::vector<ReceiverId> full_inlets() const;
  /// After a stall: whether the unit behind a full inlet waits for pixels of another flow, as where two paths
  /// join.
  bool is_join(ReceiverId full) const;
  /// After a stall: who waits for whom in that cycle, a line each.
  std::vector<std::string> waits() const;
  /// Call when an inlet has grown.
  void retry(ReceiverId grown);

 private:
  /// Crossbars, then vector units, then flows.
  using ActorId = Id<struct ActorTag>;
  struct Actor {
    int64_t done = 0;
    int64_t total = 0;
    std::optional<ActorId> waits_for;
    /// The inlet that it waits to fill, or waits on to be filled.
    std::optional<ReceiverId> inlet;
    std::vector<ActorId> waiters;
  };

  ActorId actor_of(UnitId unit, Engine engine) const;
  ActorId actor_of(FlowId flow) const;
  bool wait(ActorId actor, ActorId other, std::optional<ReceiverId> inlet = std::nullopt);
  bool can_step(ActorId actor);
  bool can_fire(UnitId unit, Engine engine);
  bool can_send(FlowId id);
  std::vector<ActorId> cycle() const;
  std::string name_of(ActorId actor) const;

  const Stage& stage_;
  const Dataflow& dataflow_;
  IdVector<ActorId, Actor> actors_;
  std::deque<ActorId> runnable_;
  ActorId first_unfinished_;
};

}  // namespace tilecast
