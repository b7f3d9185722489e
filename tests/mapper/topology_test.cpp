#include "report/die_figures.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// One pixel through matrices of these widths, each on a tile of its own.
Program products(const Shape& widths, std::vector<std::string> settings) {
  Net net;
  ValueId x = net.round(net.input({1, widths[0]}));
  for (size_t i = 1; i < widths.size(); ++i) x = net.dense(x, widths[i]);
  settings.insert(settings.begin(), "tile.mvm_cycles=10");
  return net.map({x}, chip(settings));
}

TEST(Dies, AddTheirLinksTimeEnergyAndArea) {
  const Program program =
      products({16, 16, 8}, {"mesh=2x1", "chiplets={width: 1, link_bits: 32, link_cycles: 20}",
                             "energy.die_bit_pj=1e6", "area.die_port_um2=1e6"});
  const Measurements measured = run_program(program, 1, std::nullopt);
  // It takes 51 cycles on one die. Two packets of two flits cross, each flit takes 3 more cycles, and the
  // second gains 1.
  EXPECT_EQ(measured.latency_cycles, 51 + 2 * (19 + 2 * 3 - 1));
  const Analysis analysis(program, &measured);
  EXPECT_EQ(bytes_between_dies(analysis), 16 + 8);
  EXPECT_NEAR(analysis.costs.energy_uj.parts.back().amount, 4 * 128, 1e-9);
  EXPECT_NEAR(analysis.costs.area_mm2.parts.back().amount, 2, 1e-9);
}

TEST(Dies, HaveTheirOwnAreaAndPower) {
  Program program = products({16, 8}, {"mesh=3x1", "chiplets.width=2", "cost_model=flat"});
  for (Cost& cost : program.arch.costs.items) cost.value = 0;
  for (const Priced item : {Priced::kTileUm2, Priced::kDiePortUm2, Priced::kHostPortUm2})
    program.arch.costs.at(item).value = 1e6;
  program.arch.costs.at(Priced::kTileIdleMw).value = 1000;
  // 16 bytes come from the host, and 8 go to it, every 10 ns.
  program.arch.costs.at(Priced::kHostBytePj).value = 1000;
  const Measurements measured = run_program(program, 1, std::nullopt);
  const std::vector<DieFigures> dies = die_figures(Analysis(program, &measured));
  ASSERT_EQ(dies.size(), 2);
  EXPECT_NEAR(dies[0].area_mm2, 2 + 1 + 1, 1e-9);
  EXPECT_NEAR(dies[1].area_mm2, 1 + 1, 1e-9);
  EXPECT_NEAR(dies[0].power_w.value_or(0), 2 + 24.0 / 10, 1e-9);
  EXPECT_NEAR(dies[1].power_w.value_or(0), 1, 1e-9);
}

TEST(Dies, AreCutWhereTheModelIsNarrowest) {
  const Program program =
      products({8, 200, 200, 200, 2, 200, 1}, {"mesh=6x2", "chiplets.width=2", "mapping.placement=anneal"});
  // The host's die holds four layers, and the cheapest way to the other two is 2 channels out and 1 back.
  EXPECT_EQ(bytes_between_dies(Analysis(program)), 2 + 1);
}

TEST(Dies, HaveAsManyLinksAsTheChipSays) {
  const auto rows = [](const std::string& links) {
    std::vector<int32_t> found;
    for (const Attachment at :
         choose_floor(chip({"mesh=8x6", "chiplets={width: 4, links: " + links + "}"}), 1)
             .topology.built_die_links())
      found.push_back(at.router.y);
    return found;
  };
  EXPECT_THAT(rows("1"), ElementsAre(3));
  EXPECT_THAT(rows("2"), ElementsAre(1, 4));
  EXPECT_EQ(rows("auto").size(), 6);
}

TEST(Dies, MakeUpAMeshOfAuto) {
  const MeshSize mesh = choose_floor(chip({"chiplets={width: 4, height: 3}"}), 20).mesh;
  EXPECT_EQ(std::pair(mesh.width, mesh.height), std::pair(8, 3));
}

TEST(Dies, LargerThanAReticleAreWarnedOf) {
  const Scratch scratch;
  const auto warnings = [&](const std::string& width) {
    return tilecast({"map", "--set", "mesh=20x20", "--set", "chiplets.width=" + width, "-o", scratch / "out"})
        .err;
  };
  EXPECT_THAT(warnings("auto"), HasSubstr("a die is larger than a reticle"));
  EXPECT_EQ(warnings("5"), "");
}

TEST(SharedRouters, SaveTheHopsBetweenTheirTiles) {
  // As in timing_test.cpp, where the second tile is a link away and it takes 51 cycles.
  EXPECT_EQ(run_program(products({16, 16, 8}, {"mesh=2x1", "noc.tiles_per_router=2"}), 1, std::nullopt)
                .latency_cycles,
            51 - 2 * 4);
}

TEST(Faults, FollowTheirSeedAndGrowWithTheirChance) {
  const auto dead = [](const std::string& faults) {
    return choose_floor(chip({"mesh=40x40", "faults=" + faults}), 1).dead;
  };
  const std::vector<bool> few = dead("{tiles: 0.1}");
  const std::vector<bool> many = dead("{tiles: 0.3}");
  // Three standard deviations.
  EXPECT_NEAR(std::ranges::count(few, true), 160, 36);
  EXPECT_TRUE(std::ranges::equal(few, many, std::less_equal<>()));
  EXPECT_NE(few, dead("{tiles: 0.1, seed: 1}"));
  EXPECT_GE(choose_floor(chip({"faults={tiles: 0.5, links: 0.1}"}), 100).living[0], 100);
}

TEST(Topology, RefusesWhatCannotBe) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"noc.dead_links=[[3, 3, 2, 3], [3, 3, 3, 2]]"}, "the tile at (3, 3) is cut off"},
      {{"noc.dead_links=[[0, 0, 1, 1]]"}, "(0, 0) and (1, 1) are not neighbours"},
      {{"noc.dead_links=[[3, 0, 4, 0]]"}, "noc.dead_links: (4, 0) is off the mesh"},
      {{"noc.dead_links=[[0, 0, 1]]"}, "as in [[0, 0, 1, 0]]"},
      {{"noc={dead_links: [[0, 0, 1, 0]], tiles_per_router: 2}"}, "have the same router"},
      {{"noc.tiles_per_router=3"}, "must be 1, 2 or 4"},
      {{"noc.tiles_per_router=4", "chiplets.height=3"},
       "chiplets.height is 3, which would cut through routers"},
      {{"noc.tiles_per_router=4", "host.ports=[west 0, west 1]"}, "the same side of a shared router"},
      {{"chiplets={width: 2, vc_depth: 4}"}, "chiplets.vc_depth is 4"},
      {{"faults.tiles=1"}, "leave no tile alive"},
      {{"faults.links=1", "memories.m.kind=ddr4"}, "memories.m.ports: south 0 is cut off"},
  };
  for (const auto& [own, message] : cases) {
    std::vector<std::string> settings = own;
    settings.emplace_back("mesh=4x4");
    EXPECT_THAT(refusal([&] { products({4, 4}, settings); }), HasSubstr(message));
  }
  EXPECT_EQ(refusal([] {
              products({4, 4}, {"mesh=2x2", "noc.dead_links=[[1, 1, 0, 1], [1, 1, 1, 0]]",
                                "mapping.dead_tiles=[[1, 1]]"});
            }),
            "not refused");
}

}  // namespace
}  // namespace tilecast::test
