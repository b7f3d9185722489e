// Dense tiling, replicas and pins.
#include <set>

#include "mapper/tile_mapper/strips.hpp"
#include "report/figures.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

Cycle interval_of(const Program& program) {
  return run_program(program, 1, std::nullopt).steady.interval_cycles;
}

void expect_right(Net& net, ValueId y, const Program& program) {
  const std::vector<Tensors> frames = {net.random_inputs(), net.random_inputs()};
  EXPECT_EQ(run(program, frames)[1], infer(net.convert({y}), frames[1]));
}

TEST(Dense, FillsATileFromSeveralBlocksAndSendsItOnlyItsChannels) {
  Net net;
  const ValueId y = net.conv(net.round(net.input({1, 10, 4, 4})), 4, 2);
  const std::string crossbar = "tile.crossbar={rows: 14, cols: 4}";
  // Blocks of 4, 4 and 2 channels have 16, 16 and 8 rows; the 40 rows fit in three tiles.
  EXPECT_EQ(tiles_used(net.map({y}, chip({crossbar}))), 5);
  const Program program = net.map({y}, chip({crossbar, "mapping.tiling=dense"}));
  std::vector<Range> sent;
  for (const Flow& flow : program.stages[0].flows) {
    if (flow.kind == FlowKind::kInput) sent.push_back(flow.channels);
  }
  EXPECT_THAT(sent, ElementsAre(Range{0, 4}, Range{3, 7}, Range{7, 10}));
  expect_right(net, y, program);
}

TEST(Dense, SharesATileOnlyWhereThatCostsNoThroughput) {
  Net net;
  // 256 windows, and then three layers of 64.
  ValueId y = net.conv(net.conv(net.round(net.input({1, 4, 16, 16})), 4, 3), 4, 3, 2);
  y = net.conv(net.conv(y, 4, 3), 4, 3);
  const Program program = net.map({y}, chip({"mapping.tiling=dense"}));
  EXPECT_EQ(tiles_used(program), 2);
  EXPECT_NEAR(interval_of(program), 256 * 32, 40);
  // Sharing at a cost is still better than stages.
  const Program squeezed = net.map({y}, chip({"mapping.tiling=dense", "mesh=1x1"}));
  EXPECT_EQ(squeezed.stages.size(), 1);
  EXPECT_NEAR(interval_of(squeezed), (256 + 3 * 64) * 32, 140);
}

TEST(Dense, KeepsUnitsApartWhoseBuffersWouldNotFitTogether) {
  Net net;
  const ValueId y =
      net.conv(net.conv(net.conv(net.conv(net.round(net.input({1, 4, 8, 80})), 32), 32, 3, 2), 32, 3), 32, 3);
  const Program program = net.map({y}, chip({"mapping.tiling=dense", "tile.buffer_kib=8"}));
  EXPECT_LE(fullest_tile_kib(program), 8);
  EXPECT_GT(tiles_used(program), tiles_used(net.map({y}, chip({"mapping.tiling=dense"}))));
}

TEST(Strips, NeedTheirOwnColumnsAndAMargin) {
  const WindowAxis axis{
      .input = 12, .output = 6, .kernel = 3, .stride = 2, .dilation = 1, .pad_before = 1, .pad_after = 1};
  const Strips strips({1, axis, axis}, 1);
  EXPECT_EQ(strips.windows(1, 3), (PixelSet{6, {2, 4}}));
  EXPECT_EQ(strips.inputs(strips.windows(1, 3)), (PixelSet{12, {3, 8}}));
  EXPECT_EQ(strips.inputs(strips.windows(0, 3)), (PixelSet{12, {0, 4}}));
  EXPECT_THAT(strips.input_parts(3)[1],
              ElementsAre(PixelSet{12, {3, 4}}, PixelSet{12, {4, 7}}, PixelSet{12, {7, 8}}));
  // A map of one column is cut into bands of rows.
  EXPECT_EQ(Strips({1, axis, WindowAxis::whole(5)}, 1).inputs({6, {2, 4}}), (PixelSet{60, {15, 40}}));
}

TEST(Replicas, TakeTheSpareTiles) {
  Net net;
  // 144 windows, then 36, in crossbars with no room for copies: four replicas of the first match the second.
  const ValueId y = net.conv(net.conv(net.round(net.input({1, 4, 12, 12})), 4, 3), 4, 3, 2);
  const Program program =
      net.map({y}, chip({"tile.crossbar={rows: 36, cols: 4}", "mesh=5x1", "mapping.replicate=true"}));
  EXPECT_EQ(layer_figures(program)[0].replicas, 4);
  EXPECT_NEAR(interval_of(program), 36 * 32, 12);
  expect_right(net, y, program);
}

TEST(Replicas, TakeSpareCellsFirst) {
  Net net;
  const ValueId y = net.conv(net.round(net.input({1, 4, 12, 12})), 4, 3);
  const Program program =
      net.map({y}, chip({"tile.crossbar={rows: 120, cols: 16}", "mesh=1x1", "mapping.replicate=true"}));
  EXPECT_EQ(program.stages[0].units[UnitId(0)].copies, 3);
  EXPECT_NEAR(interval_of(program), 48 * 32, 16);
  expect_right(net, y, program);
}

