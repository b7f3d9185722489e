// The tile mapper and the NoC mapper.
#include <fmt/core.h>

#include <set>

#include "mapper/noc_mapper/noc_mapper.hpp"
#include "mapper/noc_mapper/routing.hpp"
#include "support/error.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// "key columns: tap:channels ..." for each unit.
std::vector<std::string> tiles_of(const Program& program) {
  std::vector<std::string> tiles;
  for (const Unit& unit : program.stages[0].units) {
    std::string& text =
        tiles.emplace_back(fmt::format("{} {}-{}:", unit.key.text(), unit.channels.begin, unit.channels.end));
    for (const RowRun& run : unit.matrix.value_or(Matrix()).runs)
      text += fmt::format(" {}:{}-{}", run.tap, run.channels.begin, run.channels.end);
  }
  return tiles;
}

int64_t byte_hops(const Program& program) {
  int64_t total = 0;
  for (const Flow& flow : program.stages[0].flows)
    total += flow.bytes_per_frame() * (std::ssize(flow.route) - 1);
  return total;
}

TEST(TileMapper, FillsTilesToTheLastRowOrBySlices) {
  Net net;
  const ValueId y = net.conv(net.round(net.input({1, 6, 4, 4})), 3, 2);
  EXPECT_THAT(tiles_of(net.map({y}, chip({"tile.crossbar={rows: 10, cols: 4}"}))),
              ElementsAre("0,0,0,0 0-3: 0:0-4 1:0-4 2:0-2", "0,0,0,1 0-3: 2:2-4 3:0-4",
                          "0,0,1,0 0-3: 0:4-6 1:4-6 2:4-6 3:4-6"));
  EXPECT_THAT(tiles_of(net.map({y}, chip({"tile.crossbar={rows: 10, cols: 4}", "mapping.slice_align=true"}))),
              ElementsAre("0,0,0,0 0-3: 0:0-4 1:0-4", "0,0,0,1 0-3: 2:0-4 3:0-4",
                          "0,0,1,0 0-3: 0:4-6 1:4-6 2:4-6 3:4-6"));
}

TEST(TileMapper, GivesAClusterWholeGroupsAndOnlyTheirInputs) {
  Net net;
  const Program program = net.map({net.conv(net.round(net.input({1, 6, 4, 4})), 9, 1, 1, 3)},
                                  chip({"tile.crossbar={rows: 10, cols: 8}"}));
  EXPECT_THAT(tiles_of(program), ElementsAre("0,0,0,0 0-6: 0:0-4", "0,1,0,0 6-9: 0:4-6"));
  EXPECT_EQ(program.stages[0].flows[FlowId(1)].bytes_per_frame(), 16 * 2);
}

TEST(NocMapper, PlacesInSnakeOrZigzagOrder) {
  Net net;
  const ValueId y = net.dense(net.round(net.input({1, 4})), 4);
  for (const auto& [order, third] :
       {std::pair("snake", Position{1, 1}), std::pair("zigzag", Position{0, 1})}) {
    const Program program =
        net.map({y}, chip({"tile.crossbar={rows: 1, cols: 4}", std::string("mapping.placement=") + order}));
    EXPECT_EQ(program.stages[0].units[UnitId(2)].position, third);
  }
}

TEST(NocMapper, MergesAlongATreeAndCastsOncePerLink) {
  Net net;
  const Program program = net.map({net.dense(net.round(net.input({1, 4})), 4)},
                                  chip({"tile.crossbar={rows: 1, cols: 4}", "mesh=4x1"}));
  // The input's 4 bytes cross 3 links once, and each of 3 children sends 16 bytes to its neighbour.
  EXPECT_EQ(byte_hops(program), 4 * 3 + 3 * 16);
}

TEST(NocMapper, AnnealsToFewerByteHopsThanASnakeAndRepeats) {
  Net net;
  const ValueId y = net.conv(net.conv(net.conv(net.round(net.input({1, 8, 6, 6})), 16, 3), 16, 3), 8, 3);
  const Arch annealed = chip({"tile.crossbar={rows: 30, cols: 8}", "mapping.placement=anneal"});
  const int64_t hops = byte_hops(net.map({y}, annealed));
  EXPECT_LT(hops, byte_hops(net.map({y}, chip({"tile.crossbar={rows: 30, cols: 8}"}))));
  EXPECT_EQ(hops, byte_hops(net.map({y}, annealed)));
}

TEST(NocMapper, ChoosesTheSmallestNearSquareMesh) {
  EXPECT_EQ(choose_floor({}, 56).mesh.width, 8);
  EXPECT_EQ(choose_floor({}, 56).mesh.height, 7);
  EXPECT_EQ(choose_floor(chip({"mesh.height=5"}), 56).mesh.width, 12);
  EXPECT_EQ(choose_floor(chip({"mapping.dead_tiles=[[0, 0]]"}), 56).mesh.height, 8);
}

