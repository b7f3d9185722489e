#include <deque>
#include <map>
#include <set>

#include "sim/network/network.hpp"
#include "sim/network/traffic.hpp"
#include "support/random.hpp"
#include "support/text.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

NocConfig router(int64_t vcs, int64_t depth, int64_t flits) {
  return {.link_bits = 128, .vcs = vcs, .vc_depth = depth, .packet_flits = flits};
}

/// Sends its queue, counts what it gets, and may stall after each packet.
struct Node final : Terminal {
  Node(Network& mesh, Position place, Random* stalls = nullptr)
      : network(mesh), at{place, kLocal}, random(stalls) {
    id = network.attach(at, *this);
    network.poke(id, 0);
  }
  std::optional<Packet> take(Cycle /*now*/) override {
    return sent < queue.size() ? std::optional(queue[sent++]) : std::nullopt;
  }
  void deliver(int64_t tag, Cycle now) override {
    got.push_back(tag);
    if (random != nullptr && random->below(4) == 0) network.pause(id, now + random->below(400));
  }

  Network& network;
  Attachment at;
  TerminalId id;
  Random* random;
  std::vector<Packet> queue;
  size_t sent = 0;
  std::vector<int64_t> got;
};

Topology random_topology(MeshSize mesh, Random& random) {
  const NocConfig noc{.link_bits = 128,
                      .vcs = random.below(10) == 0 ? 32 : random.between(1, 5),
                      .vc_depth = random.between(1, 8),
                      .packet_flits = 8,
                      .router_cycles = random.between(1, 4),
                      .link_cycles = random.between(0, 2),
                      .tiles_per_router = int64_t{1} << random.below(3)};
  ChipletConfig chiplets{.link_bits = random.between(20, 200), .link_cycles = random.between(0, 30)};
  if (random.below(2) == 0) chiplets.width = 2 * random.between(1, 2);
  if (random.below(2) == 0) chiplets.height = 2;
  if (random.below(3) == 0) chiplets.links = random.between(1, 2);
  return {mesh,
          noc,
          chiplets,
          {.links = random.below(2) == 0 ? 0.2 : 0, .seed = random.below(1000)},
          {0, mesh.height / 2}};
}

void run_out(Network& network) {
  while (network.next_cycle() != kNever) network.step();
}

TEST(Calendar, GivesEachItemInItsCycleWhetherThatIsNearOrFar) {
  Random random(0);
  Calendar calendar;
  std::multiset<std::pair<Cycle, uint32_t>> expected;
  Cycle now = 0;
  for (uint32_t item = 0; item < 5000; ++item) {
    const Cycle cycle = now + random.below(int64_t{1} << random.below(11));
    calendar.add(cycle, item);
    expected.emplace(cycle, item);
    for (int64_t taken = random.below(3); taken > 0 && !expected.empty(); --taken) {
      now = expected.begin()->first;
      ASSERT_EQ(calendar.next(), now);
      ASSERT_EQ(expected.erase({now, calendar.take()}), 1);
    }
    ASSERT_EQ(calendar.next() == kNever, expected.empty());
  }
}

TEST(Mesh, IdleLatencyFollowsTheFormulaExactly) {
  for (const int32_t links : {0, 1, 5}) {
    for (const int32_t flits : {1, 2, 4, 9, 20}) {
      for (const int64_t depth : {1, 2, 4, 6, 8}) {
        const int64_t expected =
            4 * links + flits + 5 + (flits - 1) / depth * std::max<int64_t>(0, 6 - depth);
        EXPECT_EQ(run_trace({{6, 1}, router(2, depth, 8)}, {{3, 0, {links}, flits}}).max_latency, expected)
            << links << " " << flits << " " << depth;
      }
    }
  }
}

