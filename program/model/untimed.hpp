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
  /// The actors, engine by engine, and then the flows.
  using ProcessId = Id<struct ProcessTag>;
  struct Process {
    /// An actor's unit, and its place there. Absent for a flow.
    std::optional<UnitId> unit;
    size_t actor = 0;
    FlowId flow;
    int64_t total = 0;
    int64_t done = 0;
    std::optional<ProcessId> waits_for;
    /// The inlet that it waits to fill, or waits on to be filled.
    std::optional<ReceiverId> inlet;
    std::vector<ProcessId> waiters;
  };
  struct Gate;

  ProcessId process_of(FlowId flow) const { return ProcessId(first_flow_ + flow.value); }
  bool wait(ProcessId process, ProcessId other, std::optional<ReceiverId> inlet = std::nullopt);
  bool can_step(ProcessId id);
  bool can_send(FlowId id);
  std::vector<ProcessId> cycle() const;
  std::string name_of(ProcessId id) const;

  const Stage& stage_;
  const Dataflow& dataflow_;
  IdVector<ProcessId, Process> processes_;
  /// For each actor of each unit.
  IdVector<UnitId, std::vector<ProcessId>> actors_;
  int64_t first_flow_ = 0;
  std::deque<ProcessId> runnable_;
  ProcessId first_unfinished_;
};

}  // namespace tilecast
