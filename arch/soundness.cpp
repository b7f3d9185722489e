#include "arch/soundness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "arch/cost/components.hpp"
#include "arch/cost/crossbar.hpp"
#include "arch/keys.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// A figure that was copied from a report may differ in its last bits.
bool exceeds(double figure, double limit) { return figure > limit * (1 + 1e-9); }

class Inspector {
 public:
  Inspector(TileView view, const TileHardware& hardware)
      : view_(view),
        arch_(view.chip),
        tile_(view.tile),
        hardware_(hardware),
        design_(hardware.crossbar),
        technology_(hardware.technology) {}

  std::vector<Problem> run() {
    if (arch_.cost_model == CostModel::kFlat) {
      if (tile_.compute == Compute::kDigital)
        contradiction("tile.compute is digital, but the flat table has only ADCs; set cost_model to scaled");
      return problems_;
    }
    check_technology();
    if (tile_.has_crossbar()) check_crossbar();
    check_buffers_and_mesh();
    return problems_;
  }

 private:
  template <class... Values>
  void contradiction(fmt::format_string<Values...> text, Values&&... values) {
    problems_.push_back({"contradiction", fmt::format(text, std::forward<Values>(values)...)});
  }

  /// Unless the user has given the part's `costs`.
  template <class... Values>
  void unbuildable(const std::vector<Priced>& costs, fmt::format_string<Values...> text, Values&&... values) {
    std::vector<std::string> missing;
    for (const Priced item : costs) {
      if (!arch_.costs.is_given(item)) missing.emplace_back(cost_entry(item).key);
    }
    if (missing.empty()) return;
    const std::string remedy = missing.size() > 2 ? "your own figure for every cost" : join(missing, " and ");
    problems_.push_back(
        {"unbuildable", fmt::format(text, std::forward<Values>(values)...) + ", or give " + remedy});
  }

  /// What the node and the supply decide.
  static std::vector<Priced> costs_on_chip() {
    using enum Priced;
    return {kCellReadPj, kDacPj,  kAdcPj,  kLanePj,  kBufferBytePj, kHopBitPj,     kTileIdleMw,
            kCellUm2,    kDacUm2, kAdcUm2, kLaneUm2, kBufferKibUm2, kRouterBitUm2, kTileUm2};
  }

  void check_technology() {
    const double node = technology_.node_nm;
    if (node < Technology::kLeastNodeNm || node > Technology::kMostNodeNm)
      unbuildable(costs_on_chip(), "technology.node_nm is {}; choose one from {} to {}", node,
                  Technology::kLeastNodeNm, Technology::kMostNodeNm);
    const double least = Technology::kLeastSupply * technology_.nominal_volts;
    const double most = Technology::kMostSupply * technology_.nominal_volts;
    if (exceeds(least, technology_.volts) || exceeds(technology_.volts, most))
      return unbuildable(costs_on_chip(), "technology.volts is {}; at {} nm, choose from {:.4g} to {:.4g}",
                         technology_.volts, node, least, most);
    if (!exceeds(arch_.clock_mhz, technology_.top_mhz())) return;
    Technology raised = technology_;
    raised.volts = technology_.volts_for(arch_.clock_mhz);
    if (exceeds(arch_.clock_mhz, raised.top_mhz()))
      return unbuildable(costs_on_chip(),
                         "clock_mhz is {}, but logic at {} nm reaches {} at most; lower it, choose a smaller "
                         "technology.node_nm",
                         arch_.clock_mhz, node, static_cast<int64_t>(raised.top_mhz()));
    contradiction(
        "at {} V, logic of {} nm reaches {} MHz, not {}; lower clock_mhz, or raise technology.volts to {}",
        technology_.volts, node, static_cast<int64_t>(technology_.top_mhz()), arch_.clock_mhz, raised.volts);
  }

  int64_t cycles_for(double step_ns) const {
    return rounded_up(static_cast<double>(design_.steps) * step_ns * arch_.clock_mhz / 1000);
  }

  void check_crossbar() {
    check_read_time();
    check_cells();
    if (is_digital(view_)) return check_adder_trees();
    check_adcs();
    check_errors();
  }

