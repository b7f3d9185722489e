#include "program/model/costs.hpp"

#include "arch/keys.hpp"
#include "arch/load.hpp"
#include "report/analysis.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// One pixel through a 16 x 8 matrix.
Costs costs_on(const Arch& base, const std::vector<std::string>& settings = {}) {
  Arch arch = base;
  for (const std::string& setting : settings) apply_setting(arch, setting);
  Net net;
  const Program program = net.map({net.dense(net.round(net.input({1, 16})), 8)}, arch);
  const Measurements measured = run_program(program, 1, std::nullopt);
  return Analysis(program, &measured).costs;
}

/// Each event takes 1 uJ, each part 1 mm2, and each idle tile or port 1 uJ a cycle.
Arch unit_costs() {
  Arch arch = chip({"mesh=2x1", "tile.mvm_cycles=10", "tile.buffer_kib=3", "cost_model=flat"});
  for (Cost& cost : arch.costs.items) cost.value = cost.value > 0 ? 1e6 : 0;
  arch.costs.at(Priced::kHostIdleMw).value = 1e6;
  return arch;
}

std::vector<double> amounts(const Breakdown& breakdown) {
  std::vector<double> all;
  for (const Breakdown::Part& part : breakdown.parts) all.push_back(std::round(part.amount * 1000) / 1000);
  return all;
}

