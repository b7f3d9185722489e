#include "driver/fidelity.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "driver/digest.hpp"
#include "ops/untiled.hpp"
#include "program/io/program_file.hpp"
#include "support/decibels.hpp"

namespace tilecast {
namespace {

/// A float frame takes several times as long as a simulated one.
constexpr int64_t kMostFrames = 8;

Fidelity compare(const Graph& float_graph, const Model& model, const std::vector<Tensors>& frames) {
  const Executor exact(float_graph);
  const UntiledModel rounded(model, Requant::kFloat);
  std::vector<Difference> differences(float_graph.outputs.size());
  Fidelity fidelity{.equal_shares = std::vector<double>(differences.size())};
  for (const Tensors& inputs : frames) {
    const Tensors wanted = Executor::Frame(exact, inputs).outputs();
    const Tensors got = rounded.run(inputs);
    for (size_t i = 0; i < differences.size(); ++i) {
      const std::vector<double> a = wanted[i].to<double>();
      const std::vector<double> b = got[i].to<double>();
      differences[i].add(a, b);
      const double equal =
          std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(), std::equal_to<>());
      fidelity.equal_shares[i] += a.empty() ? 1 : equal / static_cast<double>(a.size());
    }
  }
  for (double& share : fidelity.equal_shares) share /= static_cast<double>(frames.size());
  for (const Difference& difference : differences) fidelity.decibels.push_back(difference.decibels());
  return fidelity;
}

}  // namespace

Fidelity measure_fidelity(const std::function<Graph()>& float_graph, const Model& model, const Feeds& frames,
                          const std::string& source, const std::string& model_key, Cache& cache) {
  const int64_t all = std::min(frames.frames(), frames.file_frames());
  std::vector<Tensors> sample(std::min(all, kMostFrames));
  KeyMaker key;
  key << model_key;
  for (int64_t i = 0; i < std::ssize(sample); ++i) {
    sample[i] = frames.frame(i * all / std::ssize(sample), true);
    for (const Tensor& tensor : sample[i]) key << tensor.chars();
  }
  std::vector<std::string> no_notes;
  const std::optional<std::string> bytes =
      model_key.empty() ? std::nullopt : cache.find("compare", key.key());
  Fidelity fidelity = bytes ? unpack<Fidelity>(*bytes, no_notes) : compare(float_graph(), model, sample);
  if (!bytes && !model_key.empty()) cache.store("compare", key.key(), pack(fidelity, no_notes));
  fidelity.frames = fmt::format("{} of {}", sample.size(), source);
  return fidelity;
}

}  // namespace tilecast
