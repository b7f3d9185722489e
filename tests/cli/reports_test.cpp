// diff, and the refusals of traces and the export. tests/tools has what needs a browser, a parser or
// Verilator.
#include <nlohmann/json.hpp>
#include "driver/digest.hpp"
#include "report/escape.hpp"
#include "report/latency_path.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

TEST(Diff, ShowsAWhatIfOnAFixedMapping) {
  const Scratch scratch;
  ASSERT_EQ(tilecast({"run", "--timing-only", "-o", scratch / "a"}).status, 0);
  ASSERT_EQ(tilecast({"sim", scratch / "a", "--timing-only", "--set", "tile.mvm_cycles=1", "--set",
                      "noc.link_bits=8", "-o", scratch / "b"})
                .status,
            0);
  const std::string changed = tilecast({"diff", scratch / "a", scratch / "b/result.json"}).out;
  // The first layer has 28 x 28 windows.
  for (const char* line : {"noc.link_bits +128 +8 +-93.8%", "crossbar_bound_cycles +25,088 +784 ",
                           "from the crossbar of .*\\(tile\\)\n  to +the link .*\\(link\\)"})
    EXPECT_THAT(changed, testing::ContainsRegex(line));
  EXPECT_THAT(changed, testing::Not(HasSubstr("tiles_used")));
  EXPECT_THAT(tilecast({"diff", scratch / "a", scratch / "a"}).out,
              HasSubstr("no key changed\n\nno unit cost changed\n\nno layer changed\n\nno figure "
                        "changed\n\nthe bottleneck stayed"));
}

TEST(Reports, RefuseBadInputWithItsCause) {
  const Scratch scratch;
  const std::string mapped = scratch / "mapped";
  ASSERT_EQ(tilecast({"map", "-o", mapped}).status, 0);
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"diff", mapped, mapped}, "result.json: there is no such file"},
      {{"diff", mapped + "/mapping.json", mapped + "/mapping.json"}, "not the result of a simulation"},
      {{"diff", scratch.write("cut.json", "{\"format\": 1,"), scratch / "cut.json"},
       "cut.json: is not a result.json"},
      {{"diff", scratch.write("new.json", "{\"format\": 2}"), scratch / "new.json"}, "newer format"},
      {{"diff", scratch.write("deep.json", std::string(99999, '[')), scratch / "deep.json"},
       "nested too deeply"},
      {{"export", mapped, "--tile", "99,0,0,0"}, "has no unit '99,0,0,0'"},
      {{"export", mapped, "--frames", "2"}, "choose a unit with --tile"},
      {{"export", scratch / "none"}, "there is no such file"},
      {{"sim", mapped, "--trace-tile", "9,9"}, "no unit at (9, 9)"},
      {{"sim", mapped, "--trace-tile", "9"}, "a place such as 3,4"},
      {{"sim", mapped, "--trace-cycles", "9:9"}, "and a later one"},
  };
  for (const auto& [words, cause] : cases) {
    const Finished done = tilecast(words);
    EXPECT_EQ(done.status, 2) << cause;
    EXPECT_THAT(done.err, HasSubstr(cause));
  }
  EXPECT_FALSE(std::filesystem::exists(mapped + "/export"));
}

TEST(HighWater, OfALineBufferIsItsWindowsRowsAndWhatRunsAhead) {
  Net net;
  const Program program = net.map({net.conv(net.conv(net.round(net.input({1, 4, 8, 8})), 4), 4, 3)}, chip());
  const Counters run = run_program(program, 1, std::nullopt).busy_runs[0];
  // The host fills the first inlet. The second needs two rows and three pixels, and its sender is no faster
  // than it.
  EXPECT_EQ(run.most_held[0], program.stages[0].units[UnitId(0)].ports[0].inlets[0].capacity_pixels);
  EXPECT_EQ(run.most_held[1], 2 * 8 + 3);
}

