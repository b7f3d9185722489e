// The reference files were written by hwcomponents-adc, CACTI 7, BookSim2 and ZigZag-IMC.
#include "arch/cost/components.hpp"

#include <cmath>
#include <map>

#include "arch/cost/crossbar.hpp"
#include "arch/hardware.hpp"
#include "support/text.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

Technology node(double nm, std::optional<double> volts = std::nullopt) {
  return {{.node_nm = nm, .volts = volts}, 1};
}

class ReferenceCosts : public testing::Test {
 protected:
  struct Row {
    std::map<std::string, std::string> cells;

    double operator[](const std::string& name) const { return parse_real(cells.at(name)).value_or(NAN); }
    int64_t whole(const std::string& name) const { return std::llround((*this)[name]); }
  };

  void SetUp() override {
    if (!std::filesystem::exists(shared_path("reference/costs")))
      GTEST_SKIP() << "the shared folder is missing";
  }

  static std::vector<Row> rows_of(const std::string& file) {
    const std::vector<std::string> lines =
        split(trimmed(contents(shared_path("reference/costs/" + file))), '\n');
    const std::vector<std::string> names = split(trimmed(lines[0]), ',');
    std::vector<Row> rows(lines.size() - 1);
    for (size_t row = 0; row < rows.size(); ++row) {
      const std::vector<std::string> cells = split(trimmed(lines[row + 1]), ',');
      for (size_t column = 0; column < names.size(); ++column)
        rows[row].cells[names[column]] = cells.at(column);
    }
    EXPECT_GE(rows.size(), 7U);
    return rows;
  }
};

TEST_F(ReferenceCosts, AdcsFollowAndrulis) {
  for (const Row& row : rows_of("adc_hwcomponents.csv")) {
    const Component ours = adc(node(row["node_nm"]), row.whole("bits"), row["mhz"]);
    EXPECT_NEAR(ours.pj / row["pj_per_conversion"], 1, 0.001);
    // The file has 6,469 um2 where ISAAC has 1,200.
    EXPECT_NEAR(ours.um2 / row["um2"] * 6469 / 1200, 1, 0.001);
  }
}

TEST_F(ReferenceCosts, AdcsAreNoWorseThanTheSurveysMedian) {
  for (const Row& row : rows_of("adc_survey.csv")) {
    const double pj = adc(node(32), row.whole("enob"), 100).pj;
    EXPECT_LE(pj, row["pj_median"]);
    EXPECT_GE(pj, row["pj_min"] / 3);
  }
}

TEST_F(ReferenceCosts, BuffersFollowCacti) {
  for (const Row& row : rows_of("sram_cacti.csv")) {
    const Component ours = sram(node(32), row.whole("kib"));
    EXPECT_NEAR(ours.um2 / row["um2_per_kib"], 1, 0.15);
    if (row.cells.at("cells") != "itrs-lstp") continue;
    EXPECT_NEAR(2 * ours.pj / (row["read_pj_per_byte"] + row["write_pj_per_byte"]), 1, 0.1);
  }
}

TEST_F(ReferenceCosts, RoutersAndWiresFollowBookSim) {
  for (const Row& row : rows_of("router_booksim.csv")) {
    const NocConfig noc{
        .link_bits = row.whole("link_bits"), .vcs = row.whole("vcs"), .vc_depth = row.whole("vc_depth")};
    const Component ours = router(node(32), noc, 5);
    EXPECT_NEAR(ours.pj / row["router_pj_per_bit"], 1, 0.03);
    EXPECT_NEAR(ours.um2 / row["router_um2"], 1, 0.03);
    EXPECT_NEAR(wire(node(32), 1, 1).pj / row["wire_pj_per_bit_mm"], 1, 0.03);
  }
}

/// Its ADC is another, so the analog rows are held to their shape, and the digital ones to their level too.
TEST_F(ReferenceCosts, MacrosFollowZigZag) {
  std::map<std::string, std::vector<double>> ratios;
  for (const Row& row : rows_of("macro_zigzag.csv")) {
    const bool is_analog = row.cells.at("kind") == "analog";
    Arch arch =
        chip({"technology={node_nm: 28, volts: 0.9}", "tile.array={cell: sram, cell_bits: 1, read_ns: 50}"});
    TileConfig& tile = arch.tile;
    tile.rows = tile.array.subarray_rows = tile.array.subarray_cols = row.whole("rows");
    tile.cols = row.whole("weight_cols");
    tile.array.dac_bits = row.whole("bits_per_step");
    tile.array.adcs = row.whole("rows");
    tile.compute = is_analog ? Compute::kAnalog : Compute::kDigital;
    if (is_analog) tile.analog.adc_bits = row.whole("adc_bits");
    const TileHardware hardware(arch, {});
    const ReadEvents events = read_events(tile.array, ReadShape::whole(tile));
    const double pj = hardware.price(Priced::kCellReadPj, events.cell_reads) +
                      hardware.price(Priced::kDacPj, events.row_drives) +
                      hardware.price(Priced::kAdcPj, events.conversions) +
                      hardware.price(Priced::kAdderPj, read_additions(tile, ReadShape::whole(tile)));
    ratios[row.cells.at("kind")].push_back(pj / (row["step_pj"] * 8 / row["bits_per_step"]));
  }
  EXPECT_THAT(ratios["digital"],
              testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(testing::DoubleNear(1, 0.1))));
  EXPECT_THAT(ratios["analog"], testing::AllOf(testing::Not(testing::IsEmpty()),
                                               testing::Each(testing::DoubleNear(1.65, 0.65))));
}

TEST(Components, AreWorkedOutByHand) {
  // 4 bytes are summed by two adders of 8 bits and one of 9.
  EXPECT_EQ(tree_adders(4, 8), 25);
  EXPECT_EQ(tree_adders(1, 8), 0);
  // 4.2 fF at half the node and 0.5 V.
  EXPECT_DOUBLE_EQ(full_adder(node(14, 0.5)).pj, 0.0021 * 0.25);
  // Three ports have 0.6 of the buffers, and a switch of 0.6 the side.
  const NocConfig noc{.link_bits = 100, .vcs = 2, .vc_depth = 5};
  EXPECT_NEAR(router(node(32), noc, 3).um2, 1536 * 0.6 + 6400 * 0.36 + 410 * 0.6, 1e-9);
  // A 4-bit cell has 15 steps where ISAAC's has 3.
  EXPECT_NEAR(analog_cell(node(32), Cell::kReram, 4).pj, 5 * 0.00183, 1e-12);
  EXPECT_NEAR(adc(node(32), 2, 100).pj, 0.9237 / 2, 1e-4);
  EXPECT_NEAR(dac(node(28), 4, 0, 10).pj, (200 + 4 * 2.1) * 0.81 / 1000, 1e-12);
}

TEST(Components, ASupplyThatIsLeftOutRisesWithTheClock) {
  EXPECT_EQ(Technology({}, 2000).volts, 0.9);
  // (1.2 - 0.4) / 0.6 to the power 1.3, over 1.2, is 1.2113.
  EXPECT_NEAR(Technology({}, 2000 * 1.2113).volts, 0.9 * 1.2, 0.002);
  EXPECT_EQ(Technology({}, 50000).volts, 1.215);
  EXPECT_NEAR(node(12).um2(1, 32), 0.22 * std::pow(0.38 / 0.22, std::log(1.2) / std::log(1.4)), 1e-12);
}

}  // namespace
}  // namespace tilecast::test
