// Gates are ZigZag-IMC's at 28 nm (Sun et al., ICCAD 2023). A lane's energies are Horowitz's at 45 nm (ISSCC
// 2014), and its areas Aladdin's at 40 nm.
#include <bit>
#include <cmath>

#include "arch/cost/components.hpp"

namespace tilecast {

Component gate(const Technology& technology) {
  return {.pj = technology.pj(0.35, 28), .um2 = technology.um2(0.614, 28)};
}

Component full_adder(const Technology& technology) {
  return {.pj = technology.pj(4.2, 28), .um2 = technology.um2(4.79, 28)};
}

Component flip_flop(const Technology& technology) {
  return {.pj = technology.pj(2.1, 28), .um2 = technology.um2(3.68, 28)};
}

Component lane_adder(const Technology& technology) {
  return {.pj = technology.scaled_pj(0.1, 45), .um2 = technology.um2(278, 40)};
}

Component lane_multiplier(const Technology& technology, Requant requant) {
  const Component whole{.pj = technology.scaled_pj(3.1, 45), .um2 = technology.um2(6350, 40)};
  return requant == Requant::kFloat ? whole * (3.7 / 3.1) : whole;
}

Component multiply_adder(const Technology& technology) {
  // A multiplier's area goes with the square of its width, and the sum has about 16 bits.
  const Component multiplier{.pj = technology.scaled_pj(0.2, 45), .um2 = technology.um2(6350.0 / 16, 40)};
  return multiplier + lane_adder(technology) * 0.5 + flip_flop(technology) * 8;
}

int64_t tree_adders(int64_t rows, int64_t bits) {
  const auto levels = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(rows - 1)));
  return rows * (bits + 1) - (bits + levels + 1);
}

double clock_mw(const Technology& technology, double mhz, double logic_um2, double tile_um2) {
  // Assumptions: the share of logic that is flip-flops which no gate stops, and the tree's wire over a mm2.
  constexpr double kUngatedShare = 0.1;
  constexpr double kTreeMm = 10;
  const Component bit = flip_flop(technology);
  const double cycle_pj =
      kUngatedShare * logic_um2 / bit.um2 * bit.pj + wire(technology, kTreeMm * tile_um2 / 1e6, HUGE_VAL).pj;
  return cycle_pj * mhz / 1000;
}

}  // namespace tilecast
