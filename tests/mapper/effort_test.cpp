// What the mapper does about contention, and its trials.
#include "mapper/noc_mapper/link_prices.hpp"
#include "mapper/noc_mapper/net_lengths.hpp"
#include "mapper/search/search.hpp"
#include "program/io/program_file.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

Layout layout_of(const std::vector<Position>& places, MeshSize mesh, const std::vector<int32_t>& movable) {
  Layout layout{places, movable, std::vector<bool>(mesh.routers()), std::vector<int32_t>(mesh.routers())};
  for (int32_t tile = 0; tile < std::ssize(places); ++tile)
    layout.barred[mesh.index(places[tile])] = std::ranges::count(movable, tile) == 0;
  return layout;
}

TEST(LinkPrices, RiseWithTheLoadAndFollowAMove) {
  const Topology topology({3, 2}, {});
  // Two links of 100 bytes from tile 0, and the second of them has 100 more from tile 1.
  const std::vector<tilecast::Net> nets = {{{0, 2}, 100}, {{1, 2}, 100}};
  LinkPrices prices(layout_of({{0, 0}, {1, 0}, {2, 0}}, topology.mesh(), {}), nets, topology);
  prices.set_busy(100);
  EXPECT_EQ(prices.busiest(), 200);
  EXPECT_EQ(prices.total(), 100 * (1 + 1) + 200 * (1 + 16));
  prices.put(1, topology.mesh().index({2, 1}));
  EXPECT_EQ(prices.change({}, std::vector<size_t>{1}), 3 * 200 - prices.total());
  prices.keep_change({});
  EXPECT_EQ(prices.total(), 3 * 200);
}

TEST(NetLengths, CountANetBetweenTwoTilesThatMoveOnce) {
  const MeshSize mesh{4, 2};
  const std::vector<tilecast::Net> nets = {{{0, 1}, 100}, {{1, 2}, 10}, {{2, 0, 1}, 1}};
  NetLengths lengths(layout_of({{0, 0}, {1, 0}, {2, 0}}, mesh, {}), nets, mesh, std::identity());
  EXPECT_EQ(lengths.total(), 100 + 10 + 2);
  lengths.put(0, mesh.index({0, 1}));
  lengths.put(1, mesh.index({3, 1}));
  const std::vector<int32_t> tiles = {0, 1};
  EXPECT_EQ(lengths.change(tiles, std::vector<size_t>{2}), 2 * 100 + 10 + 3);
  lengths.keep_change(tiles);
  EXPECT_EQ(lengths.total(), 3 * 100 + 2 * 10 + 5);
}

TEST(Placer, MovesATileOffACrowdedLinkAndAwayFromADeadOne) {
  const std::vector<tilecast::Net> nets = {{{0, 2}, 100}, {{1, 2}, 100}};
  Layout layout = layout_of({{0, 0}, {1, 0}, {2, 0}}, {3, 2}, {1});
  relieve_links(layout, nets, Topology({3, 2}, {}), 100, 0, Effort::kFull);
  EXPECT_EQ(layout.places[1], (Position{2, 1}));

  NocConfig noc;
  noc.dead_links = {{{0, 0}, {1, 0}}};
  layout = layout_of({{0, 0}, {1, 0}}, {2, 2}, {1});
  relieve_links(layout, {{{0, 1}, 100}}, Topology({2, 2}, noc), 1e9, 0, Effort::kFull);
  EXPECT_EQ(layout.places[1], (Position{0, 1}));
}

TEST(Placer, LeavesTheLinksOfAPressedRouterToItsOwnPort) {
  // Tile 1 is one link from tile 0 at either end of the row.
  Layout layout = layout_of({{1, 0}, {0, 0}}, {3, 1}, {1});
  layout.pressed = {{0, 0}};
  relieve_links(layout, {{{1, 0}, 100}}, Topology({3, 1}, {}), 1e9, 0, Effort::kFull);
  EXPECT_EQ(layout.places[1], (Position{2, 0}));
}

