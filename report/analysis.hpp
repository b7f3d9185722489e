#pragma once

#include "program/model/costs.hpp"
#include "program/model/dataflow.hpp"
#include "program/model/energy.hpp"

namespace tilecast {

/// A mapping and perhaps a run of it, with what several reports need of them.
struct Analysis {
  explicit Analysis(const Program& mapped, const Measurements* run = nullptr)
      : program(mapped),
        measured(run),
        dataflows(mapped.stages.begin(), mapped.stages.end()),
        schedule(mapped),
        hardware(hardware_of(mapped)),
        costs(run != nullptr ? costs_of(mapped, hardware, dataflows, schedule, *run)
                             : Costs{.area_mm2 = area_of(mapped, hardware)}) {}

  const Program& program;
  /// Null if nothing was simulated. Of the costs, only the area is then known.
  const Measurements* measured;
  /// For each stage.
  std::vector<Dataflow> dataflows;
  Schedule schedule;
  Hardware hardware;
  Costs costs;
};

}  // namespace tilecast
