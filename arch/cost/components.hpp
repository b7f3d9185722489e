// Each component's energy and area, from what decides them. docs/components.md gives the formulas.
#pragma once

#include "arch/cost/technology.hpp"

namespace tilecast {

struct Component {
  /// For one event.
  double pj = 0;
  double um2 = 0;

  Component operator+(const Component& other) const { return {.pj = pj + other.pj, .um2 = um2 + other.um2}; }
  Component operator*(double count) const { return {.pj = pj * count, .um2 = um2 * count}; }
};

// logic.cpp. All of these are at leisure: see Technology::sizing.
Component gate(const Technology& technology);
Component full_adder(const Technology& technology);
Component flip_flop(const Technology& technology);
/// Both have 32 bits.
Component lane_adder(const Technology& technology);
Component lane_multiplier(const Technology& technology, Requant requant);
/// Of a matrix engine: it multiplies 8 bits by 8, adds into a tree, and holds one weight.
Component multiply_adder(const Technology& technology);
/// The full adders that sum `rows` numbers of `bits`.
int64_t tree_adders(int64_t rows, int64_t bits);
/// What never stops of the clock of a tile, of whose area `logic_um2` is clocked.
double clock_mw(const Technology& technology, double mhz, double logic_um2, double tile_um2);

// converters.cpp
inline constexpr int64_t kMostAdcBits = 12;
inline constexpr double kMostAdcMhz = 2500;
/// One conversion.
Component adc(const Technology& technology, int64_t bits, double mhz);
/// One drive of a row of `cells`, which must settle in `read_ns`.
Component dac(const Technology& technology, int64_t bits, int64_t cells, double read_ns);

// cells.cpp
struct CellKind {
  std::string_view name;
  int64_t most_bits;
  /// To program one cell. Zero is one cycle of the clock.
  double write_ns;
  /// The writes that it survives.
  double endurance;
  std::string_view read_source;
  std::string_view area_source;
  std::string_view write_source;
};
const CellKind& cell_kind(Cell cell);
/// One read, in a crossbar with ADCs; and in one with adder trees, which applies `input_bits` at once.
Component analog_cell(const Technology& technology, Cell cell, int64_t bits);
Component digital_cell(const Technology& technology, int64_t bits, int64_t input_bits);
/// One cell programmed, and the driver that does it.
Component cell_writer(const Technology& technology, Cell cell, int64_t bits);
double least_analog_read_ns(const Technology& technology);

// memory.cpp
inline constexpr int64_t kMostSramKib = 1 << 15;
/// One byte read or written in a memory of that size, and the area of one KiB.
Component sram(const Technology& technology, int64_t kib);
/// One byte to or from the host's DRAM.
Component host_port(double gb_per_s);

// interconnect.cpp
inline constexpr int64_t kMostLinkBits = 2048;
inline constexpr int64_t kMostPortFlits = 1024;
/// One bit through its buffers and its switch.
Component router(const Technology& technology, const NocConfig& noc, int64_t ports);
/// The same with its allocators, the tile's packet buffers, and the haste of `router_cycles`.
Component whole_router(const Technology& technology, const NocConfig& noc, int64_t ports);
double fastest_wire_ns(double mm);
/// One toggle of a wire that may take `ns`, and its repeaters.
Component wire(const Technology& technology, double mm, double ns);

/// One end of a link between dies, with a queue each way that holds `flits`.
Component die_port(const Technology& technology, const NocConfig& noc, double gb_per_s, int64_t flits);

}  // namespace tilecast
