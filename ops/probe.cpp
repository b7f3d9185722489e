#include "ops/probe.hpp"

#include <algorithm>
#include <cmath>

#include "ops/executor.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace tilecast {

std::vector<Region> regions_ending_at(const Graph& graph,
                                      const IdVector<ValueId, std::optional<size_t>>& producers, size_t last,
                                      const std::function<bool(size_t node)>& may_join,
                                      const std::function<bool(ValueId)>& ends) {
  // Far more than any activation function or norm is written with; it keeps a pass linear.
  constexpr size_t kMaxRegion = 32;
  std::vector<Region> regions;
  Region region;
  std::set<std::pair<std::optional<size_t>, ValueId>> frontier;
  for (std::optional<size_t> next = last; next && may_join(*next) && region.nodes.size() < kMaxRegion;) {
    region.nodes.insert(*next);
    for (const ValueId input : graph.variable_inputs(graph.nodes[*next]))
      frontier.emplace(producers[input], input);
    if (frontier.empty()) break;
    std::tie(next, region.root) = *frontier.rbegin();
    if (frontier.size() == 1) regions.push_back(region);
    if (frontier.size() == 1 && ends && ends(region.root)) break;
    frontier.erase(std::prev(frontier.end()));
  }
  return regions;
}

std::optional<Tensor> probe(const Graph& graph, const std::set<size_t>& nodes,
                            const std::map<ValueId, Tensor>& given) {
  Graph part{graph.opset};
  std::map<ValueId, ValueId> copies;
  const auto copy_of = [&](ValueId id) {
    const auto [copy, is_new] = copies.emplace(id, ValueId(std::ssize(part.values)));
    if (is_new) part.values.push_back(graph.values[id]);
    return copy->second;
  };
  std::map<ValueId, Tensor> computed;
  const auto keep = [&](ValueId id, const Tensor& stored) {
    part.values[id].type.shape = stored.shape();
    computed[id] = stored;
  };
  for (const auto& [id, stored] : given) keep(copy_of(id), stored);
  ValueId output;
  for (const size_t index : nodes) {
    Node node = graph.nodes[index];
    Tensors inputs;
    for (auto& input : node.inputs) {
      if (input) input = copy_of(*input);
      inputs.push_back(input ? part.values[*input].constant.value_or(computed[*input]) : Tensor());
    }
    output = copy_of(node.outputs[0].value_or(ValueId()));
    node.outputs = {output};
    try {
      const Operator op = bind_operator(part, node);
      part.values[output].type.shape = op.outputs[0].shape;
      keep(output, evaluate_node(part, node, op, inputs)[0]);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
  return part.values[output].decode(computed[output]);
}

Tensor probe_rows(int64_t rank, int64_t width, double size) {
  Shape shape(rank, 1);
  shape.back() = width;
  if (rank > 1) shape.end()[-2] = 3;
  Random random(1);
  std::vector<double> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t row = i / width;
    values[i] = size * (random.unit() - 0.3) * static_cast<double>(1 + 2 * row);
  }
  return Tensor::from(DType::kFloat32, shape, values);
}

bool is_close(const Tensor& got, const Tensor& wanted, double share) {
  if (got.shape() != wanted.shape()) return false;
  const std::vector<double> exact = wanted.to<double>();
  double peak = 0;
  for (const double x : exact) peak = std::max(peak, std::abs(x));
  return std::ranges::equal(got.to<double>(), exact,
                            [&](double a, double b) { return std::abs(a - b) <= share * peak; });
}

}  // namespace tilecast
