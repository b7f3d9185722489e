#include "sim/interval.hpp"

#include <cmath>
#include <span>

#include "support/random.hpp"

namespace tilecast {

void IntervalMeter::add(const Counters& counters) {
  End end{.cycle = counters.cycles, .ended = static_cast<double>(counters.frames)};
  double flows = 0;
  double bytes = 0;
  for (const FlowId id : frame_bytes_.ids()) {
    if (frame_bytes_[id] == 0) continue;
    const int64_t sent = counters.flows[id].bytes;
    end.state = Random(end.state).branch(sent - counters.frames * frame_bytes_[id]).next();
    end.by_flows += static_cast<double>(sent) / static_cast<double>(frame_bytes_[id]);
    end.by_bytes += static_cast<double>(sent);
    flows += 1;
    bytes += static_cast<double>(frame_bytes_[id]);
  }
  end.by_flows /= std::max(1.0, flows);
  end.by_bytes /= std::max(1.0, bytes);
  const int64_t last = std::ssize(ends_);
  ends_.push_back(end);
  const int64_t period = last - std::exchange(seen_.try_emplace(end.state, last).first->second, last);
  // The digest leaves out where the flits are, so a whole round must have come twice, to the cycle.
  bool repeats = period > 0 && 2 * period <= last;
  for (int64_t at = last - period; repeats && at < last; ++at) {
    repeats = ends_[at].state == ends_[at - period].state &&
              ends_[at].cycle - ends_[at - period].cycle == end.cycle - ends_[last - period].cycle;
  }
  period_ = repeats ? period : 0;
}

/// Ends that follow each other are not independent, so an uncertainty is this many standard errors.
constexpr double kErrors = 3;

/// By least squares.
IntervalEstimate IntervalMeter::slope(double End::*count, size_t first, size_t last) const {
  const auto ends = std::span(ends_).subspan(first, last - first);
  const auto size = static_cast<double>(ends.size());
  const auto cycles_of = [&](const End& end) { return static_cast<double>(end.cycle - ends.front().cycle); };
  double mean_frames = 0;
  double mean_cycles = 0;
  for (const End& end : ends) {
    mean_frames += end.*count;
    mean_cycles += cycles_of(end);
  }
  mean_frames /= size;
  mean_cycles /= size;
  double spread = 0;
  double product = 0;
  for (const End& end : ends) {
    spread += (end.*count - mean_frames) * (end.*count - mean_frames);
    product += (end.*count - mean_frames) * (cycles_of(end) - mean_cycles);
  }
  if (spread == 0) return {.uncertainty = HUGE_VAL};
  const double cycles = product / spread;
  double squares = 0;
  for (const End& end : ends) {
    const double off = cycles_of(end) - mean_cycles - cycles * (end.*count - mean_frames);
    squares += off * off;
  }
  return {.cycles = cycles, .uncertainty = kErrors * std::sqrt(squares / std::max(1.0, size - 2) / spread)};
}

IntervalEstimate IntervalMeter::trend(double End::*count) const {
  const size_t first = ends_.size() / 3;
  const size_t middle = (first + ends_.size()) / 2;
  IntervalEstimate whole = slope(count, first, ends_.size());
  whole.uncertainty = std::max(
      whole.uncertainty,
      std::abs(slope(count, first, middle + 1).cycles - slope(count, middle, ends_.size()).cycles) / 2);
  return whole;
}

IntervalEstimate IntervalMeter::estimate(bool trusts_ends) const {
  constexpr size_t kLeastEnds = 6;
  if (period_ > 0)
    return {.cycles = static_cast<double>(ends_.back().cycle - ends_.end()[-1 - period_].cycle) /
                      static_cast<double>(period_),
            .is_exact = true};
  if (ends_.size() < kLeastEnds) {
    const double cycles = slope(&End::ended, ends_.size() / 3, ends_.size()).cycles;
    return {.cycles = cycles, .uncertainty = cycles};
  }
  // Frames may end in bunches while the chip works evenly, so the flows tell the pace sooner. But while
  // buffers fill, the first layers run ahead, and the three counts then disagree by more than the bunches
  // explain. Nor are the ends to be trusted then, since the pace that lasts may be anywhere between.
  IntervalEstimate ended = trend(&End::ended);
  IntervalEstimate flows = trend(&End::by_flows);
  const double apart = std::abs(flows.cycles - ended.cycles);
  flows.uncertainty = std::max({flows.uncertainty, apart - ended.uncertainty / kErrors,
                                std::abs(flows.cycles - trend(&End::by_bytes).cycles)});
  if (!trusts_ends) ended.uncertainty = std::max(ended.uncertainty, apart / 2);
  return flows.uncertainty < ended.uncertainty ? flows : ended;
}

}  // namespace tilecast