TEST(Replicas, StopWhereTheHostPortSetsThePace) {
  Net net;
  const ValueId y = net.dense(net.round(net.input({64, 16})), 4);
  // A pixel takes 16 cycles to come and 32 to multiply.
  const Program program = net.map(
      {y}, chip({"tile.crossbar.rows=16", "mesh=4x4", "mapping.replicate=true", "host.bytes_per_cycle=1"}));
  EXPECT_EQ(tiles_used(program), 2);
}

TEST(Replicas, LeaveTheirPoolToAUnitOfItsOwn) {
  Net net;
  const ValueId x = net.conv(net.round(net.input({1, 4, 8, 8})), 4, 3);
  const ValueId y = net.op("MaxPool", {x}, {{"kernel_shape", ints_attribute({3, 3})}});
  const Program program = net.map({y}, chip({"mapping.replicas={Conv0: 2}"}));
  EXPECT_EQ(program.stages[0].units.back().key.text(), "0,0,1,0");
  EXPECT_NEAR(interval_of(program), 32 * 32, 10);
  expect_right(net, y, program);
}

TEST(Replicas, OfAPoolGetPastOnePixelACycle) {
  Net net;
  const ValueId x = net.conv(net.round(net.input({1, 1, 16, 16})), 2);
  const ValueId y =
      net.op("MaxPool", {x}, {{"kernel_shape", ints_attribute({3, 3})}, {"strides", ints_attribute({2, 2})}});
  const Program program = net.map({y}, chip({"mesh=4x4", "mapping.replicate=true", "tile.mvm_cycles=1"}));
  EXPECT_LT(interval_of(program), 16 * 16);
  expect_right(net, y, program);
}

TEST(Replicas, ForLatencyGiveAShorterOne) {
  Net net;
  ValueId y = net.conv(net.conv(net.round(net.input({1, 4, 24, 24})), 4, 3), 4, 3, 4);
  for (int layer = 0; layer < 5; ++layer) y = net.conv(y, 4, 3);
  const auto latency = [&](const std::string& objective) {
    const Arch arch = chip({"tile.crossbar={rows: 36, cols: 4}", "mesh=5x5", "mapping.replicate=true",
                            "mapping.objective=" + objective});
    return run_program(net.map({y}, arch), 1, std::nullopt).latency_cycles;
  };
  EXPECT_LT(latency("latency"), latency("throughput"));
}

TEST(Pins, HoldAndDeadTilesStayEmptyUnderEveryPlacer) {
  Net net;
  const ValueId y = net.dense(net.round(net.input({1, 4})), 4);
  for (const std::string placer : {"snake", "zigzag", "anneal"}) {
    const Program program =
        net.map({y}, chip({"tile.crossbar.rows=1", "mesh=3x2", "mapping.placement=" + placer,
                           "mapping.dead_tiles=[[0, 0], [1, 1]]", "mapping.places={'0,0,0,2': [2, 1]}"}));
    std::set<Position> places;
    for (const Unit& unit : program.stages[0].units) places.insert(unit.position);
    EXPECT_THAT(places, ElementsAre(Position{0, 1}, Position{1, 0}, Position{2, 0}, Position{2, 1}));
    EXPECT_EQ(program.stages[0].units[UnitId(2)].position, (Position{2, 1}));
  }
}

TEST(Pins, AreRefusedWithTheCause) {
  Net net;
  const ValueId y = net.conv(net.conv(net.round(net.input({1, 4, 6, 6})), 4, 3), 4, 3);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"mapping.replicas={conv0: 2}", "did you mean 'Conv0'"},
      {"mapping.replicas={Conv0: 7}", "can use at most 6"},
      {"mapping.replicas={Conv0: 5}", "do not fit on the chip's 4 tiles"},
      {"mapping.replicas={Conv0: 0}", "counts from 1"},
      {"mapping.places={'9,0,0,0': [0, 0]}", "has no tile '9,0,0,0'"},
      {"mapping.places={'0,0,0,0': [2, 0]}", "off the mesh"},
      {"mapping.places={'0,0,0,0': [0, 0], '1,0,0,0': [0, 0]}", "only dense tiling shares"},
      {"mapping={places: {'0,0,0,0': [0, 0]}, dead_tiles: [[0, 0]]}", "also in mapping.dead_tiles"},
      {"mapping.dead_tiles=[1, 1]", "as in [[1, 2]"},
      {"mapping.dead_tiles=[[0, 0], [0, 1], [1, 0], [1, 1]]", "no tile alive"},
      {"host.ports=[west 0, West 0]", "different places"},
      {"host.ports=[]", "different places"},
  };
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { net.map({y}, chip({"mesh=2x2", one.first})); }), HasSubstr(one.second));
}

}  // namespace
}  // namespace tilecast::test
