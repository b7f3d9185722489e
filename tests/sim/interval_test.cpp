// The interval's estimate and its bound, and packets that wait to be filled.
#include "sim/interval.hpp"

#include <cstdlib>

#include "program/model/bound.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// Of `frames` ends, at `end_of`. Two flows of 1,000 bytes a frame send a frame in `first` and `second`
/// cycles.
template <class End>
IntervalEstimate estimate_of(int64_t frames, Cycle first, Cycle second, const End& end_of,
                             bool trusts_ends = false) {
  IntervalMeter meter(IdVector<FlowId, int64_t>(2, 1000));
  for (int64_t frame = 1; frame <= frames; ++frame) {
    Counters counters{.frames = frame, .cycles = end_of(frame)};
    for (const Cycle pace : {first, second})
      counters.flows.push_back({.bytes = counters.cycles * 1000 / pace});
    meter.add(counters);
  }
  return meter.estimate(trusts_ends);
}

TEST(Interval, IsExactOnceARoundOfGapsHasComeTwice) {
  // Gaps of 700 and 1,300 cycles take turns.
  const auto end_of = [](int64_t frame) { return 5000 + 1000 * frame + 300 * (frame % 2); };
  EXPECT_FALSE(estimate_of(4, 1000, 1000, end_of).is_exact);
  const IntervalEstimate estimate = estimate_of(5, 1000, 1000, end_of);
  EXPECT_TRUE(estimate.is_exact);
  EXPECT_EQ(estimate.cycles, 1000);
  EXPECT_EQ(estimate.uncertainty, 0);
}

TEST(Interval, LiesWithinItsUncertaintyIfFramesEndInBunches) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Random random(seed);
    const IntervalEstimate estimate =
        estimate_of(24, 1000, 1000, [&](int64_t frame) { return 5000 + 1000 * frame + random.below(800); });
    EXPECT_NEAR(estimate.cycles, 1000, estimate.uncertainty + 1e-6) << seed;
    EXPECT_LT(estimate.uncertainty, 50) << seed;
  }
}

TEST(Interval, IsUncertainWhileAFlowRunsAheadIntoItsBuffer) {
  // The two flows send a frame in 2 / (1 / 800 + 1 / 1000) = 889 cycles, and half of the difference is 56.
  Random random(0);
  const auto end_of = [&](int64_t frame) { return 5000 + 1000 * frame + random.below(200); };
  const IntervalEstimate estimate = estimate_of(24, 800, 1000, end_of);
  EXPECT_NEAR(estimate.cycles, 1000, 20);
  EXPECT_NEAR(estimate.uncertainty, 56, 5);
  EXPECT_LT(estimate_of(24, 800, 1000, end_of, true).uncertainty, 20);
}

TEST(Interval, TakesThePaceOfEvenFlowsIfOnlyBunchesSetTheEndsApart) {
  // Of the last eight ends, the first is 400 cycles late and the last as early. Their line has 933 cycles a
  // frame, with a standard error of 23, which leaves 44 of the difference.
  const auto end_of = [](int64_t frame) {
    return 1000 * frame + (frame == 5 ? 400 : frame == 12 ? -400 : 0);
  };
  const IntervalEstimate estimate = estimate_of(12, 1000, 1000, end_of);
  EXPECT_NEAR(estimate.cycles, 1000, 1e-6);
  EXPECT_NEAR(estimate.uncertainty, 44, 1);
}

TEST(Interval, IsDroppedIfTheRunBesideItFails) {
  Net net;
  const Program program = net.map({net.conv(net.round(net.input({1, 16, 32, 32})), 16, 3)}, chip());
  setenv("TILECAST_THREADS", "2", 1);
  // The first fails before the other thread has been given the lone frame, and the second after.
  for (const std::string_view failing : {"latency", "frames"}) {
    const Progress progress = [&](std::string_view task, double, int64_t) {
      require(task != failing, "it failed");
    };
    EXPECT_EQ(refusal([&] { measure(program, 2, nullptr, progress); }), "it failed");
  }
  unsetenv("TILECAST_THREADS");
}

