#include "mapper/graph_shaper/score_law.hpp"

#include <algorithm>
#include <cmath>

#include "ops/graph_editor.hpp"
#include "ops/probe.hpp"
#include "support/random.hpp"

namespace tilecast {
namespace {

/// Exporters mask with anything from -10,000 down.
bool is_hidden(double score) { return score <= -5000; }

/// The chain's result, if each element of its start is `score`. It is as small as broadcasting allows.
std::optional<Tensor> chain_result(const Graph& graph, const ScoreChain& chain, double score,
                                   std::map<ValueId, Tensor> given, std::set<size_t> nodes = {}) {
  Shape shape = graph.values[chain.start].type.shape;
  if (std::ranges::none_of(chain.nodes, [&](size_t index) { return only_reshapes(graph.nodes[index]); }))
    std::ranges::fill(shape, 1);
  const Tensor start = given[chain.start] = Tensor::filled(DType::kFloat32, shape, score);
  nodes.insert(chain.nodes.begin(), chain.nodes.end());
  return nodes.empty() ? start : probe(graph, nodes, given);
}

class BiasReader {
 public:
  BiasReader(const Graph& graph, const ScoreChain& chain, const Attention& sizes, std::set<size_t> cone)
      : graph_(graph), chain_(chain), sizes_(sizes), cone_(std::move(cone)) {}

  /// Batch x heads x queries x keys.
  std::optional<Tensor> bias(const std::map<ValueId, Tensor>& given) const {
    const std::optional<Tensor> result = chain_result(graph_, chain_, 0, given, cone_);
    const Shape& whole =
        graph_.values[chain_.nodes.empty() ? chain_.start : output_of(graph_.nodes[*chain_.nodes.rbegin()])]
            .type.shape;
    if (!result || result->dtype() != DType::kFloat32) return std::nullopt;
    return result->broadcast_to(whole).reshaped({sizes_.batch, sizes_.heads, sizes_.queries, sizes_.keys});
  }

  /// The bias with every key shown, if the input does nothing to it but hide keys.
  std::optional<Tensor> unmasked(ValueId input, bool one_shows) const {
    const TensorType& type = graph_.values[input].type;
    const auto bias_with = [&](std::vector<int32_t> shown) {
      for (int32_t& flag : shown) flag = (flag == 1) == one_shows ? 1 : 0;
      return bias({{input, Tensor::from(type.dtype, type.shape, shown)}});
    };
    std::vector<int32_t> shown(type.count(), 1);
    std::optional<Tensor> open = bias_with(shown);
    if (!open || std::all_of(open->data<float>(), open->data<float>() + open->count(), is_hidden))
      return std::nullopt;
    // Each key is hidden in one of the two, but for the first: exporters differ over a row with no key.
    for (const uint64_t hiding : {0, 1}) {
      Random random(1);
      for (int64_t key = 0; key < std::ssize(shown); ++key)
        shown[key] = random.next() % 2 == hiding && key % sizes_.keys > 0 ? 0 : 1;
      const std::optional<Tensor> masked = bias_with(shown);
      if (!masked || !hides_only(*open, *masked, shown)) return std::nullopt;
    }
    return open;
  }

  FixedBias describe(const Tensor& bias) const {
    const int64_t square = sizes_.queries * sizes_.keys;
    const auto* numbers = bias.data<float>();
    FixedBias found{.is_causal = sizes_.queries > 1 && sizes_.keys >= sizes_.queries};
    bool adds = false;
    bool adds_later = false;
    bool heads_differ = false;
    for (int64_t row = 0; row < bias.count() / sizes_.keys; ++row) {
      const float* first = numbers + row * sizes_.keys;
      const float* later =
          first +
          std::clamp<int64_t>(row % sizes_.queries + 1 + sizes_.keys - sizes_.queries, 0, sizes_.keys);
      const auto counts = [](float x) { return x != 0; };
      found.is_causal = found.is_causal && std::all_of(later, first + sizes_.keys, is_hidden);
      adds = adds || std::any_of(first, later, counts);
      adds_later = adds_later || std::any_of(later, first + sizes_.keys, counts);
      if (row / sizes_.queries % sizes_.heads > 0)
        heads_differ = heads_differ || !std::equal(first, first + sizes_.keys, first - square);
    }
    if (!adds && (found.is_causal || !adds_later)) return found;
    const int64_t heads = heads_differ ? sizes_.heads : 1;
    found.rows = bias.strided({sizes_.batch, sizes_.queries, heads, sizes_.keys},
                              {sizes_.heads * square, sizes_.keys, square, 1})
                     .reshaped({sizes_.batch * sizes_.queries, heads * sizes_.keys});
    return found;
  }

