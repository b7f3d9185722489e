// ONNX's own node tests, from Debian's libonnx-testdata: a right answer or a refusal, never a wrong one.
#include <cmath>

#include "driver/pipeline.hpp"
#include "mapper/operator_parser/operator_parser.hpp"
#include "support/error.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

namespace fs = std::filesystem;

bool is_close(const Tensor& got, const Tensor& expected) {
  return got.type() == expected.type() &&
         std::ranges::equal(got.to<double>(), expected.to<double>(), [](double a, double b) {
           return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= 1e-5 + 1e-3 * std::abs(b);
         });
}

/// False if the case has an operator or a type that we do not claim.
bool is_claimed(const fs::path& folder) {
  // The expected values of these two are not onnxruntime's, nor those of later ONNX releases.
  const std::string name = folder.filename();
  if (name.find("downsample_scales") != std::string::npos && name.ends_with("align_corners")) return false;
  // The data of these is stored as uint16, which no longer says that it is bfloat16.
  if (name.find("BFLOAT16") != std::string::npos) return false;
  std::vector<Node> nodes;
  if (refusal([&] { nodes = read_onnx(folder / "model.onnx").graph.nodes; }) != "not refused") return false;
  return std::ranges::all_of(nodes, is_known_operator, &Node::type);
}

void expect_right(const fs::path& folder) {
  const auto data = [&](const char* kind, size_t index) {
    return folder / "test_data_set_0" / fmt::format("{}_{}.pb", kind, index);
  };
  FeedOptions feeding;
  while (fs::exists(data("input", feeding.inputs.size())))
    feeding.inputs.push_back(data("input", feeding.inputs.size()));
  const Workload workload = load_workload(folder / "model.onnx", feeding, {Purpose::kValuesOnHost});
  const Tensors outputs = infer(workload.converted.model, workload.feeds.frame(0));
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_TRUE(is_close(outputs[i], parse_onnx_tensor(contents(data("output", i)))))
        << folder.filename() << ", output " << i;
  }
}

TEST(OnnxNodeTests, AreRightOrRefused) {
  const fs::path root = "/usr/share/libonnx-testdata/data/node";
  if (!fs::exists(root)) GTEST_SKIP() << "libonnx-testdata is not installed";
  int tried = 0;
  std::vector<std::string> refused;
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    if (!is_claimed(entry)) continue;
    ++tried;
    if (std::string cause = refusal([&] { expect_right(entry); }); cause != "not refused")
      refused.push_back(cause);
  }
  EXPECT_GT(tried, 500);
  EXPECT_LE(refused.size() * 10, tried) << testing::PrintToString(refused);
}

TEST(OnnxNodeTests, OfHeadsAndTailsAreNeverRefused) {
  const fs::path root = "/usr/share/libonnx-testdata/data/node";
  if (!fs::exists(root)) GTEST_SKIP() << "libonnx-testdata is not installed";
  for (const char* kind : {"gru", "simple_rnn", "einsum", "top_k", "gather_elements", "gathernd", "scatternd",
                           "isnan", "tril", "triu", "cumsum"}) {
    int tried = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
      const std::string name = entry.path().filename();
      // A tensor with no elements is no frame.
      if (!name.starts_with(std::string("test_") + kind) || name.ends_with("_zero")) continue;
      ++tried;
      EXPECT_EQ(refusal([&] { expect_right(entry); }), "not refused") << name;
    }
    EXPECT_GT(tried, 0) << kind;
  }
}

}  // namespace
}  // namespace tilecast::test
