// Cycle counts worked out by hand. A packet of L flits takes 4H + L + 5 cycles over H links, a flit holds 16
// bytes, the host hangs on router (0, 0), a product takes 10 cycles and a vector pass 1.
#include "program/io/program_file.hpp"
#include "report/notes.hpp"
#include "support/error.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// Matrix products of these widths, one after another, on each of `pixels` pixels.
Measurements timed(int64_t pixels, const Shape& widths, std::vector<std::string> settings = {},
                   int64_t frames = 1) {
  Net net;
  ValueId x = net.round(net.input({pixels, widths[0]}));
  for (size_t i = 1; i < widths.size(); ++i) x = net.dense(x, widths[i]);
  settings.insert(settings.begin(), "tile.mvm_cycles=10");
  return run_program(net.map({x}, chip(settings)), frames, std::nullopt);
}

TEST(Timing, OneTile) {
  // 2 flits in, the product, a pass, 2 flits out.
  EXPECT_EQ(timed(1, {16, 8}).latency_cycles, 7 + 10 + 1 + 7);
  // 8 channels take 4 passes of 2 lanes.
  EXPECT_EQ(timed(1, {16, 8}, {"tile.vector_lanes=2"}).latency_cycles, 7 + 10 + 4 + 7);
}

TEST(Timing, TwoTiles) {
  const Measurements measured = timed(1, {16, 16, 8});
  EXPECT_EQ(measured.latency_cycles, 7 + 11 + 11 + 11 + 11);
  EXPECT_EQ(measured.run.flits.hops({2, 1}), 2 + 2);
}

TEST(Timing, AMerge) {
  // The 3-flit multicast reaches the child at 12, its 32 bytes of sums take 12, and the root adds them in one
  // pass.
  const Measurements measured = timed(1, {32, 8}, {"tile.crossbar.rows=16"});
  EXPECT_EQ(measured.latency_cycles, 12 + 11 + 12 + 1 + 7);
  EXPECT_EQ(measured.run.flits.hops({2, 1}), 3 + 3);
}

TEST(Timing, FramesFollowEachOtherAtTheCrossbarsPace) {
  const Measurements measured = timed(50, {16, 16, 8}, {}, 3);
  EXPECT_EQ(measured.steady.interval_cycles, 50 * 10);
  EXPECT_EQ(measured.run.cycles, measured.latency_cycles + 2 * 500);
  EXPECT_EQ(measured.run.units[UnitId(1)].busy_cycles, 3 * 500);
  EXPECT_EQ(measured.steady.bottleneck.kind, BottleneckKind::kTile);
}

TEST(Timing, OnePixelFramesOverlapToo) {
  EXPECT_EQ(timed(1, {16, 16, 16, 16, 8}).steady.interval_cycles, 10);
}

TEST(Timing, OneReadOfSeveralCopiesCanServeSeveralFrames) {
  const Measurements measured = timed(
      1, {4, 4}, {"tile.crossbar={rows: 16, cols: 16}", "mapping.replicate=true", "tile.mvm_cycles=100"});
  const std::vector<Range>& frames = measured.busy_runs[0].units[UnitId(0)].frames;
  ASSERT_EQ(frames.size(), kTimelineFrames);
  EXPECT_EQ(frames[3].begin, frames[0].begin);
  EXPECT_EQ(frames[4].begin, frames[0].begin + 100);
}

TEST(Timing, ANarrowLinkSetsThePace) {
  // Each pixel is 14 bytes: two packets of a header and 7 one-byte flits.
  const SteadyState steady = timed(50, {14, 1}, {"noc.link_bits=8"}).steady;
  EXPECT_EQ(steady.interval_cycles, 50 * 16);
  EXPECT_EQ(steady.bottleneck.kind, BottleneckKind::kLink);
}

TEST(Timing, ASlowHostSetsThePaceInEitherDirection) {
  for (const Shape& widths : {Shape{16, 2}, Shape{2, 16}}) {
    const Measurements measured = timed(50, widths, {"host.bytes_per_cycle=0.5"}, 8);
    EXPECT_NEAR(measured.steady.interval_cycles, 50 * 32, 8);
    EXPECT_EQ(measured.steady.bottleneck.kind, BottleneckKind::kHost);
    EXPECT_EQ(measured.run.units[UnitId(0)].blocked_cycles > 0, widths[1] == 16);
  }
}

TEST(Timing, TheHostsLatencyCountsBothWaysAndLeavesThePace) {
  const Measurements measured = timed(1, {16, 8}, {"host.latency_cycles=100"});
  EXPECT_EQ(measured.latency_cycles, 100 + 25 + 100);
  EXPECT_EQ(measured.steady.interval_cycles, 10);
}

TEST(Timing, TwoHostPortsShareOneTensor) {
  for (const Shape& widths : {Shape{16, 2}, Shape{2, 16}})
    EXPECT_NEAR(
        timed(50, widths, {"host={bytes_per_cycle: 0.5, ports: [west 0, north 0]}"}).steady.interval_cycles,
        50 * 16, 8);
}

