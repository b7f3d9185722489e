#include <algorithm>
#include <cmath>

#include "arch/cost/components.hpp"

namespace tilecast {
namespace {

/// Andrulis et al. (arXiv 2404.06553), who fit the best converters of Murmann's survey.
Component surveyed_adc(double node_nm, double bits, double mhz) {
  const double hertz = mhz * 1e6;
  const double merit_db = std::min(213.7807 - 2.8719 * std::log(hertz), 128.3068 + 3.22051 * bits);
  const double signal_db = 6.0206 * bits + 1.7609;
  const double pj = 2.36416e10 * std::pow(10, (signal_db - merit_db) / 10) * std::pow(node_nm, 1.880037) *
                    std::pow(bits, -2.829126);
  return {.pj = pj,
          .um2 = 3.84276 * std::pow(node_nm, 0.993279) * std::pow(hertz, 0.180715) * std::pow(pj, 0.299124)};
}

}  // namespace

Component adc(const Technology& technology, int64_t bits, double mhz) {
  // The fit turns upward below this. A narrower converter is taken to spend the same on each bit.
  constexpr int64_t kLeastFitted = 4;
  const auto fitted = static_cast<double>(std::max(bits, kLeastFitted));
  // The survey's converters stand alone, and are five times the size of ISAAC's, which sit by their columns.
  const double area_level = 1200 / surveyed_adc(32, 8, 1280).um2;
  const Component converter{
      .pj = surveyed_adc(technology.node_nm, fitted, mhz).pj *
            std::pow(technology.volts / technology.nominal_volts, 2),
      .um2 = surveyed_adc(technology.node_nm, fitted, mhz / technology.speed()).um2 * area_level};
  return converter * (static_cast<double>(bits) / fitted);
}

Component dac(const Technology& technology, int64_t bits, int64_t cells, double read_ns) {
  const auto width = static_cast<double>(bits);
  // ISAAC's driver settles 128 cells in 100 ns. A larger or faster load needs one that is as much stronger.
  const double strength = static_cast<double>(cells) / 128 * 100 / read_ns / technology.speed();
  const Component driver = gate(technology) * (technology.um2(0.166, 32) / gate(technology).um2 * strength);
  // ZigZag-IMC's energy, and a gate's area for each level.
  const Component levels{.pj = technology.pj(50 * width, 28), .um2 = gate(technology).um2 * std::exp2(width)};
  return flip_flop(technology) * width + driver + (bits > 1 ? levels : Component());
}

}  // namespace tilecast
