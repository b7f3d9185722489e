#include "arch/keys.hpp"
#include "arch/load.hpp"
#include "program/io/program_file.hpp"
#include "report/analysis.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

constexpr const char* kEngines = "tile_types.engine={count: 2, compute: none, matrix_macs: 5}";

/// A dense layer, a depthwise one, and a dense one.
Program three_layers(const std::vector<std::string>& settings) {
  Net net;
  const ValueId wide = net.conv(net.round(net.input({1, 4, 6, 6})), 16);
  return net.map({net.conv(net.conv(wide, 16, 3, 1, 16), 8)}, chip(settings));
}

std::vector<std::string> types_of(const Program& program) {
  std::vector<std::string> names;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) names.push_back(program.arch.type_name(unit.runs_on.type));
  }
  return names;
}

TEST(TileTypes, TakeWhatTileSaysWhereTheyAreSilentInAnyOrder) {
  const Arch arch = parse_arch(
      "tile_types: {b: {count: 1, vector_lanes: 4}, a: {places: [[1, 0]]}}\ntile: {vector_lanes: 9, "
      "crossbar.rows: 7}");
  EXPECT_EQ(std::tuple(arch.type_name(1), arch.tile_of(1).vector_lanes, arch.tile_types[0].count),
            std::tuple("a", 9, 1));
  EXPECT_EQ(std::tuple(arch.tile_of(2).vector_lanes, arch.tile_of(2).rows), std::tuple(4, 7));
  EXPECT_FALSE(
      chip({"tile.analog.read_noise=0.1", "tile_types.exact.compute=digital"}).tile_of(1).analog.is_on());
}

TEST(TileTypes, AnEngineTakesACycleForEachMatrixMacs) {
  // As in timing_test.cpp: 7 cycles in, 16 x 8 MACs, a pass, and 7 cycles out.
  for (const auto& [macs, cycles] : {std::pair{16, 8}, {50, 3}, {128, 1}}) {
    Net net;
    const ValueId y = net.dense(net.round(net.input({1, 16})), 8);
    const Program program =
        net.map({y}, chip({"tile.compute=none", "tile.matrix_macs=" + std::to_string(macs)}));
    EXPECT_EQ(run_program(program, 1, std::nullopt).latency_cycles, 7 + cycles + 1 + 7);
  }
}

TEST(TileTypes, AnEnginePaysForItsMultipliersAndKeepsItsWeightsInItsBuffers) {
  Net net;
  const ValueId y = net.dense(net.round(net.input({1, 256})), 64);
  const Program program =
      net.map({y}, chip({"tile={compute: none, matrix_macs: 100}", "energy.mac_pj=2", "area.mac_um2=500"}));
  const Measurements measured = run_program(program, 1, std::nullopt);
  const Costs costs = Analysis(program, &measured).costs;
  const auto part = [](const Breakdown& all, std::string_view name) {
    return std::ranges::find(all.parts, name, &Breakdown::Part::name)->amount;
  };
  EXPECT_DOUBLE_EQ(part(costs.energy_uj, "engines"), 256 * 64 * 2e-6);
  EXPECT_DOUBLE_EQ(part(costs.area_mm2, "engines"), 100 * 500e-6);
  EXPECT_EQ(part(costs.area_mm2, "adcs") + part(costs.area_mm2, "arrays"), 0);
  EXPECT_DOUBLE_EQ(costs.peak.tops, 2 * 100 / 1000.0);
  EXPECT_GT(fullest_tile_kib(program), 256 * 64 / 1024);
}