TEST(Mesh, AHopCostsTheRouterAndTheLink) {
  for (const int64_t router_cycles : {1, 2, 5, 300}) {
    for (const int64_t link_cycles : {0, 1, 4}) {
      const NocConfig noc{.link_bits = 128,
                          .vcs = 2,
                          .vc_depth = 8,
                          .packet_flits = 4,
                          .router_cycles = router_cycles,
                          .link_cycles = link_cycles};
      // Two cycles to enter, five routers with the channel after each, and three more flits.
      EXPECT_EQ(run_trace({{3, 3}, noc}, {{0, 0, {8}, 4}}).max_latency,
                2 + 5 * (router_cycles + link_cycles) + 3);
    }
  }
}

TEST(Mesh, ALinkBetweenDiesTakesItsDelayAndSeveralCyclesForAFlit) {
  const auto latency = [](int64_t bits, int32_t to, int32_t flits) {
    const Topology three_dies({6, 1}, router(2, 8, 8), {.width = 2, .link_bits = bits, .link_cycles = 20});
    return run_trace(three_dies, {{0, 0, {to}, flits}}).max_latency;
  };
  EXPECT_EQ(latency(32, 1, 4), 4 * 1 + 4 + 5);
  // 19 more cycles for each of those links. With 4 cycles for a flit, the header takes 3 more on each, and so
  // does every other flit, once. Those gain a cycle in each router of the last die.
  EXPECT_EQ(latency(128, 2, 4), 4 * 2 + 4 + 5 + 19);
  EXPECT_EQ(latency(32, 2, 4), 4 * 2 + 4 + 5 + 19 + 3 + 3 * 3 - 1);
  EXPECT_EQ(latency(32, 5, 4), 4 * 5 + 4 + 5 + 2 * (19 + 3) + 3 * 3 - 2);
  // A long packet does not wait for credits there.
  EXPECT_EQ(latency(128, 2, 200), 4 * 2 + 200 + 5 + 19);
}

TEST(Mesh, FewerCreditsThanTheRoundTripSlowALinkBetweenDies) {
  // 8 flits in each round trip of 3 + 2 x 20 + 1 cycles.
  const Topology topology({2, 1}, router(1, 8, 8),
                          {.width = 1, .link_bits = 128, .link_cycles = 20, .vc_depth = 8});
  EXPECT_NEAR(run_trace(topology, {{0, 0, {1}, 4000}}).accepted_rate * 2, 8.0 / 44, 0.001);
}

TEST(Mesh, TilesOfOneRouterAreNoLinkApart) {
  NocConfig noc = router(2, 8, 8);
  noc.tiles_per_router = 4;
  EXPECT_EQ(run_trace({{4, 4}, noc}, {{0, 0, {5}, 4}}).max_latency, 4 + 5);
  EXPECT_EQ(run_trace({{4, 4}, noc}, {{0, 0, {15}, 4}}).max_latency, 4 * 2 + 4 + 5);
  // Each has a port of its own.
  EXPECT_EQ(run_trace({{4, 4}, noc}, {{0, 0, {5}, 4}, {0, 1, {4}, 4}, {0, 4, {1}, 4}}).max_latency, 4 + 5);
}

TEST(Mesh, GoesRoundADeadLink) {
  NocConfig noc = router(2, 8, 8);
  noc.dead_links = {{{1, 0}, {0, 0}}};
  EXPECT_EQ(run_trace({{2, 2}, noc}, {{0, 0, {1}, 4}}).max_latency, 4 * 3 + 4 + 5);
  EXPECT_THAT(refusal([&] { run_trace({{2, 1}, noc}, {}); }), HasSubstr("cut off the tile at (1, 0)"));
}