TEST(NocMapper, FindsACycleOfChannelDependencies) {
  const MeshSize mesh{2, 2};
  Stage stage;
  const auto add = [&](Position from, Side first, Side second) {
    stage.flows.emplace_back().route = route_of_paths(mesh, from, {{first, second, kLocal}});
  };
  add({0, 0}, kEast, kSouth);
  add({1, 0}, kSouth, kWest);
  add({1, 1}, kWest, kNorth);
  EXPECT_NO_THROW(check_routes(stage, mesh));
  add({0, 1}, kNorth, kEast);
  EXPECT_THAT(
      [&] { check_routes(stage, mesh); },
      testing::ThrowsMessage<CheckError>(HasSubstr("(0, 0) -> (1, 0) -> (1, 1) -> (0, 1) -> (0, 0)")));
}

Flow& add_flow(Stage& stage, Position from, const std::vector<Attachment>& ends, int64_t bytes) {
  Flow& flow = stage.flows.emplace_back(Flow{.kind = FlowKind::kCast,
                                             .host_input = 0,
                                             .channels = {0, bytes},
                                             .element = Element::kInt8,
                                             .frame_pixels = 1});
  flow.route = xy_route({6, 6}, from, ends);
  return flow;
}

int64_t heaviest_link(const Stage& stage) {
  std::map<Attachment, int64_t> loads;
  for (const Flow& flow : stage.flows) {
    for_each_exit(flow.route, [&](Position at, Side side) {
      loads[{at, side}] += side == kLocal ? 0 : flow.bytes_per_frame();
    });
  }
  return std::ranges::max_element(loads, {}, &std::pair<const Attachment, int64_t>::second)->second;
}

TEST(Balancing, PartsFlowsThatShareALinkAndJoinsTheBranchesOfOne) {
  Stage stage;
  add_flow(stage, {0, 0}, {{{2, 1}}}, 100);
  add_flow(stage, {1, 0}, {{{2, 2}}}, 100);
  EXPECT_EQ(heaviest_link(stage), 200);
  // A comb of 2 + 3 x 2 links, where 2 + 2 will do.
  add_flow(stage, {3, 3}, {{{3, 5}}, {{4, 5}}, {{5, 5}}}, 100);
  balance_routes(stage, {{6, 6}, {}}, 0);
  EXPECT_EQ(heaviest_link(stage), 100);
  EXPECT_EQ(stage.flows.back().route.size(), 1 + 4);
}

TEST(Balancing, ClosesNoCycleAndLosesNoEndOnRandomFlows) {
  const MeshSize mesh{6, 6};
  const auto ends_of_route = [&](const Route& route) {
    std::set<Position> ends;
    for (const Hop& hop : route) {
      if (hop.leaves_by(kLocal)) ends.insert(hop.router);
    }
    return ends;
  };
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const auto anywhere = [&] { return mesh.position(static_cast<int32_t>(random.below(mesh.routers()))); };
    Stage stage;
    for (int flow = 0; flow < 60; ++flow) {
      std::vector<Attachment> ends(random.between(1, 6));
      for (Attachment& end : ends) end.router = anywhere();
      const Position from = anywhere();
      add_flow(stage, from, ends, random.between(1, 1000));
    }
    const Stage before = stage;
    balance_routes(stage, {mesh, {}}, 0);
    EXPECT_NO_THROW(check_routes(stage, mesh));
    EXPECT_LE(heaviest_link(stage), heaviest_link(before));
    for (const FlowId id : stage.flows.ids())
      EXPECT_EQ(ends_of_route(stage.flows[id].route), ends_of_route(before.flows[id].route));
  }
}

TEST(NocMapper, SplitsAUnitThatHoldsAWholeMapByChannels) {
  Net net;
  const ValueId x = net.conv(net.round(net.input({1, 4, 16, 16})), 32);
  const ValueId y =
      net.round(net.op("Mul", {x, net.conv(net.round(net.op("GlobalAveragePool", {x})), 32)}), 20);
  const Program program = net.map({y}, chip({"tile.buffer_kib=3"}));
  EXPECT_GE(program.stages[0].units.back().key.cluster, 2);
  EXPECT_LE(std::ranges::max(buffer_bytes(program.stages[0])), 3 * 1024);
  const Tensors inputs = net.random_inputs();
  EXPECT_EQ(run(program, {inputs})[0], infer(net.convert({y}), inputs));
}

TEST(NocMapper, NamesTheBufferSizeThatIsNeeded) {
  Net net;
  const ValueId y = net.conv(net.round(net.input({1, 64, 4, 40})), 4, 3);
  // Two rows and three pixels of 64 bytes are 5.2 KiB.
  EXPECT_THAT(refusal([&] { net.map({y}, chip({"tile.buffer_kib=5"})); }),
              HasSubstr("tile 0,0,0,0 of 'Conv0' needs 6 KiB"));
  EXPECT_EQ(net.map({y}, chip({"tile.buffer_kib=6"})).stages[0].units.size(), 1);
}

}  // namespace
}  // namespace tilecast::test