 private:
  bool hides_only(const Tensor& open, const Tensor& masked, const std::vector<int32_t>& shown) const {
    const auto* before = open.data<float>();
    const auto* after = masked.data<float>();
    for (int64_t row = 0; row < open.count() / sizes_.keys; ++row) {
      const int32_t* flags = &shown[row / (sizes_.heads * sizes_.queries) * sizes_.keys];
      for (int64_t key = 0; key < sizes_.keys; ++key, ++before, ++after) {
        if (flags[key] == 0 || is_hidden(*before) ? !is_hidden(*after) : *after != *before) return false;
      }
    }
    return true;
  }

  const Graph& graph_;
  const ScoreChain& chain_;
  const Attention& sizes_;
  std::set<size_t> cone_;
};

}  // namespace

std::vector<ValueId> outside_inputs(const Graph& graph, const ScoreChain& chain) {
  std::set<ValueId> inside = {chain.start};
  std::vector<ValueId> outside;
  for (const size_t index : chain.nodes) {
    for (const ValueId input : graph.variable_inputs(graph.nodes[index])) {
      if (inside.insert(input).second) outside.push_back(input);
    }
    inside.insert(output_of(graph.nodes[index]));
  }
  return outside;
}

std::pair<std::set<size_t>, std::set<ValueId>> sources_of(
    const Graph& graph, const IdVector<ValueId, std::optional<size_t>>& producers,
    std::vector<ValueId> values) {
  std::set<size_t> nodes;
  std::set<ValueId> inputs;
  while (!values.empty()) {
    const ValueId id = values.back();
    values.pop_back();
    const std::optional<size_t> index = producers[id];
    if (!index) inputs.insert(id);
    if (index && nodes.insert(*index).second) extend(values, graph.variable_inputs(graph.nodes[*index]));
  }
  return {nodes, inputs};
}

std::optional<double> chain_scale(const Graph& graph, const ScoreChain& chain) {
  constexpr double kHigh = 64;
  constexpr double kLow = -16;
  std::optional<double> scale;
  const std::vector<ValueId> outside = outside_inputs(graph, chain);
  for (int flag = 0; flag < (outside.empty() ? 1 : 2); ++flag) {
    std::map<ValueId, Tensor> given;
    for (const ValueId id : outside)
      given[id] = Tensor::filled(graph.values[id].type.dtype, graph.values[id].type.shape, flag);
    std::vector<std::vector<float>> results;
    for (const double score : {0.0, kHigh, kLow}) {
      const std::optional<Tensor> result = chain_result(graph, chain, score, given);
      if (!result) return std::nullopt;
      results.push_back(result->to<float>());
    }
    for (size_t i = 0; i < results[0].size(); ++i) {
      if (is_hidden(results[0][i])) continue;
      const double slope = scale.value_or((results[1][i] - results[0][i]) / kHigh);
      const auto follows = [&](float got, double score) {
        return std::abs(got - results[0][i] - slope * score) <=
               1e-4 * std::abs(slope * score) + 1e-6 * std::abs(got);
      };
      if (slope == 0 || !follows(results[1][i], kHigh) || !follows(results[2][i], kLow)) return std::nullopt;
      scale = slope;
    }
  }
  return scale;
}

bool is_identity(const Graph& graph, const ScoreChain& chain) {
  return outside_inputs(graph, chain).empty() &&
         std::ranges::all_of(std::array{0.0, 0.25, 1.0}, [&](double share) {
           const std::optional<Tensor> result = chain_result(graph, chain, share, {});
           return result && *result == Tensor::filled(DType::kFloat32, result->shape(), share);
         });
}

std::optional<FixedBias> fixed_bias(const Graph& graph,
                                    const IdVector<ValueId, std::optional<size_t>>& producers,
                                    const ScoreChain& chain, const Attention& sizes,
                                    const std::set<ValueId>& data) {
  const auto [cone, inputs] = sources_of(graph, producers, outside_inputs(graph, chain));
  if (inputs.size() > 1 ||
      std::ranges::any_of(cone, [&](size_t index) { return graph.nodes[index].outputs.size() > 1; }))
    return std::nullopt;
  const BiasReader reader(graph, chain, sizes, cone);
  if (inputs.empty()) {
    const std::optional<Tensor> bias = reader.bias({});
    return bias ? std::optional(reader.describe(*bias)) : std::nullopt;
  }
  const ValueId input = *inputs.begin();
  if (data.contains(input) || graph.values[input].type.count() != sizes.batch * sizes.keys)
    return std::nullopt;
  for (const bool one_shows : {true, false}) {
    const std::optional<Tensor> bias = reader.unmasked(input, one_shows);
    if (!bias) continue;
    FixedBias found = reader.describe(*bias);
    found.mask = input;
    found.one_shows = one_shows;
    return found;
  }
  return std::nullopt;
}

}  // namespace tilecast