TEST(Mesh, IdleLatencyFollowsTheFormulaOnEveryTopology) {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    const MeshSize mesh{6, 4};
    const Topology topology = random_topology(mesh, random);
    const auto anywhere = [&] { return static_cast<int32_t>(random.below(mesh.routers())); };
    const TracedPacket packet = {0, anywhere(), {anywhere()}, static_cast<int32_t>(random.between(1, 30))};
    TrafficResult result;
    if (refusal([&] { result = run_trace(topology, {packet}); }) != "not refused") continue;
    ASSERT_GE(result.mean_latency, result.idle_latency) << seed;
    ASSERT_TRUE(result.mean_latency == result.idle_latency || packet.flits > topology.noc().vc_depth) << seed;
  }
}

TEST(Mesh, AMulticastCrossesEachLinkOnceAndLosesNoTime) {
  const TrafficResult result = run_trace({{4, 2}, router(1, 4, 4)},
                                         {{.cycle = 0, .source = 0, .destinations = {1, 3, 5}, .flits = 4}});
  EXPECT_EQ(result.max_latency, 4 * 3 + 4 + 5);
  EXPECT_EQ(result.flits.hops({4, 2}), 4 * 4);
}

TEST(Mesh, OneFlowCarriesWhatItDoesInBookSim) {
  // Measured with BookSim2 at commit 28f43299.
  const std::vector<std::pair<NocConfig, double>> cases = {{router(1, 8, 1), 0.5},
                                                           {router(1, 8, 4), 0.8},
                                                           {router(2, 8, 4), 1},
                                                           {router(2, 4, 2), 1},
                                                           {router(2, 4, 8), 0.727}};
  for (const auto& [noc, rate] : cases) {
    const std::vector<TracedPacket> trace(
        4000,
        {.cycle = 0, .source = 0, .destinations = {3}, .flits = static_cast<int32_t>(noc.packet_flits)});
    EXPECT_NEAR(run_trace({{4, 1}, noc}, trace).accepted_rate * 4, rate, 0.004);
  }
}

TEST(Mesh, MatchesBookSimsCurves) {
  if (!std::filesystem::exists(shared_path("reference")))
    GTEST_SKIP() << "the shared reference results are missing";
  const std::map<std::string, Pattern> patterns = {
      {"uniform", Pattern::kUniform}, {"transpose", Pattern::kTranspose}, {"bitcomp", Pattern::kBitcomp}};
  const std::vector<std::string> lines =
      split(trimmed(contents(shared_path("reference/noc_curves.csv"))), '\n');
  ASSERT_GT(lines.size(), 1);
  for (size_t line = 1; line < lines.size(); ++line) {
    const std::vector<std::string> cell = split(lines[line], ',');
    const MeshSize mesh{std::stoi(cell[1]), std::stoi(cell[2])};
    const TrafficResult result =
        run_traffic({mesh, router(std::stoi(cell[4]), std::stoi(cell[5]), std::stoi(cell[6]))},
                    {patterns.at(cell[3]), std::stod(cell[7]), 2'000'000 / mesh.routers()});
    EXPECT_NEAR(result.mean_latency / std::stod(cell[8]), 1, 0.02) << lines[line];
  }
}

TEST(Mesh, MatchesBookSimOnDiesAndSharedRouters) {
  std::vector<std::string> lines =
      split(trimmed(contents(source_path("tests/sim/booksim_topologies.csv"))), '\n');
  std::erase_if(lines, [](const std::string& line) { return std::isdigit(line[0]) == 0; });
  ASSERT_GT(lines.size(), 1);
  for (const std::string& line : lines) {
    const std::vector<std::string> cell = split(line, ',');
    const auto whole = [&](size_t column) { return std::stoi(cell[column]); };
    NocConfig noc = router(whole(4), whole(5), whole(6));
    noc.tiles_per_router = whole(1);
    const Topology topology({whole(0), whole(0)}, noc,
                            {.width = whole(2),
                             .height = whole(2),
                             .link_bits = 128,
                             .link_cycles = whole(3),
                             .vc_depth = whole(5)});
    const TrafficResult result =
        run_traffic(topology, {Pattern::kUniform, std::stod(cell[7]), 2'000'000 / topology.mesh().routers()});
    EXPECT_NEAR(result.mean_latency / std::stod(cell[8]), 1, 0.05) << line;
  }
}