  void check_read_time() {
    const std::optional<int64_t> fixed = fixed_read_cycles(view_);
    const bool is_stated = stated_keys(tile_).read_ns;
    if (fixed && cycles_for(design_.read_ns) > *fixed)
      contradiction(
          "{} reads of {} ns take {} cycles, but tile.mvm_cycles is {}; set that or tile.array.read_ns to "
          "auto",
          design_.steps, design_.read_ns, cycles_for(design_.read_ns), *fixed);
    const double least = is_digital(view_) ? 1000 / technology_.top_mhz() : least_analog_read_ns(technology_);
    // Adder trees that only keep a clock which is too fast have no fault of their own.
    if (!exceeds(least, design_.read_ns) ||
        (is_digital(view_) && !exceeds(1000 / arch_.clock_mhz, design_.read_ns)))
      return;
    const std::string remedy = fixed && !is_stated
                                   ? fmt::format("raise tile.mvm_cycles to {}", cycles_for(least))
                                   : "raise tile.array.read_ns";
    unbuildable({Priced::kCellReadPj, Priced::kDacUm2},
                "a sub-array would be read in {:.3g} ns, but needs {:.3g}; {}", design_.read_ns, least,
                remedy);
  }

  void check_cells() {
    const CellKind& kind = cell_kind(design_.cell);
    const std::vector<Priced> costs = {Priced::kCellReadPj, Priced::kCellUm2};
    if (tile_.array.cell_bits > kind.most_bits)
      unbuildable(
          costs,
          "a {} cell holds at most {} bits, not {}; lower tile.array.cell_bits, set tile.array.cell to sram",
          kind.name, kind.most_bits, tile_.array.cell_bits);
    // The largest arrays of published chips have 2,304 rows of SRAM, and about 1,024 resistive cells a side.
    const int64_t most = design_.cell == Cell::kSram ? 4096 : 2048;
    const int64_t rows = std::min(tile_.rows, tile_.array.subarray_rows);
    const int64_t columns = std::min(tile_.cols * cells_per_weight(tile_.array), tile_.array.subarray_cols);
    if (!is_digital(view_) && std::max(rows, columns) > most)
      unbuildable(costs,
                  "a sub-array of {} cells has at most {} a side, not {}; lower tile.array.subarray.{}",
                  kind.name, most, std::max(rows, columns), rows > columns ? "rows" : "cols");
    const int64_t least = least_write_cycles(view_, design_.cell);
    if (design_.write_cycles < least && !arch_.costs.is_given(Priced::kCellWritePj))
      contradiction(
          "tile.write_cycles is {}, but rows of {} cells take at least {} each; raise it, set it to auto, or "
          "give energy.cell_write_pj for a cell of your own",
          design_.write_cycles, kind.name, least);
  }

  void check_adder_trees() {
    if (design_.cell != Cell::kSram)
      unbuildable({Priced::kCellReadPj, Priced::kCellUm2},
                  "adder trees are modelled only on sram, not on {}; set tile.array.cell to sram",
                  cell_kind(design_.cell).name);
    if (tile_.analog.is_on() || tile_.analog.adc_bits)
      contradiction(
          "tile.compute is digital, which is exact and has no ADCs; leave out tile.analog, or set "
          "tile.compute to analog");
  }

  void check_adcs() {
    const std::vector<Priced> costs = {Priced::kAdcPj, Priced::kAdcUm2};
    if (design_.adc_bits > kMostAdcBits)
      unbuildable(costs, "the ADCs would have {} bits, but are modelled up to {}; {}", design_.adc_bits,
                  kMostAdcBits,
                  tile_.analog.adc_bits ? "lower tile.analog.adc_bits"
                                        : "lower tile.array.cell_bits, dac_bits or active_rows, accept the "
                                          "error of fewer tile.analog.adc_bits");
    const std::optional<int64_t> fixed = fixed_read_cycles(view_);
    const double supplied = static_cast<double>(design_.adcs) * design_.adc_mhz;
    const int64_t cycles =
        rounded_up(static_cast<double>(fixed.value_or(0)) * design_.conversion_mhz / supplied);
    if (fixed && exceeds(design_.conversion_mhz, supplied))
      contradiction(
          "{} ADCs{} of {} MS/s take {} cycles for a read, but tile.mvm_cycles is {}; set that or "
          "tile.array.{} to auto",
          design_.adcs, tile_.array.adcs ? "" : ", one for each column,", design_.adc_mhz, cycles, *fixed,
          tile_.array.adcs ? "adcs" : "adc_mhz");
    if (!exceeds(design_.adc_mhz, kMostAdcMhz)) return;
    const std::string remedy =
        stated_keys(tile_).adc_mhz
            ? "lower tile.array.adc_mhz"
            : fmt::format("{}raise tile.mvm_cycles to {}",
                          tile_.array.adcs ? "set tile.array.adcs to auto, " : "",
                          rounded_up(static_cast<double>(cycles) * design_.adc_mhz / kMostAdcMhz));
    unbuildable(
        costs,
        "each of {} ADCs would convert {:.0f} million times a second, but they are modelled up to {}; {}",
        design_.adcs, design_.adc_mhz, kMostAdcMhz, remedy);
  }

