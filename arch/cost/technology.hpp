// How a node and a supply change energy, area and speed. docs/components.md gives the laws and their sources.
#pragma once

#include "arch/arch.hpp"

namespace tilecast {

struct Technology {
  static constexpr double kLeastNodeNm = 7;
  static constexpr double kMostNodeNm = 130;
  /// As shares of the nominal supply.
  static constexpr double kLeastSupply = 0.55;
  static constexpr double kMostSupply = 1.35;

  /// A supply that is left out is the node's nominal one, or as much more as the clock needs.
  Technology(const TechnologyConfig& config, double clock_mhz);

  /// The energy of a capacitance, and the area of a cell, that a source gives at `source_nm`.
  double pj(double femtofarads, double source_nm) const;
  double um2(double area, double source_nm) const;
  /// The same for a source that gives an energy, at 0.9 V.
  double scaled_pj(double energy, double source_nm) const;

  /// The speed of gates, as a share of that at the nominal supply.
  double speed() const;
  /// The fastest clock that logic can keep.
  double top_mhz() const;
  /// How much larger gates must be to work at that rate than at leisure.
  double sizing(double mhz) const;
  /// The least supply, up to the greatest, at which logic keeps that clock.
  double volts_for(double mhz) const;
  double leakage_mw(double area_um2) const;

  double node_nm;
  double nominal_volts;
  double volts;
};

}  // namespace tilecast