/// Its pixels have 3 bytes, so a packet for each would take 2 flits.
struct Crowded : testing::Test {
  Arch chip_with(const std::string& effort) const {
    return chip({"mesh=3x3", "tile.mvm_cycles=4", "noc.link_bits=32", "mapping.effort=" + effort,
                 "mapping={tiling: dense, replicate: true, placement: anneal}"});
  }

  Net net;
  ValueId y = net.conv(net.conv(net.round(net.input({1, 3, 24, 24})), 3, 3), 3, 3, 2);
};

TEST_F(Crowded, FlowsFillTheirPacketsUnlessTheEffortIsBasic) {
  const auto waits = [](const Flow& flow) { return flow.gather_pixels > 1; };
  const Program basic = net.map({y}, chip_with("basic"));
  const Program quick = net.map({y}, chip_with("quick"));
  EXPECT_TRUE(std::ranges::none_of(basic.stages[0].flows, waits));
  EXPECT_TRUE(std::ranges::any_of(quick.stages[0].flows, waits));
  EXPECT_LT(measure(quick, 1, nullptr).steady.interval_cycles,
            measure(basic, 1, nullptr).steady.interval_cycles);
}

TEST_F(Crowded, ATrialStandsForTheMeasurementOnlyIfItIsTheSameRun) {
  const Program program = net.map({y}, chip_with("quick"));
  const std::optional<SteadyRun> trial = measure_briefly(program, INT64_MAX).value_or(BriefRun()).in_full;
  ASSERT_TRUE(trial.has_value());
  const Measurements anew = measure(program, 1, nullptr);
  const Progress no_run = [](std::string_view task, double, int64_t) { ADD_FAILURE() << task; };
  const Measurements spared = measure(program, 1, nullptr, no_run, nullptr, trial);
  EXPECT_EQ(spared.latency_cycles, anew.latency_cycles);
  EXPECT_EQ(spared.steady.interval_cycles, anew.steady.interval_cycles);
  EXPECT_EQ(spared.steady.peak_cycle_pj, anew.steady.peak_cycle_pj);
  EXPECT_EQ(spared.busy_runs[0].flits.out, anew.busy_runs[0].flits.out);
  EXPECT_EQ(spared.busy_runs[0].most_held, anew.busy_runs[0].most_held);
}

TEST_F(Crowded, ATrialThatIsCutShortStandsForNothing) {
  const Program program = net.map({y}, chip_with("basic"));
  const BriefRun whole = measure_briefly(program, INT64_MAX).value_or(BriefRun());
  const BriefRun cut = measure_briefly(program, whole.flits / 2).value_or(BriefRun());
  EXPECT_GT(cut.flits, 0);
  EXPECT_LT(cut.flits, whole.flits);
  EXPECT_FALSE(cut.in_full.has_value());
}

TEST_F(Crowded, TrialsKeepTheFastestAndStayWithinTheirBudget) {
  std::vector<std::string> tried;
  std::vector<std::string> notes;
  int64_t flits = 1;
  std::vector<double> leaders;
  const auto map_with = [&](const std::string& effort) {
    tried.clear();
    const SearchTools tools{
        .briefly =
            [&](const Program& program, int64_t /*most_flits*/) {
              tried.push_back(encode_program(program));
              return BriefRun{tried.size() == 3 ? 1e6 : 2e6, flits};
            },
        .stages = [](auto&&, auto&&, auto&&, const std::function<Stage()>& build) { return build(); },
        .leads = [&](const BriefRun& run) { leaders.push_back(run.interval_cycles); }};
    const Arch arch = chip_with(effort);
    return encode_program(search_mapping(net.convert({y}, arch), arch, notes, tools));
  };
  map_with("quick");
  EXPECT_TRUE(tried.empty());
  const std::string chosen = map_with("normal");
  ASSERT_GT(tried.size(), 3);
  EXPECT_EQ(chosen, tried[2]);
  EXPECT_NE(chosen, tried[0]);
  EXPECT_EQ(leaders, (std::vector{2e6, 1e6}));
  flits = 1'000'000'000'000;
  map_with("normal");
  EXPECT_EQ(tried.size(), 1);
}

}  // namespace
}  // namespace tilecast::test
