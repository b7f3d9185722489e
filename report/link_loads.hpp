#pragma once

#include <vector>

#include "program/measurements.hpp"

namespace tilecast {

/// A link between routers, or a port between a router and its tile or the host, that carries something.
struct LinkLoad {
  int32_t mesh = 0;
  Attachment at;
  /// Into the router, from its tile or the host; otherwise out of the router.
  bool is_injection = false;
  int64_t bytes = 0;
  double flits = 0;
};

struct StageLinks {
  /// The gap between frames that the loads are shares of.
  double cycles = 1;
  std::vector<LinkLoad> links;
};

/// For one frame. Without a simulation, packets are taken to be full and the busiest part to set the pace.
StageLinks link_loads(const Program& program, const Stage& stage, const Counters* busy_run);

}  // namespace tilecast
