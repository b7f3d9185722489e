#include "arch/cost/cost_table.hpp"

namespace tilecast {

// docs/silicon.md works out each figure from the published one.
const std::array<CostEntry, kPricedCount>& cost_entries() {
  constexpr std::string_view kIsaac = "ISAAC (Shafiee et al., ISCA 2016), transcribed";
  constexpr std::string_view kLibrary = "ISAAC, as derived in Accelergy's hwcomponents-library";

  constexpr std::string_view kNoHost = "the flat table leaves out the host's work";
  constexpr std::string_view kNone = "the flat table has no adder trees";
  static constexpr std::array<CostEntry, kPricedCount> kEntries = {{
      {"energy.cell_read_pj", "One cell, read once.", 0.00183, kIsaac},
      {"energy.dac_pj", "One row of one sub-array, driven once.", 0.391, kIsaac},
      {"energy.adc_pj", "One conversion, with its sample-and-hold and shift-add.", 1.583, kIsaac},
      {"energy.lane_pj", "One element, passed through the vector unit.", 0.1, kAssumption},
      {"energy.buffer_byte_pj", "One byte, written to or read from a tile's buffers.", 0.639, kLibrary},
      {"energy.hop_bit_pj", "One bit of a flit, over one link and through its router.", 0.081, kLibrary},
      {"energy.host_byte_pj", "One byte, to or from the host.", 20, kAssumption},
      {"energy.cell_write_pj", "One cell, programmed once.", 10, kAssumption},
      {"energy.tile_idle_mw", "What each living tile draws all the time, in use or not.", 1, kAssumption},
      {"energy.host_idle_mw", "What each host port draws all the time.", 0, kAssumption},
      {"area.cell_um2", "One cell.", 0.001526, kIsaac},
      {"area.dac_um2", "The driver of one row of one sub-array.", 0.166, kIsaac},
      {"area.adc_um2", "One ADC, with its sample-and-holds and shift-add.", 1235, kIsaac},
      {"area.lane_um2", "One lane of the vector unit.", 100, kAssumption},
      {"area.buffer_kib_um2", "One KiB of a tile's buffers.", 1297, kIsaac},
      {"area.router_bit_um2", "A tile's router, or its share of one, for each bit of a link's width.", 1180,
       kIsaac},
      {"area.tile_um2", "The rest of a tile: its bus and registers.", 128540, kIsaac},
      {"area.host_port_um2", "One host port.", 1000000, kAssumption},
      {"energy.adder_pj", "One full adder of a digital crossbar, used once.", 0, kNone},
      {"energy.add_pj", "One sum or comparison in the vector unit.", 0, "", Priced::kLanePj},
      {"energy.multiply_pj", "One product in the vector unit, as in requantizing.", 0, "", Priced::kLanePj},
      {"energy.lookup_pj", "One entry, read from a table of the vector unit.", 0, "", Priced::kLanePj},
      {"energy.entry_bit_pj", "One bit of a flit, through the router by which it enters the mesh.", 0, "",
       Priced::kHopBitPj},
      {"energy.control_share", "What sequencers and gated clocks add to the energy of work on the chip.", 0,
       "", Priced::kTileIdleMw},
      {"energy.tile_clock_mw", "The part of a living tile's clock that never stops.", 0, "",
       Priced::kTileIdleMw},
      {"energy.tile_leakage_mw", "What a living tile leaks.", 0, "", Priced::kTileIdleMw},
      {"energy.host_leakage_mw", "What a host port leaks.", 0, "", Priced::kHostIdleMw},
      {"area.adder_um2", "One full adder of a digital crossbar.", 0, kNone},
      {"area.writer_um2", "The driver that programs one cell at a time.", 0, "", Priced::kCellUm2},
      {"energy.mac_pj", "One product and sum in a matrix engine.", 0.2, kAssumption},
      {"area.mac_um2", "One multiplier of a matrix engine, with its adder and its weight's register.", 300,
       kAssumption},
      {"energy.host_op_pj", "One operation of the host's operators.", 0, kNoHost},
      {"area.host_lane_um2", "The host, for each operation that it does in a cycle.", 0, kNoHost},
      {"energy.die_bit_pj", "One bit, from one die to the next.", 0.5,
       "UCIe 1.0's target for a standard package, second-hand"},
      {"energy.die_port_mw", "What one end of a link between dies draws all the time.", 0, kAssumption},
      {"area.die_port_um2", "One end of a link between dies.", 100000, kAssumption},
  }};
  return kEntries;
}

bool CostTable::is_given(Priced item) const {
  const Cost& cost = at(item);
  return !cost.times && (cost.is_stated || cost.value != cost_entry(item).value);
}

CostTable default_costs() {
  CostTable table;
  for (size_t i = 0; i < kPricedCount; ++i) {
    const CostEntry& entry = cost_entries().at(i);
    table.items.at(i) = {.value = entry.value,
                         .source = entry.part_of ? "counted in " + std::string(cost_entry(*entry.part_of).key)
                                                 : std::string(entry.source)};
  }
  return table;
}

}  // namespace tilecast
