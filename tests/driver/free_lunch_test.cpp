// On random sound chips, no key buys speed or precision without a cost in area, energy or problems.
#include <set>

#include "arch/keys.hpp"
#include "arch/load.hpp"
#include "arch/soundness.hpp"
#include "report/analysis.hpp"
#include "support/text.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

struct Dial {
  std::string key;
  std::vector<std::string> values;
  /// Whether its later values are the more exact. Speed is measured.
  bool gains_precision = false;
};

/// Later values give the chip more. That less can be faster, by a luckier mapping, is no matter of costs.
const std::vector<Dial>& dials() {
  static const std::vector<Dial> all = {
      {"clock_mhz", {"300", "1000", "1500", "2400"}},
      {"technology.volts", {"0.7", "0.9", "1.1"}},
      {"mesh.width", {"2", "3", "6"}},
      {"mesh.height", {"1", "2", "5"}},
      {"tile.crossbar.rows", {"16", "40", "128"}},
      {"tile.crossbar.cols", {"4", "8", "16"}},
      {"tile.compute", {"analog", "digital"}},
      {"tile.mvm_cycles", {"auto", "200", "64", "32", "8"}},
      {"tile.matrix_macs", {"0", "8", "64", "512"}},
      {"tile.weight_banks", {"1", "2", "4"}},
      {"tile.vector_lanes", {"1", "2", "16"}},
      {"tile.buffer_kib", {"4", "16", "64"}},
      {"tile.requant", {"fixed", "float"}, true},
      {"tile.sum_bits", {"16", "24", "32"}, true},
      {"tile.write_cycles", {"100000", "30000", "50", "1"}},
      {"tile.array.cell", {"reram", "pcm", "sram"}},
      {"tile.array.cell_bits", {"1", "2", "4"}},
      {"tile.array.sign_pairs", {"false", "true"}},
      {"tile.array.dac_bits", {"1", "2", "4"}},
      {"tile.array.subarray.rows", {"8", "16", "64"}},
      {"tile.array.subarray.cols", {"4", "16", "64"}},
      {"tile.array.active_rows", {"4", "8", "16"}},
      {"tile.array.adcs", {"1", "4", "16"}},
      {"tile.array.adc_mhz", {"50", "400", "2000"}},
      {"tile.array.read_ns", {"40", "10", "2"}},
      {"tile.analog.adc_bits", {"2", "4", "5", "8", "11"}, true},
      {"tile.analog.adc_range", {"0.1", "0.4", "1"}},
      {"noc.link_bits", {"8", "32", "128"}},
      {"noc.vcs", {"1", "2", "8"}},
      {"noc.vc_depth", {"2", "4", "16"}},
      {"noc.packet_flits", {"2", "4", "16"}},
      {"noc.router_cycles", {"8", "3", "1"}},
      {"noc.link_cycles", {"6", "1", "0"}},
      {"noc.merge_network", {"shared", "separate"}},
      {"host.bytes_per_cycle", {"0.25", "2", "16"}},
      {"host.ports", {"[west 0]", "[west 0, north 0]"}},
      {"host.ops_per_cycle", {"0.5", "4", "64"}},
      {"memories.m.gb_per_s", {"0.1", "1", "30"}},
      {"memories.m.mib", {"0.1", "1", "30"}},
      {"noc.tiles_per_router", {"4", "2", "1"}},
      {"chiplets.link_bits", {"4", "16", "128"}},
      {"chiplets.links", {"1", "2"}},
      {"chiplets.vc_depth", {"16", "64"}},
      {"memories.m.ports", {"[south 0]", "[south 0, east 0]"}},
  };
  return all;
}

TEST(Dials, EveryKeyIsTriedOrIsNoPartOfTheDesign) {
  // These tell of the process, the package, the data and the world outside, or of the mapping.
  std::set<std::string> known = {"name",
                                 "cost_model",
                                 "technology.node_nm",
                                 "noc.toggle_share",
                                 "host.latency_cycles",
                                 "tile.array.endurance",
                                 "noc.dead_links",
                                 "chiplets.width",
                                 "chiplets.height",
                                 "chiplets.link_cycles"};
  for (const char* name : {"enabled", "program_noise", "read_noise", "stuck_off", "stuck_on", "seed",
                           "drift_seconds", "wire_ohms", "cell_ohms"})
    known.insert(std::string("tile.analog.") + name);
  for (const Dial& dial : dials()) known.insert(dial.key);
  for (const Key& key : arch_keys()) {
    const std::string section = split(key.name, '.').front();
    EXPECT_TRUE(known.contains(key.name) || section == "mapping" || section == "faults" ||
                section == "energy" || section == "area")
        << key.name;
  }
}

