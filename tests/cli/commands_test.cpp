#include <nlohmann/json.hpp>
#include <set>

#include "driver/files/outputs.hpp"
#include "support/error.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

class Commands : public testing::Test {
 protected:
  /// Runs a command that must succeed, into a folder of its own name.
  std::string call(const std::string& folder, std::vector<std::string> words) {
    words.insert(words.end(), {"-o", scratch / folder});
    const Finished done = tilecast(words);
    EXPECT_EQ(done.status, 0) << done.err;
    return done.out;
  }
  Json json(const std::string& name) {
    Json read = Json::parse(contents(scratch / name));
    read.erase("runtime");
    return read;
  }

  Scratch scratch;
  const std::string model = source_path("examples/fashion_mnist/model.qdq.onnx");
  const std::string images = source_path("examples/fashion_mnist/images.npy");
};

TEST_F(Commands, RunTheExampleOnEachBuiltInChip) {
  for (const std::string chip : {"baseline", "small", "large"}) {
    // onnxruntime gets the same 45 right.
    EXPECT_THAT(call("a", {"run", "--verify", "--arch", chip}), HasSubstr("45 of 48 right"));
    EXPECT_GE(json("a/result.json")["tiles_used"], 9);
  }
  std::set<std::string> kinds;
  const Json mapping = json("a/mapping.json");
  for (const Json& flow : mapping["flows"]) kinds.insert(flow["kind"].get<std::string>());
  EXPECT_THAT(kinds, ElementsAre("cast", "gather", "input", "merge", "output"));
}

TEST_F(Commands, GiveTheSameByRunAsByMapAndSim) {
  call("run", {"run", "--input", images, model, "--frames", "3"});
  call("steps", {"map", model});
  call("steps", {"sim", scratch / "steps", "--input", images, "--frames", "3"});
  call("infer", {"infer", model, "--input", images, "--frames", "3"});
  EXPECT_EQ(json("run/result.json"), json("steps/result.json"));
  for (const std::string file : {"mapping.json", "program.tcp", "outputs/scores.npy"}) {
    EXPECT_TRUE(contents(scratch / ("run/" + file)) == contents(scratch / ("steps/" + file))) << file;
  }
  EXPECT_EQ(contents(scratch / "run/outputs/scores.npy"), contents(scratch / "infer/outputs/scores.npy"));
}

TEST_F(Commands, RetimeAMappedProgramButDoNotRemapIt) {
  call("a", {"map", model});
  call("b", {"sim", scratch / "a", "--timing-only", "--set", "tile.mvm_cycles=100"});
  // The first layer has 28 x 28 windows.
  EXPECT_EQ(json("b/result.json")["interval_cycles"], 784 * 100);
  EXPECT_THAT(tilecast({"sim", scratch / "a", "--set", "tile.crossbar.rows=9"}).err,
              HasSubstr("run `map` again"));
}

TEST_F(Commands, SayThatInputsAreNoiseAndThatTheHostIsFree) {
  const std::string out = call("a", {"run", model, "--set", "mapping.host_operators=Gemm", "--set",
                                     "host.ops_per_cycle=free", "--dump-graphs"});
  EXPECT_THAT(out, testing::AllOf(HasSubstr("seeded noise"), HasSubstr("take no cycles")));
  EXPECT_EQ(json("a/result.json")["macs"]["host"], 7 * 7 * 64 * 10);
  for (const std::string name : {"origin", "pass_3_tabulate", "host", "device_0", "tiles"}) {
    EXPECT_THAT(contents(scratch / ("a/graphs/" + name + ".dot")), HasSubstr(" -> "));
  }
}

TEST_F(Commands, RefuseBadInputWithItsPlaceAndLeaveNothing) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"missing.onnx"}, "missing.onnx: there is no such file"},
      {{scratch.write("empty.onnx", "")}, "empty.onnx: is empty"},
      {{scratch.write("cut.onnx", contents(model).substr(0, 9999))}, "cut.onnx: is cut off"},
      {{"--arch", scratch.write("typo.yaml", "noc:\n  vc: 2")}, "typo.yaml: line 2"},
      {{"--arch", "huge"}, "baseline, small, large, isaac, hermes, jia, metis, hybrid and chiplets"},
      {{"--set", "mesh=2x2", "--set", "host.ports=[east 2]"}, "east 2 is off the mesh"},
      {{"--set", "tile.buffer_kib=1"}, "tile.buffer_kib is 1"},
      {{"--set", "noc.vc_depth=1"}, "noc.vc_depth"},
      {{"--input", scratch.write("wrong.npy", Tensor(DType::kFloat32, {1, 1, 28, 29}))},
       "wrong.npy: has shape 1x1x28x29"},
      {{"--labels", scratch.write("labels.npy", Tensor::filled(DType::kInt32, {48}, 10))}, "label 10"},
      {{"--frames", "0"}, "--frames is '0'"},
      {{"--verify", "--timing-only"}, "need values"},
      {{"--fast"}, "--fast"},
  };
  for (auto [words, cause] : cases) {
    words.insert(words.begin(), {"run", "-o", scratch / "new/out"});
    const Finished done = tilecast(words);
    EXPECT_EQ(done.status, 2) << cause;
    EXPECT_THAT(done.err, HasSubstr(cause));
    EXPECT_FALSE(fs::exists(scratch / "new")) << cause;
  }
}

