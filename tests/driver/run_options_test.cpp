#include "driver/run_options.hpp"

#include "driver/request_text.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

TEST(RunOptions, AreInTheHelpOfJustTheirCommands) {
  for (const char* command :
       {"run", "map", "sim", "infer", "inspect", "sweep", "search", "quantize", "export", "regress"}) {
    const std::string help = tilecast({command, "--help"}).out;
    for (const RunOption& option : run_options())
      EXPECT_EQ(help.find("\n  " + option.flag() + " ") != std::string::npos, option.is_of(command))
          << command << option.flag();
  }
}

TEST(RunOptions, OfAFileAreInTheManual) {
  const std::string manual = contents(source_path("docs/sweeps.md"));
  for (const std::string& key : request_keys({})) EXPECT_THAT(manual, HasSubstr("`" + key + "`"));
}

TEST(RunOptions, GoFromYamlToACommandLine) {
  Request request = parse_request(
      "{model: m.onnx, input: {a: x.npy}, mean: [1, 2.5], frames: 3, method: mse, float: [Add], verify: yes, "
      "symmetric: no, set: {noc.vcs: 2}}");
  EXPECT_EQ(
      join(command_words("run", request), " "),
      "run m.onnx --set noc.vcs=2 --input a=x.npy --mean 1,2.5 --frames 3 --verify --float Add --method mse");
  overlay(request, parse_request("{mean: 7, percentile: 99, float: Mul, set: {noc.vcs: 1}}"));
  EXPECT_EQ(
      join(command_words("run", request), " "),
      "run m.onnx --set noc.vcs=2 --set noc.vcs=1 --input a=x.npy --mean 7 --frames 3 --verify --float Mul "
      "--percentile 99");
}

TEST(RunOptions, AreRefusedAlikeInEachForm) {
  for (const std::string key : {"frames", "mean", "method", "percentile"}) {
    const std::string cause = key + " is '1x', but must be " + find_option(key)->access.takes;
    EXPECT_THAT(tilecast({"run", "--" + key, "1x"}).err, HasSubstr("--" + cause));
    EXPECT_EQ(refusal([&] { parse_request(key + ": 1x"); }), "line 1: " + cause);
  }
}

}  // namespace
}  // namespace tilecast::test