TEST(TileTypes, SuitTheirLayersUnlessTheUserSays) {
  EXPECT_THAT(types_of(three_layers({kEngines})), ElementsAre("tile", "engine", "tile"));
  EXPECT_THAT(types_of(three_layers({kEngines, "mapping.tile_type={depthwise: tile}"})),
              ElementsAre("tile", "tile", "tile"));
  EXPECT_THAT(types_of(three_layers({kEngines, "mapping.tile_type={Conv: engine, Conv1: tile}"})),
              ElementsAre("engine", "tile", "engine"));
  // Engines that are much faster take all that they can.
  EXPECT_THAT(types_of(three_layers({kEngines, "tile_types.engine={count: 3, matrix_macs: 256}"})),
              ElementsAre("engine", "engine", "engine"));
  // With one crossbar, a dense layer moves so that the model fits.
  const Program crowded = three_layers({kEngines, "mesh=3x1"});
  EXPECT_EQ(crowded.stages.size(), 1);
  EXPECT_EQ(std::ranges::count(types_of(crowded), "engine"), 2);
}

TEST(TileTypes, ThatWerePlacedCanBePastedBack) {
  const Scratch scratch;
  ASSERT_EQ(tilecast({"run", "--timing-only", "--set", "mesh=4x4", "--set",
                      "tile_types.engine={count: 4, compute: none, matrix_macs: 4096}", "--set",
                      "tile.buffer_kib=64", "-o", scratch / "a"})
                .status,
            0);
  EXPECT_THAT(contents(scratch / "a/result.json"), HasSubstr(R"("places":["1,1","3,1","1,3","3,3"])"));
  const std::string result = contents(scratch / "a/result.json");
  const size_t begin = result.find('{', result.find("\"arch\""));
  const std::string file =
      scratch.write("chip.json", result.substr(begin, result.find("\n  }", begin) + 4 - begin));
  ASSERT_EQ(tilecast({"run", "--timing-only", "--arch", file, "-o", scratch / "b"}).status, 0);
  EXPECT_THAT(tilecast({"diff", scratch / "a", scratch / "b"}).out,
              HasSubstr("no unit cost changed\n\nno layer changed\n\nno figure changed"));
}

TEST(TileTypes, RefuseWhatCannotBe) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"tile_types.engine.matrix_mac=4"}, "did you mean 'tile_types.engine.matrix_macs'?"},
      {{"tile_types.engine.matrix_macs=-4"}, "tile_types.engine.matrix_macs is '-4'"},
      {{"tile_types={a b: {count: 1}}"}, "'a b' cannot be a name"},
      {{"tile_types.a={count: 1, places: [[0, 0]]}"}, "both count and places"},
      {{"tile_types={a.places: [[0, 0]], b.places: [[0, 0]]}"}, "is also in tile_types.a.places"},
      {{"tile_types.a.places=[[5, 0]]", "mesh=2x2"}, "tile_types.a.places: (5, 0) is off the mesh"},
      {{kEngines, "mesh=1x1"}, "tile_types.engine.count is 2, but the mesh of 1x1 has only 1"},
      {{kEngines, "tile_types.engine.requant=fixed"}, "differs from tile.requant"},
      {{kEngines, "mapping.tile_type={depthwise: motor}"}, "no tile type 'motor'; it has tile, engine"},
      {{kEngines, "mapping.tile_type={Conv7: engine}"}, "no layer has a node called 'Conv7'"},
      {{"tile_types.a={count: 1, compute: none}", "mapping.tile_type={Conv0: a}"},
       "neither a crossbar nor matrix_macs"},
      {{"tile_types.a.matrix_macs=9", "mapping.tile_type={Conv0: a}"}, "has no living tile"},
      {{"tile.compute=none"}, "no tile can multiply for 'Conv0'"},
      {{"tile_types.a.places=[[1, 0]]", "mapping={tile_type: {Conv0: tile}, places: {\"0,0,0,0\": [1, 0]}}"},
       "is not of the type"},
  };
  for (const auto& [settings, cause] : cases)
    EXPECT_THAT(refusal([&settings = settings] { three_layers(settings); }), HasSubstr(cause));
  Program program = three_layers({kEngines});
  apply_setting(program.arch, "tile_types.engine.matrix_macs=0");
  EXPECT_THAT(refusal([&] { require_parts(program); }),
              HasSubstr("tile_types.engine.matrix_macs takes away"));
}

}  // namespace
}  // namespace tilecast::test
