#pragma once

#include "arch/topology/topology.hpp"
#include "program/measurements.hpp"
#include "sim/advice.hpp"

namespace tilecast {

/// Keeps the busiest of the parts that it is offered. The first wins a tie.
class BusiestPart {
 public:
  BusiestPart(const Program& program, const Counters& counters, size_t stage = 0)
      : program_(program), counters_(counters), stage_(stage) {}

  template <class Name>
  void offer(const Culprit& culprit, double cycles_per_frame, const Name& name) {
    if (cycles_per_frame <= best_.cycles_per_frame) return;
    const double interval = static_cast<double>(counters_.cycles) / static_cast<double>(counters_.frames);
    best_ = {.kind = kind_of(culprit.part),
             .name = name(),
             .utilization = std::min(1.0, cycles_per_frame / interval),
             .cycles_per_frame = cycles_per_frame,
             .advice = general_advice(culprit.part),
             .culprit = culprit};
  }
  /// Its tiles, and the host's ports.
  void offer_stage(const Stage& stage);
  void offer_links(const Stage& stage, const Topology& topology);
  void offer_host_work();
  const Bottleneck& best() const { return best_; }

 private:
  const Program& program_;
  const Counters& counters_;
  size_t stage_;
  Bottleneck best_;
};

}  // namespace tilecast
