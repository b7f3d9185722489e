// The two ends of flows, over a real mesh, with receivers that stall.
#include <cstdlib>
#include <deque>
#include <map>
#include <numeric>
#include <set>

#include "sim/interface/endpoint.hpp"
#include "sim/network/network.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

struct NoAlarm final : Alarm {
  void ring(Cycle /*cycle*/) override {}
};

struct Station final : Endpoint {
  Station(const MeshPort& port, const SimulatedStage& stage, Random& stalls)
      : Endpoint(port, stage.messages), ends(stage, *this), random(stalls) {}
  void deliver(int64_t tag, Cycle now) override {
    overtaken += message(tag).offset < latest ? 1 : 0;
    latest = std::max(latest, message(tag).offset);
    Endpoint::deliver(tag, now);
    if (random.below(3) == 0) port().mesh.pause(port().terminal, now + random.below(30));
  }

  FlowEnds ends;

  Random& random;
  int64_t latest = 0;
  int64_t overtaken = 0;
};

TEST(Flows, BringEveryByteOnceAndInOrderThoughPacketsOvertake) {
  constexpr int64_t kPixels = 40;
  int64_t overtaken = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Net net(seed);
    Random& random = net.random();
    const int64_t channels = random.between(1, 20);
    // Every cluster reads the whole input, so one multicast goes from the host to all tiles.
    Arch arch = chip({"tile.crossbar.cols=20"});
    arch.mesh.width = random.between(1, 6);
    arch.noc = {.link_bits = random.between(8, 70),
                .vcs = random.between(1, 5),
                .vc_depth = random.between(2, 8),
                .packet_flits = random.between(2, 9)};
    Program program =
        net.map({net.dense(net.round(net.input({kPixels, channels})), 20 * random.between(1, 6))}, arch);
    Stage& stage = program.stages[0];
    for (Unit& unit : stage.units) unit.ports[0].inlets[0].capacity_pixels = kPixels;
    const Dataflow dataflow(stage);
    Messages messages;
    const Topology topology(program.mesh, arch.noc);
    Network network(topology);
    NoAlarm alarm;
    const Extents extents(stage.flows.size());
    IdVector<ReceiverId, GrantWire> grants(dataflow.receivers.size());
    const SimulatedStage simulated{.program = program,
                                   .topology = topology,
                                   .stage = stage,
                                   .dataflow = dataflow,
                                   .extents = extents,
                                   .grants = grants,
                                   .messages = messages,
                                   .with_values = true};
    std::deque<Station> stations;
    const auto station_at = [&](Attachment at) -> FlowEnds& {
      return stations.emplace_back(MeshPort{at, network, alarm}, simulated, random).ends;
    };
    std::deque<PortBuffer> buffers;
    std::vector<Inflow*> inflows;
    for (const ReceiverId id : dataflow.flows[FlowId(0)].receivers) {
      buffers.emplace_back(channels, Element::kInt8);
      inflows.push_back(
          &station_at(attachment_of(dataflow.receivers[id], stage)).add_inflow(id, buffers.back()));
    }
    std::vector<std::byte> sent(kPixels * channels);
    for (std::byte& byte : sent) byte = static_cast<std::byte>(random.below(256));
    Outflow& outflow = station_at(program.host_ports[0]).add_outflow(FlowId(0));
    std::ranges::copy(sent, outflow.append(kPixels));
    for (int64_t pixel = 0; pixel < kPixels; ++pixel) outflow.produce(1, pixel * 2);
    while (network.next_cycle() != kNever) network.step();
    ASSERT_TRUE(network.at_rest());
    for (Inflow* inflow : inflows) inflow->unload();
    for (const PortBuffer& buffer : buffers)
      ASSERT_TRUE(std::equal(sent.begin(), sent.end(), buffer.pixels.at(0)));
    for (const Station& station : stations) overtaken += station.overtaken;
  }
  EXPECT_GT(overtaken, 0);
}

TEST(TimedCount, TakesRisesInAnyOrder) {
  TimedCount count(1);
  count.add(2, 10);
  count.add(4, 5);
  EXPECT_EQ(count.reaches(5), 5);
  EXPECT_EQ(count.reaches(6), 10);
  EXPECT_EQ(count.reaches(8), kNever);
  EXPECT_EQ(count.at(9), 5);
  EXPECT_EQ(count.at(10), 7);
}

TEST(TimedCount, AgreesWithAPlainListAsItsRingWrapsAndGrows) {
  Random random(0);
  TimedCount count;
  std::multimap<Cycle, int64_t> rises;
  for (Cycle now = 0; now < 400; ++now) {
    for (int64_t more = random.below(3); more > 0; --more)
      count.add(more, rises.emplace(now + random.below(1 + now / 8), more)->first);
    int64_t total = 0;
    int64_t present = 0;
    for (const auto& [cycle, more] : rises) present += cycle <= now ? more : 0;
    ASSERT_EQ(count.at(now), present);
    for (const auto& [cycle, more] : rises) ASSERT_EQ(count.reaches(total += more), cycle <= now ? 0 : cycle);
    ASSERT_EQ(count.reaches(total + 1), kNever);
  }
}

TEST(ByteWork, KeepsItsOrderOnTheSecondThreadAndPassesOnAFailure) {
  struct Log {
    std::vector<int64_t> counts;
    std::set<std::thread::id> threads;
  } log;
  const auto note = [](const ByteWork::Task& task) {
    require(task.count >= 0, "a task failed");
    static_cast<Log*>(task.target)->counts.push_back(task.count);
    static_cast<Log*>(task.target)->threads.insert(std::this_thread::get_id());
  };
  std::vector<int64_t> counts(100'001);
  std::iota(counts.begin(), counts.end(), 0);
  ByteWork work;
  work.use_thread();
  for (const int64_t count : counts) work.add({.run = note, .target = &log, .count = count});
  work.finish();
  EXPECT_EQ(log.counts, counts);
  EXPECT_EQ(log.threads.size(), 2);
  for (const int64_t count : counts) work.add({.run = note, .target = &log, .count = count - 1});
  EXPECT_EQ(refusal([&] { work.finish(); }), "a task failed");
  EXPECT_EQ(log.counts.size(), counts.size());
}

TEST(ByteWork, GivesTheSameOutputsOnOneThreadAndOnTwo) {
  Net net;
  const ValueId x = net.conv(net.round(net.input({1, 4, 48, 48})), 8, 3);
  const ValueId y = net.round(net.op("Add", {x, net.conv(x, 8, 3)}));
  const Program program = net.map({y}, chip({"tile.crossbar={rows: 40, cols: 8}"}));
  const std::vector<Tensors> frames = {net.random_inputs(), net.random_inputs()};
  const Tensors expected = infer(net.convert({y}), frames[1]);
  for (const char* threads : {"1", "2"}) {
    setenv("TILECAST_THREADS", threads, 1);
    EXPECT_EQ(run(program, frames)[1], expected);
  }
  unsetenv("TILECAST_THREADS");
}

}  // namespace
}  // namespace tilecast::test
