// By default a weight is 4 cells, an input is 8 steps, and each of 10 x 8 sub-arrays has an ADC of 1.28 GS/s.
#include "arch/cost/crossbar.hpp"

#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

int64_t cycles(ReadShape shape, std::vector<std::string> settings = {}, int64_t copies = 1) {
  settings.emplace_back("tile.mvm_cycles=auto");
  return read_cycles(chip(settings), shape, copies);
}

TEST(Crossbar, TakesTheTimeOfItsConversionsOrOfItsReads) {
  // 8 x 10 x 256 x 4 conversions on 80 ADCs.
  EXPECT_EQ(cycles({1280, 256, 256}), 800);
  EXPECT_EQ(cycles({1280, 256, 256}, {"tile.array.adcs=20", "clock_mhz=500"}), 1600);
  EXPECT_EQ(cycles({1280, 256, 256}, {"tile.array.dac_bits=3"}), 300);
  // A quarter of the columns, and five of the ten sub-arrays in each.
  EXPECT_EQ(cycles({513, 64, 64}), 100);
  EXPECT_EQ(cycles({513, 64, 64}, {}, 2), 200);
  // 8 reads of 10 ns take longer than the 20 ns of conversions; with 32 rows at once there are 4 times as
  // many.
  EXPECT_EQ(cycles({128, 64, 64}), 80);
  EXPECT_EQ(cycles({128, 64, 64}, {"tile.array.active_rows=32"}), 320);
  EXPECT_EQ(read_cycles(chip(), {1, 1, 1}), 32);
}

TEST(Crossbar, CountsOnlyTheCellsAndColumnsInUse) {
  const ArrayConfig pairs = chip({"tile.array={cell_bits: 4, sign_pairs: true, dac_bits: 8}"}).tile.array;
  // 7 bits of magnitude are 2 pairs. 40 weights are 160 cells, which span 2 sub-arrays.
  const ReadEvents dense = read_events(pairs, {200, 40, 40});
  EXPECT_EQ(dense.cell_reads, 200 * 40 * 4);
  EXPECT_EQ(dense.row_drives, 200 * 2);
  EXPECT_EQ(dense.conversions, 2 * 40 * 2);
  // Each depthwise column has 9 rows, so one conversion for each pair.
  EXPECT_EQ(read_events(pairs, {360, 40, 1}).conversions, 40 * 2);
}

TEST(Crossbar, NarrowerCodesTakeFewerCellsAndSteps) {
  // 3-bit weights are 2 cells, not 4; 5-bit inputs are 5 steps, not 8.
  EXPECT_EQ(cycles({1280, 256, 256, 3, 8}), 400);
  EXPECT_EQ(cycles({1280, 256, 256, 8, 5}), 500);
  EXPECT_EQ(read_cycles(chip(), {1, 1, 1, 3, 5}), 20);
  EXPECT_EQ(weights_across(TileConfig(), 3), 512);
  EXPECT_EQ(weights_across(TileConfig(), 6), 341);
  EXPECT_EQ(columns_taken(ArrayConfig(), 341, 6), 256);
}

}  // namespace
}  // namespace tilecast::test
