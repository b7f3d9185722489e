#pragma once

#include "program/measurements.hpp"

namespace tilecast {

/// Programming a stage's weights. This is worked out, not simulated: the host ports share the bytes evenly,
/// and each tile writes its rows while they come.
struct Reload {
  Cycle cycles = 0;
  int64_t bytes = 0;
  /// By unit, for the energy.
  struct Share {
    int64_t bytes = 0;
    int64_t cells = 0;
    int64_t flit_hops = 0;
  };
  IdVector<UnitId, Share> shares;
};

/// Nothing for a program of one stage, whose weights stay where they are.
Reload reload_of(const Program& program, const Stage& stage);

}  // namespace tilecast
