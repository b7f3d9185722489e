#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include "frontend/npy.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

std::string input(const std::string& name, const Shape& shape, int type = 1) {
  std::string text =
      "input {name: '" + name + "' type {tensor_type {elem_type: " + std::to_string(type) + " shape {";
  for (const int64_t size : shape) text += "dim {dim_value: " + std::to_string(size) + "}";
  return text + "}}}}";
}

/// A model with the input x, the output y, and this text in its graph.
class OnnxFile : public testing::Test {
 protected:
  Finished call(const std::string& command, const std::string& graph, std::vector<std::string> options = {}) {
    onnx::ModelProto proto;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
        "opset_import {version: 18} graph {output {name: 'y'}" + input("x", {-1, 2}) + graph + "}", &proto));
    options.insert(options.begin(),
                   {command, scratch.write("model/m.onnx", proto.SerializeAsString()), "-o", scratch / "out",
                    "--input", scratch.write("x.npy", floats({1, 2}, {-1, 2}))});
    return tilecast(options);
  }
  Tensor output() { return parse_npy(contents(scratch / "out/outputs/y.npy")); }

  static std::string product(const std::string& weights) {
    return "node {op_type: 'MatMul' input: ['x', 'w'] output: 'y'}" + weights;
  }
  static std::string external(const std::string& location) {
    return product(
        "initializer {name: 'w' dims: [2, 1] data_type: 1 data_location: EXTERNAL external_data {key: "
        "'offset' value: '4'}"
        "external_data {key: 'location' value: '" +
        location + "'}}");
  }

  Scratch scratch;
  /// Four bytes to skip, then 1 and 2 as float32.
  const std::string data{"skip\0\0\x80\x3f\0\0\0\x40", 12};
};

TEST_F(OnnxFile, ReadsExternalData) {
  scratch.write("model/parts/w.bin", data);
  ASSERT_EQ(call("infer", external("parts/w.bin")).err, "");
  EXPECT_EQ(output(), floats({1, 1}, {3}));
  scratch.write("model/short.bin", data.substr(0, 11));
  EXPECT_THAT(call("infer", external("short.bin")).err, HasSubstr("tensor 'w': short.bin: is cut off"));
}

TEST_F(OnnxFile, KeepsExternalDataInsideTheModelsFolder) {
  const std::string outside = scratch.write("w.bin", data);
  scratch.write("model/keep", "");
  std::filesystem::create_symlink(outside, scratch / "model/link.bin");
  for (const std::string& location : std::vector<std::string>{"../w.bin", outside, "link.bin"}) {
    EXPECT_THAT(call("infer", external(location)).err, HasSubstr("outside the model's folder"));
  }
}

TEST_F(OnnxFile, WithoutWeightsIsOnlyTimed) {
  for (const std::string& graph : {external("gone.bin"), product(input("w", {2, 1})),
                                   product("initializer {name: 'w' dims: [2, 1] data_type: 1}")}) {
    EXPECT_THAT(call("run", graph).err, HasSubstr("--timing-only"));
    EXPECT_THAT(call("run", graph, {"--timing-only"}).out, HasSubstr("2 MACs on tiles"));
  }
}

TEST_F(OnnxFile, MayHaveNodesOutOfOrderAndNamesMissingOrRepeated) {
  const std::string graph =
      "node {op_type: 'Neg' name: 'a' input: 'v' output: 'y'} node {op_type: 'Relu' input: 'x' output: 'u'}"
      "node {op_type: 'Clip' name: 'a' input: ['u', '', ''] output: 'v'}";
  ASSERT_EQ(call("infer", graph).err, "");
  EXPECT_THAT(output().to<float>(), ElementsAre(0, -2));
  EXPECT_THAT(call("inspect", graph).out, testing::ContainsRegex("\n1 +Relu.*\na#2 +Clip.*\na +Neg"));
}

TEST_F(OnnxFile, IsRefusedIfItsGraphIsBroken) {
  EXPECT_THAT(call("infer", "node {op_type: 'Add' input: ['x', 'y'] output: 'y'}").err,
              HasSubstr("depends on its own output"));
  EXPECT_THAT(call("infer", "node {op_type: 'Relu' input: 'z' output: 'y'}").err,
              HasSubstr("reads 'z', which nothing makes"));
  EXPECT_THAT(call("infer", "node {op_type: 'Relu' input: 'x' output: 'x'}").err,
              HasSubstr("'x' is defined twice"));
  EXPECT_THAT(call("infer", "node {op_type: 'Round' domain: 'tilecast' input: 'x' output: 'y'}").err,
              HasSubstr("unsupported"));
}

TEST_F(OnnxFile, TakesAnInputThatDecidesAShapeAsAConstant) {
  const std::string graph = "node {op_type: 'Reshape' input: ['x', 's'] output: 'y'}" + input("s", {2}, 7);
  EXPECT_THAT(call("infer", graph).err,
              HasSubstr("input 's' decides its shape: give it with --input s=FILE"));
  EXPECT_THAT(call("infer", graph, {"--input", "s=" + scratch.write("s.npy", floats({2}, {2, 1}))}).out,
              HasSubstr("taken as a constant"));
  EXPECT_EQ(output().shape(), (Shape{2, 1}));
}

TEST_F(OnnxFile, IsInspectedThoughAnOperatorIsUnknown) {
  const std::string graph = "node {op_type: 'Fancy' domain: 'acme' name: 'f' input: 'x' output: 'y'}";
  EXPECT_THAT(call("inspect", graph).err, HasSubstr("warning: cannot count acme.Fancy ('f')"));
  const Finished counted =
      call("inspect", graph,
           {"--json", "--rules", scratch.write("r.yaml", "Fancy: {macs: 100, macs_per_output: 9}")});
  EXPECT_THAT(counted.out, HasSubstr("\"macs\": 118,"));
  EXPECT_THAT(call("inspect", graph, {"--rules", scratch.write("r.yaml", "Fancy: {mac: 1}")}).err,
              HasSubstr("r.yaml: line 1: key 'mac'"));
}

}  // namespace
}  // namespace tilecast::test
