// Energy, power and area: counts of events and of parts, times the hardware's costs.
#pragma once

#include <string_view>
#include <vector>

#include "arch/hardware.hpp"
#include "program/measurements.hpp"
#include "program/model/dataflow.hpp"
#include "program/model/schedule.hpp"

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
  /// All of that but what is drawn all the time.
  IdVector<LayerId, double> layer_uj;
  Breakdown area_mm2;
  Efficiency achieved;
  /// With every crossbar full and always reading, at 8 bits or the narrower ones of a layer. Of the rest of
  /// the chip, only the `idle` part counts.
  Efficiency peak;
  /// At the steady pace, and in the busiest stretch.
  double power_w = 0;
  double peak_power_w = 0;
  /// A frame's energy times its latency.
  double energy_delay_uj_us = 0;
  /// By die, row after row: what one frame's events take there.
  std::vector<double> die_uj;
  /// By MeshSize::index: what the tile there draws at the steady pace, without the mesh.
  std::vector<double> tile_w;

  std::optional<double> power_w_per_mm2() const {
    return area_mm2.total() > 0 ? std::optional(power_w / area_mm2.total()) : std::nullopt;
  }
};

/// What is drawn all the time.
double idle_watts(const Program& program, const Hardware& hardware);
Breakdown area_of(const Program& program, const Hardware& hardware);
/// `dataflows` are those of the program's stages.
Costs costs_of(const Program& program, const Hardware& hardware, const std::vector<Dataflow>& dataflows,
               const Schedule& schedule, const Measurements& measured);

/// The mean power is `idle_w`, and `frame_uj` for each frame.
struct PowerLaw {
  double idle_w = 0;
  double frame_uj = 0;

  double watts(Cycle interval, double clock_mhz) const {
    return idle_w + frame_uj * clock_mhz / static_cast<double>(interval);
  }
};
PowerLaw power_law(const Program& program, const Counters& sample);

}  // namespace tilecast
