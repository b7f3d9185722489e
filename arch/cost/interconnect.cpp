#include <algorithm>
#include <cmath>

#include "arch/cost/components.hpp"

namespace tilecast {
namespace {

constexpr double kQueueBitUm2 = 1.536 / 5;

}  // namespace

Component router(const Technology& technology, const NocConfig& noc, int64_t ports) {
  // Fitted to BookSim2's power module at five ports. A switch's side grows with the ports.
  const auto width = static_cast<double>(noc.link_bits);
  const auto flits = static_cast<double>(noc.vcs * noc.vc_depth);
  const double side = static_cast<double>(ports) / 5;
  return {.pj = technology.scaled_pj(0.039 + 0.00118 * width * side + 0.00115 * flits, 32),
          .um2 = technology.um2(kQueueBitUm2 * width * flits * static_cast<double>(ports) +
                                    0.64 * std::pow(width * side, 2) + 4.1 * width * side,
                                32)};
}

Component whole_router(const Technology& technology, const NocConfig& noc, int64_t ports) {
  // These three are assumptions. Any channel may ask for any other; the tile holds a packet each way; and a
  // router of fewer than three cycles looks ahead and guesses.
  const double allocators = gate(technology).um2 * std::pow(static_cast<double>(ports * noc.vcs), 2);
  const double packets =
      flip_flop(technology).um2 * static_cast<double>(2 * noc.packet_flits * noc.link_bits);
  const double haste = 0.75 * (1 + 1 / static_cast<double>(noc.router_cycles));
  return router(technology, noc, ports) * haste + Component{.pj = 0, .um2 = allocators + packets};
}

Component die_port(const Technology& technology, const NocConfig& noc, double gb_per_s, int64_t flits) {
  return {.pj = 0.5,
          .um2 = host_port(gb_per_s).um2 +
                 technology.um2(kQueueBitUm2 * static_cast<double>(2 * flits * noc.link_bits), 32)};
}

double fastest_wire_ns(double mm) { return 0.41 * mm; }

Component wire(const Technology& technology, double mm, double ns) {
  // CACTI 7's wires, from the one with few repeaters to the fastest. A mm has the same load on every node.
  const double haste = std::min(1.0, fastest_wire_ns(mm) / ns);
  return {.pj = std::lerp(0.35, 0.59, haste) * mm * std::pow(technology.volts / 0.9, 2),
          .um2 = gate(technology).um2 * std::lerp(2.0, 8.0, haste) * mm};
}

}  // namespace tilecast