TEST(Timing, SumsOnAMeshOfTheirOwnLeaveTheRootsPortToItsInput) {
  // The root hears 28 bytes of input and 28 of sums for each pixel: 32 one-byte flits of each.
  std::vector<std::string> settings = {"tile.crossbar.rows=14", "noc.link_bits=8"};
  EXPECT_GE(timed(50, {28, 7}, settings).steady.interval_cycles, 50 * 64);
  settings.emplace_back("noc.merge_network=separate");
  EXPECT_NEAR(timed(50, {28, 7}, settings).steady.interval_cycles, 50 * 32, 16);
}

TEST(Sums, TravelInTheirOwnWidth) {
  // 8 sums of 16 bits are one flit, where 32 bits take two.
  EXPECT_EQ(timed(1, {32, 8}, {"tile.crossbar.rows=16", "tile.sum_bits=16"}).run.flits.hops({2, 1}), 3 + 2);
}

TEST(Sums, SaturateAndAreReportedIfTheyOverflow) {
  Net net;
  const ValueId y =
      net.round(net.op("MatMul", {net.round(net.input({1, 2})), net.weights({2, 2}, {1, 1, 100, -100})}), 64);
  const auto result = [&](int bits) {
    const Program program =
        net.map({y}, chip({"tile.crossbar.rows=1", "tile.sum_bits=" + std::to_string(bits)}));
    std::vector<float> values;
    const FrameIo io{[](int64_t /*frame*/) {
                       return Tensors{floats({1, 2}, {0, 64})};
                     },
                     [&](int64_t /*frame*/, const Tensors& outputs) { values = outputs[0].to<float>(); }};
    const Measurements measured = run_program(program, 1, io);
    const std::string note = run_notes(Analysis(program, &measured), false).front();
    return std::pair(values, note);
  };
  EXPECT_THAT(result(14), testing::Pair(ElementsAre(6400, -6400), testing::Not(HasSubstr("OVERFLOW"))));
  EXPECT_THAT(result(13),
              testing::Pair(ElementsAre(4096, -4096),
                            testing::AllOf(HasSubstr("OVERFLOW: 2 sums"), HasSubstr("at least 14"))));
}

TEST(Progress, MovesWithinOneFrame) {
  Net net;
  const Program program = net.map({net.dense(net.round(net.input({200, 112})), 1)}, chip());
  std::vector<double> shown;
  run_program(program, 1, std::nullopt, [&](std::string_view task, double done, int64_t /*total*/) {
    if (task == "latency") shown.push_back(done);
  });
  // Each pixel fills a packet, and every 64th packet is reported.
  EXPECT_THAT(shown, ElementsAre(0.32, 0.64, 0.96));
}

TEST(Stall, NamesTheCycleOfWaits) {
  Net net;
  const ValueId x = net.conv(net.round(net.input({1, 2, 8, 8})), 2);
  Program program = net.map({net.round(net.op("Add", {net.conv(net.conv(x, 2, 3), 2, 3), x}))}, chip());
  Inlet& residual = program.stages[0].units.back().ports.back().inlets[0];
  residual.capacity_pixels = program.stages[0].flows[residual.flow].queue_pixels = 2;
  EXPECT_THAT(
      [&] { run_program(program, 1, std::nullopt); },
      testing::ThrowsMessage<CheckError>(testing::AllOf(
          HasSubstr("stalled in frame 0"), HasSubstr("from tile 0,0,0,0 waits for the vector unit of tile "
                                                     "2,0,0,0 at (1, 1) to free its buffer of 2 pixels"))));
}

TEST(Values, ComeFromTheTilesOwnWeights) {
  Net net;
  const ValueId y = net.dense(net.round(net.input({4, 32})), 8);
  Program program = net.map({y}, chip({"tile.crossbar.rows=16"}));
  const Tensors inputs = net.random_inputs();
  const Tensors expected = infer(net.convert({y}), inputs);
  EXPECT_EQ(run(program, {inputs})[0], expected);
  program.stages[0].units.back().matrix->weights = Tensor(DType::kInt8, {16, 8});
  EXPECT_NE(run(program, {inputs})[0], expected);
}

TEST(Units, ShareTheEnginesOfOneTile) {
  Net net;
  const ValueId y = net.dense(net.dense(net.round(net.input({50, 16})), 16), 8);
  Program program = net.map({y}, chip({"tile.mvm_cycles=10"}));
  Stage& stage = program.stages[0];
  stage.units.back().position = {0, 0};
  for (Flow& flow : stage.flows)
    flow.route = xy_route(program.mesh, {0, 0}, {{{0, 0}, flow.kind == FlowKind::kOutput ? kWest : kLocal}});
  validate(program);
  EXPECT_NEAR(run_program(program, 1, std::nullopt).steady.interval_cycles, 2 * 50 * 10, 10);
  const Tensors inputs = net.random_inputs();
  EXPECT_EQ(run(program, {inputs})[0], infer(net.convert({y}), inputs));
}

}  // namespace
}  // namespace tilecast::test
