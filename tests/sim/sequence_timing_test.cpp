// Cycle counts of attention and of a recurrent cell, worked out by hand.
#include "program/model/schedule.hpp"
#include "report/analysis.hpp"
#include "sim/generation.hpp"
#include "tests/support/sequence_net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// One head of 16 channels, on four tokens.
struct OneHead {
  SequenceNet net;
  ValueId output;
  ValueId logits;

  explicit OneHead(bool is_causal, int64_t tokens = 4) {
    const ValueId x = net.op("Gather", {net.noise({8, 16}), net.input({1, tokens}, DType::kInt64)});
    const auto head = [&] { return net.heads(net.project(x, 16), 1); };
    output = net.attend(head(), head(), head(), is_causal);
    logits = net.project(output, 8);
  }

  Program writer(const Prompt& prompt, const std::vector<std::string>& settings) const {
    Model model = net.convert({logits});
    model.prompt = prompt;
    std::vector<std::string> notes;
    return map_model(model, chip(settings), notes);
  }
};

/// How long each firing of the last unit takes on each engine.
struct LastUnitsWork final : Observer {
  UnitId last;
  std::map<Engine, Shape> cycles;

  explicit LastUnitsWork(const Program& program) : last(std::ssize(program.stages[0].units) - 1) {
    simulate(program, {.observer = this});
  }
  void work(UnitId unit, Engine engine, Range range, int64_t /*frame*/, Cycle /*now*/) override {
    if (unit == last) cycles[engine].push_back(range.size());
  }
};

std::vector<std::string> with_engine(std::vector<std::string> settings = {}) {
  extend(settings, {"tile_types.engine={count: 1, compute: none, matrix_macs: 1}", "tile.mvm_cycles=10",
                    "tile.vector_lanes=16"});
  return settings;
}

TEST(AttentionTiming, AnEngineTakesTwoProductsForEachKey) {
  const OneHead head(false);
  const Program program = head.net.map({head.output}, chip(with_engine()));
  LastUnitsWork work(program);
  EXPECT_EQ(work.cycles[Engine::kCrossbar], Shape(4, 4 * (16 + 16)));
  // Two passes to round each of the query, a key and a value; three for the scores; one for the result. The
  // first query finds all four keys new.
  EXPECT_THAT(work.cycles[Engine::kVector], ElementsAre(2 + 4 * 4 + 3 + 1, 6, 6, 6));
  EXPECT_EQ(run_program(program, 1, std::nullopt).steady.interval_cycles, 4 * 128);
}

TEST(AttentionTiming, ACausalQuerySkipsTheKeysAfterIt) {
  const OneHead head(true);
  const Program program = head.net.map({head.output}, chip(with_engine()));
  LastUnitsWork work(program);
  EXPECT_THAT(work.cycles[Engine::kCrossbar], ElementsAre(32, 64, 96, 128));
  EXPECT_EQ(work.cycles[Engine::kVector], Shape(4, 2 + 4 + 3 + 1));
  EXPECT_EQ(program.layers.back().macs, 320);
  EXPECT_EQ(run_program(program, 1, std::nullopt).steady.interval_cycles, 320);
}

TEST(AttentionTiming, ACrossbarIsWrittenOnceAndReadTwiceForEachQuery) {
  const OneHead head(false);
  const Program program =
      head.net.map({head.output}, chip({"tile.mvm_cycles=10", "tile.write_cycles=50",
                                        "tile.crossbar={rows: 32, cols: 16}", "tile.array.endurance=800"}));
  EXPECT_THAT(LastUnitsWork(program).cycles[Engine::kCrossbar], ElementsAre(4 * 2 * 50 + 20, 20, 20, 20));
  // Each of a batch's 8 frames writes the cells again.
  EXPECT_EQ(worst_wear(program, Schedule(program)).value_or(Wear()).batches, 100);
  const Measurements measured = run_program(program, 1, std::nullopt);
  const Analysis analysis(program, &measured);
  // Four keys and four values of 16 weights, in four cells each.
  EXPECT_NEAR(analysis.costs.energy_uj.parts[static_cast<size_t>(Spent::kWrites)].amount * 1e6,
              analysis.hardware.types[0].price(Priced::kCellWritePj, int64_t{8 * 16 * 4}), 1e-6);
}