TEST(Escapes, KeepTextAsText) {
  EXPECT_EQ(markup_text("<a b='&'>"), "&lt;a b=&#39;&amp;&#39;&gt;");
  EXPECT_EQ(script_text("\"</script>\""), "\"\\u003c/script\\u003e\"");
  EXPECT_EQ(csv_text("=a,\"b\""), "\"'=a,\"\"b\"\"\"");
  EXPECT_EQ(shell_word("it's {x}"), "'it'\\''s {x}'");
}

TEST(Digest, IsThatOfFips180) {
  const Scratch scratch;
  EXPECT_EQ(sha256("a", {scratch.write("b", "b"), scratch.write("c", "c")}),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

/// The example's first layer has 784 windows, and its second a quarter as many.
TEST(Figures, OfFramesBackToBackAndOfTheLatencyFindTheSlowLayer) {
  const Scratch scratch;
  ASSERT_EQ(
      tilecast({"run", "--timing-only", "--frames", "1", "--set", "tile.mvm_cycles=100", "-o", scratch / "a"})
          .status,
      0);
  const nlohmann::json result = nlohmann::json::parse(contents(scratch / "a/result.json"));
  EXPECT_NEAR(result["layers"][0]["busy_share"], 1, 0.01);
  EXPECT_NEAR(result["layers"][1]["busy_share"], 0.25, 0.01);
  EXPECT_NEAR(result["layers"][1]["starved_share"], 0.75, 0.01);
  const nlohmann::json& path = result["latency_path"];
  EXPECT_EQ(path[0]["step"], "input");
  EXPECT_EQ(path[1]["step"], "work");
  EXPECT_EQ(path[1]["layer"], 0);
  EXPECT_NEAR(path[1]["cycles"], 784 * 100, 10);
  EXPECT_EQ(path[path.size() - 2]["layer"], result["layers"].size() - 1);
  EXPECT_EQ(path.back()["step"], "host");
}

TEST(LatencyPath, BlamesTheSlowLayerAndNotTheOneThatItHoldsUp) {
  Net net;
  const Program program = net.map({net.conv(net.conv(net.round(net.input({1, 4, 16, 16})), 1), 64)},
                                  chip({"tile.vector_lanes=1", "tile.mvm_cycles=8"}));
  const Measurements measured = run_program(program, 1, std::nullopt);
  const std::vector<PathStep> path = latency_path(Analysis(program, &measured));
  const PathStep longest =
      std::ranges::max(path, {}, [](const PathStep& step) { return step.cycles.size(); });
  EXPECT_EQ(longest.kind, PathStep::kWork);
  EXPECT_EQ(longest.layer, LayerId(1));
  // A pass over 64 channels for each of 256 pixels, after the first read.
  EXPECT_EQ(longest.cycles.size(), 256 * 64 + 8);
}

TEST(LatencyPath, BlamesTheLoadingAndNotTheRootThatWaitsForItsChildren) {
  const Scratch scratch;
  ASSERT_EQ(tilecast({"run", "--timing-only", "--frames", "1", "--set", "mesh=3x2", "--set",
                      "mapping={tiling: dense, batch: 1}", "--set",
                      "tile={crossbar: {rows: 64, cols: 64}, array.cell: sram, weight_banks: 2}", "--set",
                      "memories.dram={kind: ddr4, gb_per_s: 0.05}", "-o", scratch / "a"})
                .status,
            0);
  const nlohmann::json result = nlohmann::json::parse(contents(scratch / "a/result.json"));
  double loading = 0;
  for (const nlohmann::json& step : result["latency_path"])
    loading += step["step"] == "loading" ? step["cycles"].get<double>() : 0;
  ASSERT_GT(result["memories"][0]["utilization"], 0.95);
  EXPECT_GT(loading, 0.9 * result["latency_cycles"].get<double>());
}

}  // namespace
}  // namespace tilecast::test
