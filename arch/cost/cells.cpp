#include <array>
#include <cmath>

#include "arch/cost/components.hpp"

namespace tilecast {
namespace {

/// Its steps of conductance, beside those of ISAAC's 2-bit cell.
double levels_beside_isaac(int64_t bits) { return (std::exp2(static_cast<double>(bits)) - 1) / 3; }

double sram_bit_um2(const Technology& technology) { return sram(technology, 1).um2 / 8192; }

}  // namespace

const CellKind& cell_kind(Cell cell) {
  constexpr std::string_view kIsaacRead =
      "ISAAC's read of a cell (Shafiee et al., ISCA 2016, transcribed), by levels";
  static constexpr std::array<CellKind, 3> kKinds = {{
      {.name = "reram",
       .most_bits = 4,
       .write_ns = 56000,
       .endurance = 3e7,
       .read_source = kIsaacRead,
       .area_source = "assumption: 30 squares of the node, with its transistor",
       .write_source = "NeuRRAM's 8.52 pulses of 5 to 650 pJ (Wan et al., Nature 2022, second-hand)"},
      {.name = "pcm",
       .most_bits = 4,
       .write_ns = 7800,
       .endurance = 1e10,
       .read_source = "assumption: as a reram cell",
       .area_source = "assumption: 50 squares of the node, with its transistor",
       .write_source = "HERMES's reset, and one pulse like it (Le Gallo et al. 2023, second-hand)"},
      {.name = "sram",
       .most_bits = 8,
       .write_ns = 0,
       .endurance = 1e16,
       .read_source = "ZigZag-IMC's product and bit line (Sun et al., ICCAD 2023), by bits",
       .area_source = "CACTI 7's bit and ZigZag-IMC's gate, by bits",
       .write_source = "76 to 342 fJ a byte at 16 nm (Jiang et al., ESSCIRC 2023, second-hand)"},
  }};
  return kKinds.at(static_cast<size_t>(cell));
}

Component analog_cell(const Technology& technology, Cell cell, int64_t bits) {
  if (cell == Cell::kSram) {
    const Component bit_line{.pj = technology.pj(0.35, 28), .um2 = 0};
    return digital_cell(technology, bits, 1) + bit_line * static_cast<double>(bits);
  }
  // The charge that tells levels apart is the same however long the read takes.
  return {.pj = technology.scaled_pj(0.00183, 32) * levels_beside_isaac(bits),
          .um2 = technology.um2((cell == Cell::kReram ? 30 : 50) * 0.032 * 0.032, 32)};
}

Component digital_cell(const Technology& technology, int64_t bits, int64_t input_bits) {
  const Component storage{.pj = 0, .um2 = sram_bit_um2(technology)};
  return (storage + gate(technology) * static_cast<double>(input_bits)) * static_cast<double>(bits);
}

Component cell_writer(const Technology& technology, Cell cell, int64_t bits) {
  // Where a source gives a range, this is its geometric mean. A resistive cell's pulses are its material's,
  // whatever the node.
  const Component latch = flip_flop(technology) * static_cast<double>(bits);
  if (cell == Cell::kSram)
    return {.pj = technology.scaled_pj(std::sqrt(0.076 * 0.342) / 8, 16) * static_cast<double>(bits),
            .um2 = latch.um2};
  constexpr double kPulserUm2 = 20;
  return {.pj = cell == Cell::kReram ? 8.52 * std::sqrt(5.0 * 650) : 2 * 219, .um2 = latch.um2 + kPulserUm2};
}

double least_analog_read_ns(const Technology& technology) {
  // An assumption: twice the shortest cycle of logic, to drive the rows and to sample the columns.
  return 2 * 1000 / technology.top_mhz();
}

}  // namespace tilecast
