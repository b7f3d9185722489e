// A random sequence model on a random chip gives what `infer` does, is near its nodes' own result, and never
// stalls.
#include "driver/generation.hpp"
#include "mapper/noc_mapper/buffers.hpp"
#include "ops/probe.hpp"
#include "program/io/program_file.hpp"
#include "program/model/bound.hpp"
#include "report/analysis.hpp"
#include "sim/generation.hpp"
#include "tests/support/random_chip.hpp"
#include "tests/support/sequence_net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// Attention and a gated product, each with a norm before it and a sum after it.
ValueId random_block(SequenceNet& net, ValueId x, bool is_causal, std::optional<ValueId> others = {}) {
  Random& random = net.random();
  const Shape shape = net.shape_of(x);
  const int64_t key_heads = random.between(1, 3);
  const int64_t heads = key_heads * random.between(1, 3);
  const int64_t width = random.between(1, 6);
  const int64_t bits = random.below(4) == 0 ? 7 : 8;
  const ValueId normal =
      random.below(2) == 0 ? net.rms_norm(x)
                           : net.op("LayerNormalization", {x, net.noise({shape[2]}), net.noise({shape[2]})});
  const ValueId source = others.value_or(normal);
  const int64_t keys = net.shape_of(source)[1];
  ValueId queries = net.heads(net.project(normal, heads * width, bits), heads);
  if (random.below(2) == 0) queries = net.op("Mul", {queries, net.noise({shape[1], width})});
  std::optional<ValueId> bias;
  if (random.below(3) == 0) bias = net.noise({random.below(2) == 0 ? 1 : heads, shape[1], keys});
  const ValueId key_rows = net.heads(net.project(source, key_heads * width), key_heads);
  const ValueId value_rows = net.heads(net.project(source, key_heads * random.between(1, 6)), key_heads);
  x = net.op("Add",
             {x, net.project(net.attend(queries, key_rows, value_rows, is_causal && keys >= shape[1], bias),
                             shape[2])});
  if (random.below(2) == 0) return x;
  const ValueId gate = net.project(net.rms_norm(x), 9);
  return net.op("Add", {x, net.project(net.op("Mul", {gate, net.op("Sigmoid", {gate})}), shape[2])});
}

/// Pace and caps have tests of their own. A loop needs room for its matrix.
Arch chip_for_sequences(Random& random) {
  Arch arch = random_chip(random);
  arch.mapping.frames_per_second = arch.mapping.power_w = std::nullopt;
  arch.mapping.tile_type.clear();
  arch.mapping.effort = MappingEffort::kBasic;
  if (arch.tile.buffer_kib) *arch.tile.buffer_kib *= 2;
  return arch;
}

Tensors small_inputs(Net& net) {
  Tensors inputs = net.random_inputs();
  for (Tensor& input : inputs)
    input = dequantize(input.cast(DType::kInt8), {.scales = {0.02F}}, DType::kFloat32);
  return inputs;
}

void expect_runs_as_infer_does(SequenceNet& net, ValueId output, const Arch& arch, bool has_least_buffers) {
  const Model model = net.convert({output});
  ASSERT_EQ(model.host_macs, 0);
  Program program = decode_program(encode_program(net.map({output}, arch)));
  for (Stage& stage : program.stages) {
    if (has_least_buffers) grow_until_live(stage, Dataflow(stage));
  }
  const std::vector<Tensors> frames = {small_inputs(net), small_inputs(net)};
  std::vector<Tensors> outputs;
  const Cycle cycles = run_frames(program, frames, outputs);
  for (size_t frame = 0; frame < frames.size(); ++frame)
    ASSERT_EQ(outputs[frame], infer(model, frames[frame]));
  ASSERT_TRUE(is_close(outputs[0][0], net.evaluate(output, frames[0]), 0.1));
  if (has_least_buffers) return;
  const Measurements measured = run_program(program, 2, std::nullopt);
  ASSERT_EQ(measured.run.cycles, cycles);
  ASSERT_LE(interval_bound(program).cycles, measured.steady.interval_cycles);
  const Costs costs = Analysis(program, &measured).costs;
  ASSERT_LE(costs.achieved.tops, costs.peak.tops);
}