TEST(Costs, AreEventsTimesTheTable) {
  const Costs costs = costs_on(unit_costs(), {"mapping.places={'0,0,0,0': [1, 0]}"});
  // Buffers: 16 bytes in and read again, 32 of sums and 8 of results in and out. Mesh: 2 flits each way.
  // Idle: two tiles and a port, for 10 cycles.
  EXPECT_THAT(amounts(costs.energy_uj), ElementsAre(8 * 16 * 8 * 4, 8 * 16, 8 * 8 * 4, 8, 2 * (16 + 32 + 8),
                                                    4 * 128, 16 + 8, 0, 30, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_NEAR(costs.layer_uj[LayerId(0)], costs.energy_uj.total() - 30, 1e-6);
  EXPECT_THAT(amounts(costs.area_mm2), ElementsAre(2 * 1280 * 256 * 4, 2 * 1280 * 8, 2 * 80, 2 * 64, 2 * 3,
                                                   2 * 128, 2, 0, 0, 1, 0, 0));
  // 256 operations every 10 ns.
  EXPECT_NEAR(costs.achieved.tops, 0.0256, 1e-12);
}

TEST(Costs, OfTheScaledModelHaveMoreEvents) {
  Arch arch = unit_costs();
  arch.cost_model = CostModel::kScaled;
  const Costs costs = costs_on(arch, {"mapping.places={'0,0,0,0': [1, 0]}",
                                      "tile={compute: digital, sum_bits: 20}", "area.adder_um2=1e6",
                                      "energy={adder_pj: 1e6, add_pj: 1e7, multiply_pj: 1e8, entry_bit_pj: "
                                      "1e6, control_share: 0.5, tile_clock_mw: 2e6, "
                                      "tile_leakage_mw: 3e6, host_leakage_mw: 1e6}"});
  // Each of 8 results takes a pass, three sums and a product. A column's tree has 8 x 8 + 4 x 9 + 2 x 10 + 11
  // adders.
  const double vector = 8 * (1 + 30 + 100);
  const double adders = 8 * 8 * (131 + 20);
  const double buffers = 2 * (16 + 20 + 8);
  EXPECT_THAT(amounts(costs.energy_uj),
              ElementsAre(4096, 128, 0, vector, buffers, 1024, 24, 0, 30, adders,
                          (4096 + 128 + vector + buffers + 1024 + adders) / 2, 40, 70, 0, 0, 0));
  EXPECT_EQ(amounts(costs.area_mm2)[7], 2 * 256 * (1280 * 9 - (8 + 11 + 1) + 20));
}

TEST(Costs, GivePowerAtTheSteadyPaceAndAtItsPeak) {
  // Only the 256 conversions of a read of 4 us cost anything, and each of two tiles idles at 1 W.
  Arch arch = chip({"mesh=2x1", "tile.mvm_cycles=4000", "cost_model=flat"});
  for (Cost& cost : arch.costs.items) cost.value = 0;
  const std::string prices = "energy={adc_pj: 1e6, tile_idle_mw: 1000}";
  const Costs busy = costs_on(arch, {prices});
  EXPECT_NEAR(busy.power_w, 64 + 2, 1e-9);
  EXPECT_NEAR(busy.peak_power_w, 64 + 2, 1e-9);
  EXPECT_NEAR(busy.energy_delay_uj_us, (256 + 8) * 4.015, 1e-9);
  const Costs paced = costs_on(arch, {prices, "mapping.frames_per_second=62500"});
  EXPECT_NEAR(paced.power_w, 16 + 2, 1e-9);
  EXPECT_NEAR(paced.peak_power_w, 64 + 2, 1e-9);
  EXPECT_NEAR(costs_on(arch, {prices, "mapping.power_w=10"}).power_w, 10, 0.001);
  // Programming 8 x 16 weights of 4 cells takes 16 x 1 us. Half of them are in each of two stages.
  const Costs staged = costs_on(arch, {"energy.cell_write_pj=1e6", "mesh=1x1",
                                       "tile={crossbar: {rows: 16, cols: 4}, write_cycles: 1000}",
                                       "mapping={tiling: dense, batch: 4}"});
  EXPECT_NEAR(staged.peak_power_w, 256.0 / 16, 1e-9);
  EXPECT_NEAR(staged.power_w, 256 / (16 + 4 * 4 + 0.015), 0.01);
}

TEST(Costs, OfProgrammingAreSharedByABatch) {
  const Costs costs = costs_on(unit_costs(), {"mesh=1x1", "tile.crossbar={rows: 16, cols: 4}",
                                              "mapping.tiling=dense", "mapping.batch=4"});
  // Each of two stages is sent the input, and 64 weights of 4 cells.
  EXPECT_EQ(amounts(costs.energy_uj)[6], 2 * 16 + 8 + 2 * 64 / 4);
  EXPECT_EQ(amounts(costs.energy_uj)[7], 2 * 64 * 4 / 4);
}

TEST(Costs, OfThePresetsAreNearThePublishedFigures) {
  // ISAAC's 41.3 TOPS and 627.5 GOPS/W are at 16 bits, where a product is four times the work. Its area
  // leaves out the host.
  const Costs isaac = costs_on(load_arch("isaac"), {"area.host_lane_um2=0"});
  EXPECT_NEAR(isaac.peak.tops / 4, 41.3, 0.05);
  EXPECT_NEAR(isaac.area_mm2.total(), 85.4, 0.05);
  EXPECT_NEAR(isaac.peak.tops_per_w.value_or(0) / 4, 0.6275, 0.06);
  const Costs hermes = costs_on(load_arch("hermes"));
  EXPECT_NEAR(hermes.peak.tops, 63.1, 0.05);
  EXPECT_NEAR(hermes.peak.tops_per_w.value_or(0), 9.76, 0.005);
}

TEST(Costs, AreAssumptionsUnlessTheyNameASource) {
  const auto cost = [](const std::string& value) {
    return std::get<Cost>(find_key("energy.adc_pj")->access.get(chip({"energy.adc_pj=" + value})));
  };
  EXPECT_EQ(cost("2"), (Cost{2, "assumption"}));
  EXPECT_EQ(cost("{source: 'our tape-out, a=b', value: 3}"), (Cost{3, "our tape-out, a=b"}));
  for (const std::string bad : {"-1", "nan", "{source: x}", "{value: 1, sauce: x}", "[1, 2]",
                                "{value: 1, value: 2}", "{value: 1, times: 2}", "{auto: 1}"})
    EXPECT_THAT(refusal([&] { cost(bad); }), HasSubstr("energy.adc_pj is")) << bad;
}

}  // namespace
}  // namespace tilecast::test