  void check_errors() {
    const AnalogConfig& analog = tile_.analog;
    if (design_.is_lossy && !analog.is_on())
      contradiction(
          "tile.analog.enabled is false, so reads are exact, but the ADCs that are paid for would round or "
          "clip them; "
          "set that to auto, or leave out tile.analog.adc_bits and adc_range");
    if (analog.drift_seconds > 0 && design_.cell != Cell::kPcm)
      contradiction(
          "tile.analog.drift_seconds is set, but only pcm cells drift; leave it out, or set tile.array.cell "
          "to pcm");
    if (analog.wire_ohms > 0 && design_.cell == Cell::kSram)
      contradiction(
          "tile.analog.wire_ohms is set, but sram cells share charge and draw no steady current; leave it "
          "out, or set tile.array.cell to reram or pcm");
  }

  void check_buffers_and_mesh() {
    const NocConfig& noc = arch_.noc;
    if (hardware_.size.buffer_kib > kMostSramKib)
      unbuildable(
          {Priced::kBufferBytePj, Priced::kBufferKibUm2},
          "a tile would have {} KiB of buffers, but they are modelled up to {}; lower tile.buffer_kib",
          hardware_.size.buffer_kib, kMostSramKib);
    const std::vector<Priced> costs = {Priced::kHopBitPj, Priced::kRouterBitUm2};
    if (noc.link_bits > kMostLinkBits)
      unbuildable(costs, "noc.link_bits is {}, but routers are modelled up to {}; lower it", noc.link_bits,
                  kMostLinkBits);
    if (noc.vcs * noc.vc_depth > kMostPortFlits)
      unbuildable(
          costs,
          "a router's port would hold {} flits, but is modelled up to {}; lower noc.vcs or noc.vc_depth",
          noc.vcs * noc.vc_depth, kMostPortFlits);
    const double ns = fastest_wire_ns(hardware_.link_mm);
    if (hardware_.size.mesh.grid().routers() > 1 && ns > hardware_.link_ns)
      unbuildable(costs,
                  "a link of {:.3g} mm takes {:.3g} ns, but has {:.3g}; raise noc.link_cycles to {}, make "
                  "tiles smaller",
                  hardware_.link_mm, ns, hardware_.link_ns, rounded_up(ns * arch_.clock_mhz / 1000) - 1);
    // An assumption: half of what UCIe aims to stay under.
    constexpr double kLeastDieNs = 1;
    if (const int64_t least = rounded_up(kLeastDieNs * arch_.clock_mhz / 1000);
        hardware_.has_dies && arch_.chiplets.link_cycles < least)
      unbuildable({Priced::kDieBitPj, Priced::kDiePortUm2},
                  "a link between dies takes at least {} ns; raise chiplets.link_cycles to {}", kLeastDieNs,
                  least);
  }

  TileView view_;
  const Arch& arch_;
  const TileConfig& tile_;
  const TileHardware& hardware_;
  const CrossbarDesign& design_;
  const Technology& technology_;
  std::vector<Problem> problems_;
};

}  // namespace

std::vector<Problem> chip_problems(const Arch& arch, const Hardware& hardware) {
  std::vector<Problem> problems;
  for (int32_t type = 0; type < arch.type_count(); ++type) {
    if (hardware.choices[type].tiles == 0) continue;
    for (Problem problem : Inspector({arch, type}, hardware.types[type]).run()) {
      problem.message = with_keys_of(arch, type, problem.message);
      if (std::ranges::count(problems, problem.message, &Problem::message) == 0) problems.push_back(problem);
    }
  }
  for (const Memory& memory : hardware.memories) {
    if (memory.latency_ns < least_latency_ns(memory.kind))
      problems.push_back(
          {"unbuildable",
           fmt::format("{} is {}, but its kind takes at least {} ns; raise it, or leave it out",
                       memory.key("latency_ns"), memory.latency_ns, least_latency_ns(memory.kind))});
  }
  return problems;
}

}  // namespace tilecast
