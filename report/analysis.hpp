#pragma once

#include "program/model/costs.hpp"
#include "program/model/dataflow.hpp"

namespace tilecast {

/// A mapping and perhaps a run of it, with what several reports need of them.
struct Analysis {
  explicit Analysis(const Program& mapped, const Measurements* run = nullptr)
      : program(mapped),
        measured(run),
        dataflows(mapped.stages.begin(), mapped.stages.end()),
        costs(run != nullptr ? costs_of(mapped, dataflows, *run) : Costs{.area_mm2 = area_of(mapped)}) {}

  const Program& program;
  /// Null if nothing was simulated. Of the costs, only the area is then known.
  const Measurements* measured;
  /// For each stage.
  std::vector<Dataflow> dataflows;
  Costs costs;
};

}  // namespace tilecast
