#include "arch/cost/technology.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tilecast {
namespace {

struct NodeRow {
  double nm;
  double area;
  double volts;
};

/// Areas are Stillmaker and Baas's (Integration 58, 2017). The supplies are assumptions.
constexpr std::array<NodeRow, 11> kNodes = {{{7, 0.13, 0.7},
                                             {10, 0.22, 0.75},
                                             {14, 0.38, 0.8},
                                             {16, 0.41, 0.8},
                                             {20, 0.46, 0.85},
                                             {22, 0.55, 0.85},
                                             {28, 0.82, 0.9},
                                             {32, 1, 0.9},
                                             {45, 2.2, 1},
                                             {65, 3.3, 1.1},
                                             {130, 14, 1.2}}};

/// On the power law through the two nearest rows.
double at_node(double nm, double NodeRow::*column) {
  const auto* above =
      std::find_if(kNodes.begin() + 1, kNodes.end() - 1, [&](const NodeRow& row) { return row.nm >= nm; });
  const NodeRow& below = above[-1];
  if (nm == above->nm) return above->*column;
  return below.*column *
         std::pow(above->*column / below.*column, std::log(nm / below.nm) / std::log(above->nm / below.nm));
}

/// Sakurai and Newton's alpha-power law, for a supply as a share of the nominal one.
double gate_speed(double supply) {
  constexpr double kThreshold = 0.4;
  constexpr double kAlpha = 1.3;
  const double held = std::max(supply, kThreshold + 0.01);
  return std::pow((held - kThreshold) / (1 - kThreshold), kAlpha) / held;
}

double nominal_top_mhz(double node_nm) { return 2000 * std::sqrt(32 / node_nm); }

}  // namespace

Technology::Technology(const TechnologyConfig& config, double clock_mhz)
    : node_nm(config.node_nm), nominal_volts(at_node(config.node_nm, &NodeRow::volts)), volts(nominal_volts) {
  if (config.volts) {
    volts = *config.volts;
  } else if (clock_mhz > top_mhz()) {
    volts = volts_for(clock_mhz);
  }
}

double Technology::pj(double femtofarads, double source_nm) const {
  return femtofarads / 1000 * node_nm / source_nm * volts * volts;
}

double Technology::um2(double area, double source_nm) const {
  return area * at_node(node_nm, &NodeRow::area) / at_node(source_nm, &NodeRow::area);
}

double Technology::scaled_pj(double energy, double source_nm) const {
  return pj(energy * 1000 / (0.9 * 0.9), source_nm);
}

double Technology::speed() const { return gate_speed(volts / nominal_volts); }

double Technology::top_mhz() const { return nominal_top_mhz(node_nm) * speed(); }

double Technology::sizing(double mhz) const {
  const double strain = std::min(1.0, mhz / top_mhz());
  return 1 + strain * strain / 2;
}

double Technology::volts_for(double mhz) const {
  auto millivolts = static_cast<int>(std::ceil(1000 * kLeastSupply * nominal_volts));
  while (millivolts + 1 <= 1000 * kMostSupply * nominal_volts &&
         nominal_top_mhz(node_nm) * gate_speed(millivolts / 1000.0 / nominal_volts) < mhz)
    ++millivolts;
  return millivolts / 1000.0;
}

double Technology::leakage_mw(double area_um2) const {
  // The geometric mean of CACTI's fast and low-standby cells, which leak 560 and 0.3 uW in 1,700 um2.
  constexpr double kMwPerMm2 = 7.6;
  return kMwPerMm2 * area_um2 / 1e6 * std::pow(volts / nominal_volts, 2);
}

}  // namespace tilecast
