// Cycle counts worked out by hand, as in timing_test.cpp.
#include "program/io/program_file.hpp"
#include "report/figures.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

Measurements two_stages(const std::string& setting, int64_t frames = 1) {
  Net net;
  const ValueId y = net.dense(net.dense(net.round(net.input({1, 16})), 16), 8);
  return run_program(net.map({y}, chip({"mesh=1x1", "tile.mvm_cycles=10", "mapping.batch=4", setting})),
                     frames, std::nullopt);
}

TEST(Stages, AreEachProgrammedBeforeTheyRun) {
  // Each stage runs for 25 cycles. Its 16 rows take 2 cycles each; or its 256 or 128 bytes take 19 or 10
  // flits.
  EXPECT_EQ(two_stages("tile.write_cycles=2").latency_cycles, 2 * (32 + 25));
  EXPECT_EQ(two_stages("tile.write_cycles=0").latency_cycles, 19 + 10 + 2 * 25);
}

TEST(Stages, SpreadThatCostOverABatch) {
  const Measurements measured = two_stages("tile.write_cycles=100", 9);
  // The 4 pixels of a batch come in one packet, which is 3 flits longer than that of one pixel.
  const Cycle batch = 2 * (1600 + 25 + 3 + 3 * 10);
  EXPECT_EQ(measured.steady.interval_cycles, batch / 4);
  EXPECT_EQ(measured.run.cycles, 2 * batch + measured.latency_cycles);
  EXPECT_THAT(measured.steady.bottleneck.name, HasSubstr("programming"));
}

TEST(Stages, SplitALayerThatIsLargerThanTheChip) {
  Net net;
  // Two clusters of five tiles, on a chip of two.
  const ValueId y = net.dense(net.round(net.input({3, 40})), 6);
  Program program = net.map(
      {y}, chip({"mesh=2x1", "tile.crossbar={rows: 8, cols: 4}", "mapping.tiling=dense", "mapping.batch=2"}));
  const std::vector<StageFigures> stages = stage_figures(program);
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
