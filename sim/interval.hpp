// Tells from the ends of frames that follow each other how well their mean gap is known.
#pragma once

#include <map>

#include "program/measurements.hpp"

namespace tilecast {

struct IntervalEstimate {
  double cycles = 0;
  /// How far the true mean may be from it, either way.
  double uncertainty = 0;
  /// The run repeats itself, so no more frames would change it.
  bool is_exact = false;
};

class IntervalMeter {
 public:
  /// `frame_bytes` has each flow's bytes for one frame.
  explicit IntervalMeter(IdVector<FlowId, int64_t> frame_bytes) : frame_bytes_(std::move(frame_bytes)) {}

  /// To be called as each frame ends.
  void add(const Counters& counters);
  /// It needs two frames. With fewer than six that do not repeat, the uncertainty is as great as the mean.
  /// `trusts_ends` takes even ends at their word while buffers are still filling, which is sooner but
  /// rougher.
  IntervalEstimate estimate(bool trusts_ends = false) const;

 private:
  struct End {
    Cycle cycle = 0;
    /// A digest of how far each flow is ahead of the frames that have ended.
    uint64_t state = 0;
    /// Three counts of the frames that are done: those that have ended, the mean of what each flow has sent,
    /// and that mean by bytes, which leans towards the first layers.
    double ended = 0;
    double by_flows = 0;
    double by_bytes = 0;
  };

  /// The cycles for each frame of that count, from end `first` to the one before `last`.
  IntervalEstimate slope(double End::*count, size_t first, size_t last) const;
  /// The same without the first third of the run, and no more certain than its two halves agree.
  IntervalEstimate trend(double End::*count) const;

  IdVector<FlowId, int64_t> frame_bytes_;
  std::vector<End> ends_;
  /// The latest end with each state.
  std::map<uint64_t, int64_t> seen_;
  /// In frames, or 0 if the latest ends do not repeat.
  int64_t period_ = 0;
};

}  // namespace tilecast
