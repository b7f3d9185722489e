// Which weights are written before each stage, and how they come.
#pragma once

#include "arch/topology/floor.hpp"
#include "program/program.hpp"

namespace tilecast {

/// What one stage loads in each batch.
struct Loading {
  /// Each matrix is an input, and a flow whose pixels are its rows. Replicas share one. It has a unit for
  /// each unit that is written, in that one's place.
  Stage stage;
  struct Write {
    /// In the stage that runs.
    UnitId unit;
    /// For each row of its matrix.
    double row_cycles = 0;
    int64_t row_cells = 0;
    /// Its rows are the tokens of a key-value cache.
    bool is_cache = false;
  };
  IdVector<UnitId, Write> writes;
  /// For each input, a unit of the stage that runs which has that matrix.
  std::vector<UnitId> matrices;
  /// For each tile whose crossbar is written, the banks that hold no resident weights.
  std::map<Position, int64_t> free_banks;

  /// What one of its inputs holds.
  /// A cache's rows are zeros, since only their time counts: the simulator keeps its values with the unit.
  Tensor weights(const Stage& running, size_t input) const;
  bool is_cache(const Stage& running, size_t input) const {
    return running.units[matrices[input]].attention.has_value();
  }
  /// With as much of each cache as these frames need. They count from the first token.
  Loading for_tokens(const Stage& running, Range frames) const;
  int64_t bytes() const;
  /// Of the tile that has most to write.
  double write_cycles() const;
};

/// For each stage. Weights stay resident, and are in no loading, in a tile that has a bank for each stage
/// that uses it. One that has too few keeps two for loading, and the largest sets of weights in the rest.
std::vector<Loading> plan_loadings(const Program& program, const Floor& floor);

}  // namespace tilecast
