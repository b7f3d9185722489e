// Energy and area: counts of events and of parts, times the chip's table of costs.
#pragma once

#include <string_view>
#include <vector>

#include "program/measurements.hpp"
#include "program/model/dataflow.hpp"

namespace tilecast {

/// Amounts by the name of a part.
struct Breakdown {
  struct Part {
    std::string_view name;
    double amount = 0;
  };
  std::vector<Part> parts;

  double total() const;
};

/// An operation is half a MAC. A ratio whose divisor is zero is absent.
struct Efficiency {
  double tops = 0;
  std::optional<double> tops_per_w;
  std::optional<double> tops_per_mm2;
};

struct Costs {
  /// For one frame at the steady pace.
  Breakdown energy_uj;
  /// All of that but the idle power.
  IdVector<LayerId, double> layer_uj;
  Breakdown area_mm2;
  Efficiency achieved;
  /// With every crossbar full and always reading, at 8 bits or the narrower ones of a layer, and no data
  /// moved.
  Efficiency peak;
};

Breakdown area_of(const Program& program);
/// `dataflows` are those of the program's stages.
Costs costs_of(const Program& program, const std::vector<Dataflow>& dataflows, const Measurements& measured);

}  // namespace tilecast
