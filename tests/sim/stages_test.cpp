// Cycle counts worked out by hand, as in timing_test.cpp.
#include "program/io/program_file.hpp"
#include "program/model/schedule.hpp"
#include "report/figures.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// A stage for each of these products, on one tile beside the host's port.
Program chain(const Shape& widths, std::vector<std::string> settings) {
  Net net;
  ValueId x = net.round(net.input({1, widths[0]}));
  for (size_t i = 1; i < widths.size(); ++i) x = net.dense(x, widths[i]);
  settings.insert(settings.begin(), {"mesh=1x1", "tile.mvm_cycles=10", "mapping.batch=4"});
  return net.map({x}, chip(settings));
}

Measurements two_stages(const std::vector<std::string>& settings, int64_t frames = 1) {
  return run_program(chain({16, 16, 8}, settings), frames, std::nullopt);
}

TEST(Stages, AreEachProgrammedBeforeTheyRun) {
  // A tile's call for weights takes 1 cycle, and their first packet 13. Its 16 rows take 2 cycles each. It
  // then calls for its input, which takes 7, and reads for 10. The last output takes 8 more.
  EXPECT_EQ(two_stages({"tile.write_cycles=2"}).latency_cycles, 2 * (1 + 13 + 32 + 1 + 7 + 10) + 8);
  // With writes that take no time, 256 and 128 bytes come in 19 and 10 flits.
  EXPECT_EQ(two_stages({"tile.write_cycles=0"}).latency_cycles, 19 + 10 + 2 * (1 + 5 + 1 + 7 + 10) + 8);
}

TEST(Stages, SpreadThatCostOverABatch) {
  const Measurements measured = two_stages({"tile.write_cycles=100"}, 9);
  // The 4 pixels of a batch come in one packet of 5 flits.
  const Cycle batch = 2 * (1 + 13 + 1600 + 1 + 10 + 4 * 10);
  EXPECT_EQ(measured.steady.interval_cycles, ceil_div(batch, 4));
  EXPECT_EQ(measured.run.cycles, 2 * batch + measured.latency_cycles);
  EXPECT_THAT(measured.steady.bottleneck.name, HasSubstr("programming"));
}

TEST(Stages, AreLoadedIntoOneBankWhileAnotherIsRead) {
  const auto latency = [](int64_t banks, int64_t write_cycles) {
    const Program program =
        chain({16, 16, 16, 16}, {"tile.mvm_cycles=100", fmt::format("tile.weight_banks={}", banks),
                                 fmt::format("tile.write_cycles={}", write_cycles)});
    return run_program(program, 1, std::nullopt).latency_cycles;
  };
  const Cycle load = 1 + 13 + 32;
  // The host sends a stage's input in the cycle after it is called for, or has been made.
  const Cycle work = 1 + 7 + 100 + 1 + 7;
  EXPECT_EQ(latency(1, 2), 3 * (load + 1 + 7 + 100) + 8);
  // Only the first load is waited for; or, with slow writes, only the last stage's work.
  EXPECT_EQ(latency(2, 2), load + 3 * work);
  EXPECT_EQ(latency(2, 10), 1 + 13 + 3 * 160 + work);
  // With a bank for each stage, nothing is ever loaded.
  EXPECT_EQ(latency(3, 10), 3 * work);
}

TEST(Stages, KeepTheIntervalOverManyBatches) {
  for (const char* banks : {"tile.weight_banks=1", "tile.weight_banks=2", "tile.weight_banks=3"}) {
    const Program program = chain({16, 40, 8, 30, 16, 5},
                                  {banks, "tile.write_cycles=3", "memories.dram={kind: ddr4, gb_per_s: 4}"});
    const Measurements measured = run_program(program, 44, std::nullopt);
    const Cycle first = run_program(program, 4, std::nullopt).run.cycles;
    EXPECT_NEAR(measured.run.cycles - first, 40 * measured.steady.interval_cycles, 40) << banks;
  }
}

TEST(Memories, DeliverWeightsAtTheirRateAfterTheirLatency) {
  const Measurements measured =
      two_stages({"tile.write_cycles=0", "memories.dram={kind: ddr4, gb_per_s: 4, latency_ns: 60}"});
  // As from the host, but for 384 bytes at 4 a cycle, and the latency of each load.
  EXPECT_EQ(measured.latency_cycles, 19 + 10 + 2 * (1 + 5 + 1 + 7 + 10) + 8 + 384 / 4 + 2 * 60);
}