TEST(Mesh, SaysWhenItIsSaturatedAndEnds) {
  EXPECT_FALSE(run_traffic({{4, 4}, router(2, 4, 4)}, {Pattern::kUniform, 0.1, 2000}).saturated());
  // Every packet is for one node, whose port takes at most a flit a cycle.
  const TrafficResult result =
      run_traffic({{4, 4}, router(2, 8, 4)},
                  {.pattern = Pattern::kHotspot, .rate = 0.9, .cycles = 2000, .seed = 0, .hotspot_share = 1});
  EXPECT_TRUE(result.saturated());
  EXPECT_GT(result.undelivered, 0);
  EXPECT_NEAR(result.accepted_rate, 1.0 / 16, 0.001);
}

TEST(Mesh, DeliversEveryPacketOnceAndConservesCredits) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const MeshSize mesh{static_cast<int32_t>(random.between(1, 7)),
                        static_cast<int32_t>(random.between(1, 5))};
    const Topology topology = random_topology(mesh, random);
    const NocConfig& noc = topology.noc();
    Network network(topology);
    std::deque<Node> nodes;
    for (int32_t node = 0; node < mesh.routers(); ++node) {
      if (!topology.is_cut_off(mesh.position(node)))
        nodes.emplace_back(network, mesh.position(node), &random);
    }
    std::deque<Route> routes;
    std::vector<std::vector<int64_t>> expected(nodes.size());
    int64_t hops = 0;
    for (int64_t tag = 0; tag < 300; ++tag) {
      Node& sender = nodes[random.below(std::ssize(nodes))];
      std::vector<Attachment> ends;
      for (int64_t draws = random.below(2) == 0 ? 1 : random.between(1, 6); draws > 0; --draws) {
        const int64_t end = random.below(std::ssize(nodes));
        if (std::ranges::count(ends, nodes[end].at) > 0) continue;
        ends.push_back(nodes[end].at);
        expected[end].push_back(tag);
      }
      const auto flits = static_cast<int32_t>(random.between(1, ends.size() > 1 ? noc.vc_depth : 12));
      sender.queue.push_back({.route = routes.emplace_back(topology.route(sender.at.router, ends)).data(),
                              .flits = flits,
                              .tag = tag});
      for_each_exit(routes.back(), [&](Position at, Side side) {
        ASSERT_TRUE(side == kLocal || topology.works({at, side}));
      });
      hops += flits * (std::ssize(routes.back()) - 1);
    }
    run_out(network);
    ASSERT_TRUE(network.at_rest());
    ASSERT_EQ(network.flits().hops(topology.mesh()), hops);
    for (size_t node = 0; node < nodes.size(); ++node) {
      std::ranges::sort(nodes[node].got);
      ASSERT_EQ(nodes[node].got, expected[node]);
    }
  }
}

TEST(Mesh, NamesTheLinksOfADeadlock) {
  const MeshSize mesh{2, 2};
  Network network(Topology(mesh, router(1, 2, 20)));
  const std::vector<Side> round = {kEast, kSouth, kWest, kNorth};
  std::deque<Node> nodes;
  std::deque<Route> routes;
  Position at;
  for (size_t i = 0; i < 4; at = beside(at, round[i++])) {
    nodes.emplace_back(network, at).queue = {
        {.route =
             routes.emplace_back(route_of_paths(mesh, at, {{round[i], round[(i + 1) % 4], kLocal}})).data(),
         .flits = 20}};
  }
  run_out(network);
  EXPECT_FALSE(network.at_rest());
  EXPECT_THAT(network.waits(),
              testing::AllOf(testing::SizeIs(4),
                             testing::Contains("a packet in router (1, 0) waits for the link to (1, 1)")));
}

}  // namespace
}  // namespace tilecast::test
