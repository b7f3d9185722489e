#include <cmath>

#include "arch/cost/components.hpp"

namespace tilecast {

Component sram(const Technology& technology, int64_t kib) {
  // Fitted to CACTI 7's low-standby cells, for the mean of a read and a write.
  return {.pj = technology.scaled_pj(0.15 * std::sqrt(static_cast<double>(kib)), 32),
          .um2 = technology.um2(1700, 32)};
}

Component host_port(double gb_per_s) {
  // LPDDR4's 8 pJ a bit. The area is an assumption: 1 mm2 at 64 GB/s. Pads do not shrink with the node.
  return {.pj = 64, .um2 = 40000 + 15000 * gb_per_s};
}

}  // namespace tilecast