struct Outcome {
  double latency_us;
  double interval_us;
  double energy_uj;
  double area_mm2;
  /// The levels of current in one conversion. More of them are paid for in the margin against noise.
  int64_t levels;
  bool is_sound;
};

Outcome outcome_on(const Arch& arch) {
  Net net;
  const ValueId first = net.conv(net.round(net.input({1, 4, 4, 4})), 8, 3);
  // The host runs the Softmax.
  const Program program = net.map({net.op("Softmax", {net.conv(first, 6)})}, arch);
  const Measurements measured = run_program(program, 1, std::nullopt);
  const Analysis analysis(program, &measured);
  const ArrayConfig& array = arch.tile.array;
  const int64_t rows =
      std::min({arch.tile.rows, array.subarray_rows, array.active_rows.value_or(arch.tile.rows)});
  return {.latency_us = static_cast<double>(measured.latency_cycles) / arch.clock_mhz,
          .interval_us = static_cast<double>(measured.steady.interval_cycles) / arch.clock_mhz,
          .energy_uj = analysis.costs.energy_uj.total(),
          .area_mm2 = analysis.costs.area_mm2.total(),
          .levels = is_digital(arch) ? 0 : rows * ((1 << array.dac_bits) - 1) * ((1 << array.cell_bits) - 1),
          .is_sound = chip_problems(arch, analysis.hardware).empty()};
}

std::vector<std::string> sound_settings(Random& random) {
  while (true) {
    std::vector<std::string> settings = {"mesh=3x2", "tile={crossbar: {rows: 40, cols: 8}, buffer_kib: 16}",
                                         "mapping.batch=2"};
    if (random.below(2) == 0) settings.emplace_back("chiplets.width=2");
    settings.push_back(fmt::format("memories.m={{holds: [weights, spills], ports: [south 0], kind: {}}}",
                                   kMemoryKindNames.at(random.below(kMemoryKindNames.size()))));
    for (const Dial& dial : dials()) {
      if (random.below(3) == 0)
        settings.push_back(dial.key + "=" + dial.values[random.below(std::ssize(dial.values))]);
    }
    const Arch arch = chip(settings);
    if (chip_problems(arch, Hardware(arch, {3, 2}, {{.buffer_kib = 16}})).empty()) return settings;
  }
}

class FreeLunch : public testing::TestWithParam<int> {};

TEST_P(FreeLunch, IsNotToBeHad) {
  int64_t gains = 0;
  for (int i = 0; i < seeds_per_part() / 10; ++i) {
    Random random(GetParam() + 4 * i);
    const std::vector<std::string> settings = sound_settings(random);
    for (const Dial& dial : dials()) {
      // Adder trees are another circuit, which may well beat ADCs that were badly chosen.
      if (dial.key == "tile.compute") continue;
      // Beside a given read time, the rest of a longer mvm_cycles is only waiting.
      if (dial.key == "tile.mvm_cycles" && stated_keys(chip(settings).tile).read_ns) continue;
      const int64_t index = random.below(std::ssize(dial.values) - 1);
      std::vector<Outcome> pair;
      for (const std::string& value : {dial.values[index], dial.values[index + 1]}) {
        Arch arch = chip(settings);
        apply_setting(arch, dial.key + "=" + value);
        pair.push_back(outcome_on(arch));
      }
      const Outcome& from = pair[0];
      const Outcome& to = pair[1];
      // A chip that is slower in the other figure has paid in that. Packets that merely fall otherwise move a
      // time by less than this.
      const bool is_faster = (to.latency_us < 0.97 * from.latency_us && to.interval_us <= from.interval_us) ||
                             (to.interval_us < 0.97 * from.interval_us && to.latency_us <= from.latency_us);
      if (!from.is_sound || !(is_faster || dial.gains_precision)) continue;
      ++gains;
      EXPECT_TRUE(!to.is_sound || to.area_mm2 > from.area_mm2 || to.energy_uj > from.energy_uj ||
                  to.levels > from.levels)
          << dial.key << " to " << dial.values[index + 1] << " on " << join(settings, " ");
    }
  }
  EXPECT_GT(gains, 0);
}

INSTANTIATE_TEST_SUITE_P(Part, FreeLunch, testing::Range(0, 4));

}  // namespace
}  // namespace tilecast::test