class RandomSequence : public testing::TestWithParam<int> {};

TEST_P(RandomSequence, AttendsAsInferDoes) {
  for (int i = 0; i < seeds_per_part() / 4; ++i) {
    const int seed = GetParam() + 2 * i;
    SCOPED_TRACE(seed);
    SequenceNet net(seed);
    Random& random = net.random();
    const Shape shape = {random.between(1, 2), random.between(1, 9), random.between(4, 14)};
    const ValueId x = net.input(shape);
    std::optional<ValueId> others;
    if (random.below(3) == 0) others = net.input({shape[0], random.between(1, 12), 5});
    const ValueId y = random_block(net, x, random.below(2) == 0, others);
    expect_runs_as_infer_does(net, y, chip_for_sequences(random), i % 2 == 0);
  }
}

TEST_P(RandomSequence, RecursAsInferDoes) {
  for (int i = 0; i < seeds_per_part() / 4; ++i) {
    const int seed = GetParam() + 2 * i;
    SCOPED_TRACE(seed);
    SequenceNet net(seed);
    Random& random = net.random();
    const std::string type = std::array{"RNN", "GRU", "LSTM"}.at(random.below(3));
    Attributes attributes = {{"direction", random.below(4) == 0 ? "reverse" : "forward"}};
    if (type == "GRU") attributes["linear_before_reset"] = int_attribute(random.below(2));
    const ValueId x = net.input({random.between(1, 20), random.between(1, 3), random.between(1, 9)});
    const ValueId y = net.project(net.recur(type, x, random.between(1, 7), attributes), 4);
    Arch arch = chip_for_sequences(random);
    if (arch.mesh.width) arch.mesh = {std::max<int64_t>(6, *arch.mesh.width), 7};
    expect_runs_as_infer_does(net, y, arch, i % 2 == 0);
  }
}

TEST_P(RandomSequence, WritesAsTheWholeTextReads) {
  for (int i = 0; i < seeds_per_part() / 4; ++i) {
    const int seed = GetParam() + 2 * i;
    SCOPED_TRACE(seed);
    SequenceNet net(seed);
    Random& random = net.random();
    constexpr int64_t kWords = 11;
    Prompt prompt{.tokens = Shape(random.between(2, 7)),
                  .new_tokens = random.between(1, 5),
                  .contexts = {random.between(2, 30)}};
    for (int64_t& token : prompt.tokens) token = random.below(kWords);
    if (random.below(3) == 0) prompt.stops = {1, 3, 5, 7, 9};
    const int64_t width = random.between(4, 12);
    ValueId x =
        net.op("Gather", {net.noise({kWords, width}), net.input({1, prompt.fed_tokens()}, DType::kInt64)});
    x = random_block(net, net.op("Add", {x, net.noise({prompt.fed_tokens(), width})}), true);
    Model model = net.convert({net.project(x, kWords)});
    model.prompt = prompt;
    std::vector<std::string> notes;
    const Program program =
        decode_program(encode_program(map_model(model, chip_for_sequences(random), notes)));

    Text text(program);
    const Generation made = text.run({}).generation.value_or(Generation());
    text.verify(UntiledModel(model, Requant::kFloat));
    const auto stop = std::ranges::find_first_of(made.tokens, prompt.stops);
    ASSERT_EQ(std::ssize(made.tokens),
              stop == made.tokens.end() ? prompt.new_tokens : stop - made.tokens.begin() + 1);
    ASSERT_EQ(made.token_cycles.size() + 1, made.tokens.size());
    if (!prompt.stops.empty()) continue;
    const Generation timed = measure_generation(program, nullptr, {}).generation.value_or(Generation());
    ASSERT_EQ(timed.prefill_cycles, made.prefill_cycles);
    ASSERT_EQ(timed.token_cycles, made.token_cycles);
  }
}

INSTANTIATE_TEST_SUITE_P(Part, RandomSequence, testing::Range(0, 2));

}  // namespace
}  // namespace tilecast::test
