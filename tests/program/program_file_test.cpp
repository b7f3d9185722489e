#include "program/io/program_file.hpp"

#include "driver/generation.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// x + 2x + 1 over two merged tiles, then a second stage, and a Softmax on the host.
Program stored_program() {
  Net net;
  const ValueId x = net.round(net.input({1, 2, 2}));
  const ValueId doubled =
      net.op("Conv", {x, net.weights({2, 2, 1}, {2, 0, 0, 2}), net.constant(floats({2}, {1, 1}))});
  const ValueId sum =
      net.round(net.op("LeakyRelu", {net.op("Add", {doubled, x})}, {{"alpha", floats({}, {0.5})}}));
  const ValueId greatest =
      net.round(net.op("Max", {net.op("GlobalMaxPool", {sum}), net.constant(floats({}, {0}))}));
  return net.map({sum, net.op("Softmax", {greatest}, {{"axis", int_attribute(1)}})},
                 chip({"tile.crossbar.rows=1", "mesh=2x1", "tile.sum_bits=20"}));
}

void expect_known_answer(const Program& program) {
  const Tensors outputs = run(program, {{floats({1, 2, 2}, {1, -3, 1, 0})}})[0];
  EXPECT_THAT(outputs[0].to<float>(), ElementsAre(4, -4, 4, 1));
  EXPECT_THAT(outputs[1].to<float>(), ElementsAre(0.5, 0.5));
}

TEST(ProgramFile, ComesBackAsItWent) {
  const std::string file = encode_program(stored_program());
  EXPECT_EQ(encode_program(decode_program(file)), file);
  expect_known_answer(decode_program(file));
}

/// The file is stored_program() as the first release wrote it. It must never be written again.
TEST(ProgramFile, OfFormat1StillRuns) {
  expect_known_answer(decode_program(contents(source_path("tests/program/format_1.tcp"))));
}

TEST(ProgramFile, FromBeforeCostModelsOpensAsFlat) {
  for (const char* name : {"format_1.tcp", "format_2.tcp", "format_3.tcp"})
    EXPECT_EQ(decode_program(contents(source_path("tests/program") / name)).arch.cost_model,
              CostModel::kFlat);
  EXPECT_EQ(decode_program(encode_program(stored_program())).arch.cost_model, CostModel::kScaled);
}

/// 2-bit weights swap two 4-bit inputs, and the vector unit takes their Softmax.
Program narrow_program() {
  Net net;
  const ValueId x = net.round(net.input({1, 2}), 1, 0, DType::kUint8, CodeRange{0, 15});
  const ValueId swapped =
      net.round(net.op("MatMul", {x, net.weights({2, 2}, {0, 1, 1, 0}, 1, 0, CodeRange{-1, 1})}));
  return net.map({net.round(net.op("Softmax", {swapped}), 0x1p-8F, -128)}, chip());
}

/// The file is narrow_program() as the first release of format 2 wrote it. It must never be written again.
TEST(ProgramFile, OfFormat2StillRuns) {
  for (const Program& program :
       {narrow_program(), decode_program(contents(source_path("tests/program/format_2.tcp")))}) {
    // 99 becomes 15, and 256 / (1 + e) is 68.8.
    EXPECT_THAT(run(program, {{floats({1, 2}, {99, 14})}})[0][0].to<float>(),
                ElementsAre(69 / 256.0, 187 / 256.0));
    EXPECT_EQ(program.stages[0].flows[FlowId(0)].pixel_bytes(), 1);
    EXPECT_EQ(program.stages[0].units.size(), 2);
  }
}

/// The file has a linear Resize that doubles a row of two pixels, and a crop of the first of those four, as
/// the first release of format 3 wrote them. It must never be written again.
TEST(ProgramFile, OfFormat3StillRuns) {
  const Program program = decode_program(contents(source_path("tests/program/format_3.tcp")));
  EXPECT_THAT(run(program, {{floats({1, 1, 1, 2}, {2, 10})}})[0][0].to<float>(), ElementsAre(6, 10, 10));
  EXPECT_FALSE(program.stages.empty());
}

/// The file has the products of (3, -1) and then of 2, as two stages on a matrix engine that a DRAM serves,
/// as the first release of format 4 wrote them. It must never be written again.
TEST(ProgramFile, OfFormat4StillRuns) {
  const Program program = decode_program(contents(source_path("tests/program/format_4.tcp")));
  EXPECT_THAT(run(program, {{floats({1, 2}, {5, 4})}})[0][0].to<float>(), ElementsAre(22));
  EXPECT_TRUE(program.stages.at(1).units[UnitId(0)].runs_on.is_engine);
  EXPECT_EQ(program.arch.memories.at(0).name, "dram");
}

/// The file has a Llama of two layers with a prompt of three tokens, as the first release of format 5 wrote
/// it. It must never be written again.
TEST(ProgramFile, OfFormat5StillRuns) {
  const Program program = decode_program(contents(source_path("tests/program/format_5.tcp")));
  Text text(program);
  text.run({});
  // onnxruntime's for the float model.
  EXPECT_THAT(text.new_tokens(), ElementsAre(31, 39, 39, 39));
}

TEST(ProgramFile, IsRefusedIfDamagedOrNewer) {
  std::string file = encode_program(stored_program());
  EXPECT_THAT(refusal([&] { decode_program(file.substr(0, file.size() - 1)); }), HasSubstr("cut off"));
  file.back() ^= 1;
  EXPECT_THAT(refusal([&] { decode_program(file); }), HasSubstr("damaged"));
  EXPECT_THAT(refusal([] { decode_program("tilecast program 6 x\n"); }), HasSubstr("format 6"));
  EXPECT_THAT(refusal([] { decode_program("{}"); }), HasSubstr("not a tilecast program"));
}

TEST(ProgramFile, IsRefusedIfItDoesNotHoldTogether) {
  const std::vector<std::pair<std::function<void(Stage&)>, std::string>> cases = {
      {[](Stage& stage) { stage.units[UnitId(0)].position.x = 99; }, "out of range"},
      {[](Stage& stage) { stage.units[UnitId(0)].ports[0].inlets[0].copies[0].count = 99; },
       "channels are out of range"},
      {[](Stage& stage) { stage.units[UnitId(0)].ports[0].inlets[0].flow = FlowId(99); },
       "does not suit its flow"},
      {[](Stage& stage) { stage.flows[FlowId(0)].route.pop_back(); }, "breaks off"},
      {[](Stage& stage) { stage.units[UnitId(0)].steps.emplace_back(Leaky()); }, "vector step"},
  };
  for (const auto& [spoil, cause] : cases) {
    Program program = stored_program();
    spoil(program.stages[0]);
    EXPECT_THAT(refusal([&] { decode_program(encode_program(program)); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace tilecast::test
