// Frames back to back on a program of one stage, without values, until their interval is known.
#pragma once

#include <atomic>
#include <future>

#include "program/model/schedule.hpp"
#include "sim/measure.hpp"

namespace tilecast {

/// A frame that had the chip to itself.
struct LoneFrame {
  LoneFrame(const Program& program, Counters of_frame);

  Counters counters;
  /// How many frames could be under way at once if only the busiest part held them back.
  double overlap;
};

/// Enough that the limit never sets the pace: three times the frames that fit in one frame's latency.
int64_t frames_in_flight(double overlap);

SteadyRun find_steady_state(const Program& program, const LoneFrame& lone, Cycle paced,
                            const Progress& progress);
/// To about 1%, at full speed, and with about `most_flits` flits through routers at most.
BriefRun find_steady_state_briefly(const Program& program, const Schedule& schedule, const LoneFrame& lone,
                                   int64_t most_flits);

/// `find_steady_state` at full speed, on a thread of its own. It starts while the caller is still simulating
/// the lone frame, waits only when it cannot go on without that, and gives the same result.
class SteadyRunAside {
 public:
  explicit SteadyRunAside(const Program& program);
  SteadyRunAside(const SteadyRunAside&) = delete;
  ~SteadyRunAside();

  void give(const LoneFrame& lone) { lone_.set_value(lone); }
  SteadyRun wait(const Progress& progress);

 private:
  std::promise<LoneFrame> lone_;
  std::atomic<bool> is_dropped_ = false;
  std::atomic<double> done_ = 0;
  std::atomic<int64_t> total_ = 0;
  /// Its end waits for the thread, which uses the members above.
  std::future<SteadyRun> result_;
};

}  // namespace tilecast
