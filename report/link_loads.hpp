#pragma once

#include <vector>

#include "program/measurements.hpp"
#include "program/model/loads.hpp"

namespace tilecast {

struct StageLinks {
  /// The gap between frames that the loads are shares of.
  double cycles = 1;
  std::vector<LinkLoad> links;
};

/// For one frame. Without a simulation, packets are taken to be full and the busiest part to set the pace.
StageLinks stage_links(const Program& program, const Stage& stage, const Counters* busy_run);

}  // namespace tilecast