TEST(AttentionTiming, KeysThatACrossbarCannotHoldAreWrittenForEachQuery) {
  const OneHead head(false);
  // The keys take 16 rows, and the values 4 more.
  const Program program = head.net.map({head.output}, chip({"tile.mvm_cycles=10", "tile.write_cycles=50",
                                                            "tile.crossbar={rows: 19, cols: 16}"}));
  EXPECT_EQ(LastUnitsWork(program).cycles[Engine::kCrossbar], Shape(4, 4 * 2 * 50 + 20));
}

TEST(AttentionTiming, EachTokenTakesOneKeyLongerThanTheLast) {
  const Program program =
      OneHead(true, 6).writer({.tokens = {1, 2, 3}, .new_tokens = 4, .contexts = {5, 16}}, with_engine());
  const Generation made = measure_generation(program, nullptr, {}).generation.value_or(Generation());
  const Cycle fourth = made.token_cycles.at(0);
  EXPECT_THAT(made.token_cycles, ElementsAre(fourth, fourth + 32, fourth + 2 * 32));
  EXPECT_THAT(made.context_cycles, ElementsAre(fourth + 32, fourth + 12 * 32));
  EXPECT_EQ(cache_bytes(program), 16 * (16 + 16 + 4 + 4));
}

TEST(AttentionTiming, ACacheInAMemoryIsReadForEachToken) {
  const Prompt prompt{.tokens = {1, 2}, .contexts = {1000, 2000}};
  const std::vector<std::string> settings = {
      "tile.matrix_macs=4096", "tile.vector_lanes=4096", "tile.buffer_kib=16",
      "memories.slow={kind: sram, gb_per_s: 1, mib: 1, holds: [cache], ports: [south 0]}"};
  const Generation made = measure_generation(OneHead(true, 2).writer(prompt, settings), nullptr, {})
                              .generation.value_or(Generation());
  // A thousand more tokens of 40 bytes, at a byte a cycle.
  EXPECT_NEAR(static_cast<double>(made.context_cycles.at(1) - made.context_cycles.at(0)), 40'000, 100);
}

TEST(AttentionTiming, ACacheThatDoesNotFitIsNamedWithItsSize) {
  const OneHead head(true, 2);
  const Prompt prompt{.tokens = {1, 2}, .contexts = {32768}};
  EXPECT_THAT(refusal([&] { head.writer(prompt, {"tile.buffer_kib=64"}); }),
              HasSubstr("key-value cache of 32768 tokens, of the 1280 KiB"));
  EXPECT_THAT(
      refusal([&] {
        head.writer(prompt, {"tile.buffer_kib=64", "memories.m={kind: sram, mib: 1, holds: [cache]}"});
      }),
      HasSubstr("memories.m.mib is 1, but the key-value cache takes 1.25 MiB"));
}

TEST(RecurrentTiming, AStepGoesOnceRoundTheLoop) {
  const auto latency = [](int64_t steps) {
    SequenceNet net;
    const ValueId y = net.recur("RNN", net.input({steps, 1, 8}), 8);
    const Program program =
        net.map({y}, chip({"tile.mvm_cycles=10", "mesh={width: 6, height: 1}",
                           "mapping.places={'0,0,0,0': [0, 0], '1,0,0,0': [1, 0], '2,0,0,0': [2, 0], "
                           "'3,0,0,0': [3, 0], '4,0,0,0': [4, 0], '5,0,0,0': [5, 0]}"}));
    return simulate(program, {}).cycles;
  };
  // The loop is the last three tiles. A packet of 2 flits takes 11 cycles to the next, and 15 back over two
  // links. The unit that carries the state takes 2 passes, the rounding 2, and the product 10 cycles and a
  // pass.
  EXPECT_EQ(latency(41) - latency(40), 2 + 11 + 2 + 11 + 10 + 1 + 15);
}

}  // namespace
}  // namespace tilecast::test
