#pragma once

#include <vector>

#include "program/measurements.hpp"
#include "program/model/loads.hpp"

namespace tilecast {

struct StageLinks {
  /// The gap between frames that the loads are shares of.
  double cycles = 1;
  std::vector<LinkLoad> links;

  /// The share of the time for which one of them is busy.
  double use(const LinkLoad& load, const Topology& topology) const {
    return std::min(1.0, load.flits * static_cast<double>(topology.link(load.at).flit_cycles) / cycles);
  }
};

/// For one frame. Without a simulation, packets are taken to be full and the busiest part to set the pace.
StageLinks stage_links(const Program& program, const Topology& topology, const Stage& stage,
                       const Counters* busy_run);

}  // namespace tilecast
