#pragma once

#include "program/model/host_steps.hpp"
#include "sim/host/held_tensors.hpp"
#include "sim/host/stage_edge.hpp"

namespace tilecast {

/// The host: it runs its own operators one at a time, and lets each input go when what it comes after is
/// done.
class Host {
 public:
  /// Frames start in groups of `batch`.
  Host(const Program& program, Precedence precedence, const SimulationOptions& options, int64_t batch,
       Alarm& alarm);

  /// Whether one of its operators needs nothing of the chip, and so runs as soon as a frame starts.
  bool works_before_sending() const {
    return std::ranges::any_of(precedence_.steps,
                               [](const Precedence::Step& step) { return step.after.empty(); });
  }
  /// Takes in the stage's outputs that are complete by `now`.
  void collect(size_t stage, StageEdge& edge, int64_t first_frame, Cycle now);
  /// True if one more frame has ended by `now`; then call again.
  bool end_frame(Cycle now);
  /// Starts the next operator of the oldest frame that has one ready. Call it before `offer`.
  void work(Cycle now);
  /// Queues each of the stage's inputs that may be sent.
  void offer(size_t stage, StageEdge& edge, int64_t first_frame, Cycle now);

 private:
  /// What is offered in one cycle is sent from the next.
  static Cycle sending_cycle(Cycle now) { return now == 0 ? 0 : now + 1; }
  /// The frames that have been started and are past all of these.
  int64_t frames_past(const Milestones& milestones) const;

  Precedence precedence_;
  const SimulationOptions& options_;
  int64_t batch_;
  Alarm& alarm_;
  /// Only if there are values and several stages.
  std::optional<HeldTensors> held_;
  /// By milestone, the frames that have passed it.
  std::vector<int64_t> passed_;
  int64_t frames_started_ = 0;
  int64_t frames_done_ = 0;
  std::optional<size_t> step_;
  Cycle step_end_ = 0;
};

}  // namespace tilecast