TEST(Memories, ChargeForShortReads) {
  const auto cycles = [](const std::string& kind) {
    const Program program =
        chain({2, 4, 1}, {"memories.m={holds: [weights], gb_per_s: 1, kind: " + kind + "}"});
    return memory_cycles(program, Schedule(program)).front();
  };
  // Matrices of 8 and 4 bytes each take a burst of an SRAM, and the opening of a DRAM's page.
  EXPECT_EQ(cycles("sram"), 2 * 16);
  EXPECT_EQ(cycles("ddr4"), 2 * 128);
}

TEST(Memories, RefuseWhatCannotBe) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{m: {kind: ddr4, mib: 0.001}}", "memories.m.mib is 0.001, but it needs 0.005 MiB"},
      {"{m: {mib: 1}}", "memories.m.kind is missing"},
      {"{m: {kind: ddr4}, n: {kind: hbm2}}", "memories.m.holds and memories.n.holds both have weights"},
      {"{m: {kind: sram, ports: [west 0]}}", "west 0 is also in host.ports"},
      {"{m: {kind: sram, ports: [south 1]}}", "memories.m.ports"},
      {"{m: {kind: sram, gb_per_z: 1}}", "did you mean 'memories.m.gb_per_s'?"},
  };
  for (const auto& [memories, message] : cases) {
    const std::string setting = "memories=" + memories;
    EXPECT_THAT(refusal([&] { chain({64, 64, 16}, {setting}); }), HasSubstr(message));
  }
}

TEST(Host, TakesACycleForEachOpsPerCycle) {
  const auto timed = [](const std::string& ops) {
    Net net;
    const ValueId y = net.dense(net.dense(net.round(net.input({1, 16})), 8), 100);
    const Arch arch =
        chip({"tile.mvm_cycles=10", "mapping.host_operators=[MatMul1]", "host.ops_per_cycle=" + ops});
    return run_program(net.map({y}, arch), 1, std::nullopt);
  };
  // 800 MACs are 1,600 operations.
  EXPECT_EQ(timed("free").latency_cycles, 25);
  EXPECT_EQ(timed("4").latency_cycles, 25 + 400);
  EXPECT_EQ(timed("4").steady.interval_cycles, 400);
  EXPECT_EQ(timed("4").steady.bottleneck.kind, BottleneckKind::kHost);
}

TEST(Stages, WarnOfCellsThatWearOutWithinAYear) {
  const auto summary = [](const std::string& endurance) {
    const Scratch scratch;
    return tilecast({"run", "--timing-only", "--set", "mesh=2x2", "--set",
                     "tile.array.endurance=" + endurance, "-o", scratch / "out"});
  };
  EXPECT_THAT(summary("auto").out, HasSubstr("endurance"));
  EXPECT_THAT(summary("1e16").out, testing::Not(HasSubstr("endurance")));
}

TEST(Stages, SplitALayerThatIsLargerThanTheChip) {
  Net net;
  // Two clusters of five tiles, on a chip of two.
  const ValueId y = net.dense(net.round(net.input({3, 40})), 6);
  Program program = net.map(
      {y}, chip({"mesh=2x1", "tile.crossbar={rows: 8, cols: 4}", "mapping.tiling=dense", "mapping.batch=2"}));
  const std::vector<StageFigures> stages = stage_figures(program, Schedule(program));
  ASSERT_GE(stages.size(), 4);
  EXPECT_EQ(stages[0].spilled_bytes, 3 * 4 * 4);
  EXPECT_EQ(stages[1].restored_bytes, 3 * 4 * 4);
  const std::vector<Tensors> frames = {net.random_inputs(), net.random_inputs(), net.random_inputs()};
  const std::vector<Tensors> outputs = run(program, frames);
  for (size_t frame = 0; frame < frames.size(); ++frame)
    EXPECT_EQ(outputs[frame], infer(net.convert({y}), frames[frame]));
  std::swap(program.stages[0], program.stages[1]);
  EXPECT_THAT(refusal([&] { validate(program); }), HasSubstr("no earlier stage spills"));
}

TEST(Stages, AreAnnouncedInTheSummaryAndTheResult) {
  const Scratch scratch;
  const Finished done =
      tilecast({"run", "--set", "mesh=2x2", "--verify", "--frames", "10", "-o", scratch / "out"});
  EXPECT_EQ(done.status, 0) << done.err;
  EXPECT_THAT(done.out, HasSubstr("STAGED      the model does not fit"));
  EXPECT_THAT(contents(scratch / "out/result.json"), HasSubstr("\"reload_cycles\""));
}

}  // namespace
}  // namespace tilecast::test
