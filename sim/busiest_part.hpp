#pragma once

#include "arch/topology/topology.hpp"
#include "program/measurements.hpp"

namespace tilecast {

/// Keeps the busiest of the parts that it is offered. The first wins a tie.
class BusiestPart {
 public:
  BusiestPart(const Program& program, const Counters& counters) : program_(program), counters_(counters) {}

  template <class Name>
  void offer(BottleneckKind kind, std::string_view advice, double cycles_per_frame, const Name& name) {
    if (cycles_per_frame <= best_.cycles_per_frame) return;
    const double interval = static_cast<double>(counters_.cycles) / static_cast<double>(counters_.frames);
    best_ = {.kind = kind,
             .name = name(),
             .utilization = std::min(1.0, cycles_per_frame / interval),
             .cycles_per_frame = cycles_per_frame,
             .advice = advice};
  }
  /// Its tiles, and the host's ports.
  void offer_stage(const Stage& stage);
  void offer_links(const Stage& stage, const Topology& topology);
  void offer_host_work();
  const Bottleneck& best() const { return best_; }

 private:
  const Program& program_;
  const Counters& counters_;
  Bottleneck best_;
};

}  // namespace tilecast