TEST(Interval, AsksForItsFramesInFlightOnlyWhenTheHostIsRunningOut) {
  Net net;
  // 64 pixels of 16 bytes, which pass a host port of one byte a cycle long before the first frame ends.
  const Program program =
      net.map({net.conv(net.round(net.input({1, 16, 8, 8})), 1)},
              chip({"tile.mvm_cycles=1", "host.bytes_per_cycle=1", "host.latency_cycles=20000"}));
  struct Sent final : Observer {
    void carry(FlowId flow, int64_t more, Range /*cycles*/) override {
      bytes += flow == FlowId(0) ? more : 0;
    }
    int64_t bytes = 0;
  } sent;
  int64_t sent_when_asked = 0;
  const Counters late = simulate(
      program, {.frames = 30, .frames_in_flight = 5, .observer = &sent, .later_frames_in_flight = [&] {
                  sent_when_asked = sent.bytes;
                  return 30;
                }});
  // Three of the five frames, in packets of 112 bytes.
  EXPECT_EQ(sent_when_asked, ceil_div(3 * 1024, 112) * 112);
  EXPECT_EQ(late.cycles, simulate(program, {.frames = 30, .frames_in_flight = 30}).cycles);
}

TEST(Bound, CountsWhatEveryMappingMustDo) {
  Net net;
  // 64 windows of 32 x 32 weights, and 2,048 bytes each way.
  const ValueId y = net.conv(net.round(net.input({1, 32, 8, 8})), 32);
  const auto bound_with = [&](const std::vector<std::string>& settings) {
    return interval_bound(net.map({y}, chip(settings))).cycles;
  };
  EXPECT_EQ(bound_with({"tile.mvm_cycles=100"}), 64 * 100);
  EXPECT_EQ(bound_with({"host.bytes_per_cycle=0.25"}), 2048 * 4);
  EXPECT_EQ(bound_with({"tile.mvm_cycles=100", "tile.crossbar={rows: 64, cols: 32}", "mesh=2x2",
                        "mapping.replicate=true"}),
            64 * 100 / (2 * 4));
}

TEST(Bound, CountsTheWeightsThatTheChipCannotHold) {
  Net net;
  const ValueId y = net.dense(net.dense(net.dense(net.round(net.input({1, 32})), 32), 32), 32);
  const Program program = net.map({y}, chip({"tile.crossbar={rows: 32, cols: 32}", "tile.weight_banks=1",
                                             "mesh=1x1", "mapping.batch=2", "host.bytes_per_cycle=1"}));
  EXPECT_EQ(interval_bound(program).cycles, 2 * 32 * 32 / 2);
}

TEST(Packets, WaitForMorePixelsButNotForEver) {
  Net net;
  // 64 pixels of 4 bytes, one every 32 cycles, over links of 16 bytes.
  Program program = net.map({net.conv(net.round(net.input({1, 4, 8, 8})), 4)},
                            chip({"tile.mvm_cycles=32", "noc.link_bits=128"}));
  const FlowId id(1);
  Flow& flow = program.stages[0].flows[id];
  ASSERT_EQ(flow.kind, FlowKind::kOutput);
  flow.queue_pixels = 64;
  const auto flits_with = [&](int64_t pixels, Cycle hold) {
    flow.gather_pixels = pixels;
    flow.hold_cycles = hold;
    return simulate(program, {}).flows[id].flits;
  };
  EXPECT_EQ(flits_with(1, 0), 64 * 2);
  EXPECT_EQ(flits_with(8, 1000), 8 * 3);
  // The last packet ends the frame with 4 pixels.
  EXPECT_EQ(flits_with(12, 1000), 5 * 4 + 2);
  EXPECT_EQ(flits_with(8, 40), 32 * 2);
}

}  // namespace
}  // namespace tilecast::test
