#pragma once

#include "arch/cost/crossbar.hpp"
#include "program/measurements.hpp"

namespace tilecast {

/// Weights that are programmed at one time.
struct WeightLoad {
  int64_t bytes = 0;
  /// Absent while the units are only planned. Their packets are then taken to be full.
  std::optional<int64_t> flits;
  /// The most that one tile writes.
  int64_t rows = 0;
};

/// This is worked out, not simulated: the host ports share the bytes evenly, and each tile writes its rows
/// while they come.
double programming_cycles(const WeightLoad& load, const Arch& arch);

/// Programming a stage's weights.
struct Reload {
  Cycle cycles = 0;
  int64_t bytes = 0;
  /// By unit, for the energy.
  struct Share {
    int64_t bytes = 0;
    int64_t cells = 0;
    int64_t flits = 0;
    int64_t flit_hops = 0;
  };
  IdVector<UnitId, Share> shares;
};

/// Nothing for a program of one stage, whose weights stay where they are.
Reload reload_of(const Program& program, const Stage& stage);

}  // namespace tilecast