TEST_F(Commands, KeepOldResultsAndInputsWhenTheyFail) {
  call("a", {"infer", "--frames", "1"});
  const std::string before = contents(scratch / "a/result.json");
  const std::string input = scratch.write("a/outputs/scores.npy", contents(images));
  EXPECT_THAT(tilecast({"run", model, "--input", input, "-o", scratch / "a"}).err,
              HasSubstr("is an input of this run"));
  EXPECT_TRUE(contents(input) == contents(images));
  EXPECT_EQ(contents(scratch / "a/result.json"), before);
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(scratch / "a"), {}), 3);
}

TEST(Verify, NamesTheFirstElementThatDiffers) {
  Program program;
  Graph& graph = program.host;
  graph.outputs = {{"y"}};
  EXPECT_THAT(
      [&] {
        verify_outputs(program, 7, {floats({2}, {1, 2})}, {floats({2}, {1, 3})});
      },
      testing::ThrowsMessage<CheckError>(HasSubstr("frame 7: element 1 of output 'y' is 2, not 3")));
}

TEST_F(Commands, DriveTheMeshWithATraceOrACurve) {
  const std::string trace =
      scratch.write("t.csv", "\xEF\xBB\xBFSource;Cycle;\"destination\";flits\r\n0;5;63;4\r\n\r\n");
  EXPECT_EQ(Json::parse(call("a", {"noc", "--trace", trace, "--json"}))["packet_latency"], 4 * 14 + 4 + 5);
  EXPECT_THAT(tilecast({"noc", "--trace", scratch.write("u.csv", "cycle,source,destination\n0,0,64\n")}).err,
              HasSubstr("u.csv: line 2: destination is '64'"));
  EXPECT_THAT(
      tilecast({"noc", "--trace", scratch.write("v.csv", "cycle,source,destination\n#N/A,0,1\n")}).err,
      HasSubstr("line 2: cycle"));
  for (const std::string pattern : {"uniform", "transpose", "bitcomp", "neighbour", "hotspot", "multicast"}) {
    call("b", {"noc", "--pattern", pattern, "--rate", "0.02,0.9", "--cycles", "1000", "--set", "noc.vcs=1"});
    const Json points = json("b/noc.json")["points"];
    EXPECT_EQ(points[0]["saturated"], false) << pattern;
    EXPECT_GT(points[1]["packet_latency"], points[0]["packet_latency"]) << pattern;
  }
  EXPECT_THAT(contents(scratch / "b/noc.svg"), HasSubstr("<polyline"));
}

TEST_F(Commands, TileResNet18AsMaptoolsDoes) {
  if (!fs::exists(shared_path("reference")))
    GTEST_SKIP() << "the shared models and reference results are missing";
  for (const fs::directory_entry& file : fs::directory_iterator(shared_path("reference/tiling"))) {
    const Json expected = Json::parse(contents(file));
    call("a", {"map", shared_path("models/zoo/resnet18.qdq.onnx"), "--set",
               "tile.crossbar.rows=" + expected["rows"].dump(), "--set",
               "tile.crossbar.cols=" + expected["cols"].dump(), "--set",
               "mapping={placement: snake, slice_align: " + expected["slice_align"].dump() + "}"});
    const Json mapping = json("a/mapping.json");
    for (const auto& [name, layer] : expected["layers"].items()) {
      const int index = mapping["match_dict"].at(name);
      EXPECT_EQ(mapping["map_list"][index], layer["map_list"]) << name;
      for (const auto& [key, tile] : layer["tiles"].items()) {
        for (const char* field : {"xbar_icfg", "xbar_ocfg"})
          EXPECT_EQ(mapping["map_dict"].at(std::to_string(index) + "," + key)[field], tile[field]);
      }
    }
  }
}

}  // namespace
}  // namespace tilecast::test
