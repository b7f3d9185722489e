#include "mapper/operator_parser/token_rounding.hpp"

#include <algorithm>

#include "ops/graph_editor.hpp"
#include "ops/probe.hpp"
#include "ops/tokens.hpp"

namespace tilecast {
namespace {

bool has_node(const Graph& graph, std::string_view type) {
  return std::ranges::count(graph.nodes, type, &Node::type) > 0;
}

/// The bits to which the region rounds each row, if that is what it does.
std::optional<int64_t> rounded_bits(const Graph& graph, const Region& region) {
  const TensorType& root = graph.values[region.root].type;
  if (root.dtype != DType::kFloat32 || root.rank() == 0 || root.count() == 0) return std::nullopt;
  // Rows of one or two numbers could be on several grids.
  const Tensor rows = probe_rows(root.rank(), std::max<int64_t>(root.shape.back(), 64), 1);
  const std::optional<Tensor> result = probe(graph, region.nodes, {{region.root, rows}});
  for (int64_t bits = 2; result && bits <= 8; ++bits) {
    if (is_close(*result, rounded_tokens(rows, bits), 1e-6)) return bits;
  }
  return std::nullopt;
}

void fuse_written_rounding(Graph& graph) {
  const auto producers = graph.producers();
  for (size_t last = 0; last < graph.nodes.size(); ++last) {
    Node& node = graph.nodes[last];
    if (node.type != "Mul" || graph.variable_inputs(node).size() != 2) continue;
    const auto may_join = [&](size_t index) {
      const Node& one = graph.nodes[index];
      return one.type == "ReduceMax" || bind_operator(graph, one).elementwise;
    };
    const std::vector<Region> regions =
        regions_ending_at(graph, producers, last, may_join, [](ValueId /*root*/) { return true; });
    const auto rounds = [&](size_t index) { return graph.nodes[index].type == "Round"; };
    if (regions.empty() || std::ranges::none_of(regions[0].nodes, rounds) ||
        graph.values[regions[0].root].type != graph.values[output_of(node)].type)
      continue;
    if (const std::optional<int64_t> bits = rounded_bits(graph, regions[0]))
      node = {.name = node.name,
              .type = builtin::kRoundTokens,
              .written_type = "RoundTokens",
              .inputs = {regions[0].root},
              .outputs = node.outputs,
              .attributes = {{"bits", int_attribute(*bits)}}};
  }
  remove_dead_nodes(graph);
}

/// onnxruntime writes Cast(MatMulInteger(codes, codes)) * (scale * scale).
class DynamicProducts {
 public:
  explicit DynamicProducts(Graph& graph) : graph_(graph), producers_(graph.producers()), editor_(graph) {}

  void run() {
    for (const Node& node : graph_.nodes) {
      editor_.begin(node);
      if (node.type != "Mul" || !(replace(node, 0) || replace(node, 1))) editor_.keep(node);
    }
    editor_.finish();
  }

 private:
  const Node* maker(std::optional<ValueId> id, std::string_view type) const {
    const std::optional<size_t> index = id ? producers_[*id] : std::nullopt;
    return index && graph_.nodes[*index].type == type ? &graph_.nodes[*index] : nullptr;
  }

  /// What the product's factor of that number stands for, if it has that scale.
  std::optional<ValueId> real_factor(const Node& product, size_t number, ValueId scale) {
    const NodeView view(graph_, product);
    const std::optional<ValueId> zero =
        view.has_input(number + 2) ? product.inputs[number + 2] : std::nullopt;
    if (const Node* rounding = maker(view.id(number), "DynamicQuantizeLinear"))
      return rounding->outputs == GraphEditor::Inputs{view.id(number), scale, zero} ? rounding->inputs[0]
                                                                                    : std::nullopt;
    const std::optional<Tensor> scales = graph_.values[scale].constant;
    if (number == 0 || !scales || !view.is_constant(1) || !view.is_constant(3) || view.rank(1) != 2)
      return std::nullopt;
    Value weights = view.value(1);
    weights.quantization = make_quantization(weights.type.dtype, *scales, zero ? view.constant(3) : Tensor(),
                                             weights.type.shape, 1);
    weights.type.dtype = DType::kFloat32;
    return graph_.values.add(std::move(weights));
  }

  bool replace(const Node& node, size_t sums) {
    const Node* cast = maker(node.inputs[sums], "Cast");
    const Node* scales = maker(node.inputs[1 - sums], "Mul");
    const Node* product = cast != nullptr ? maker(cast->inputs[0], "MatMulInteger") : nullptr;
    if (product == nullptr || scales == nullptr ||
        graph_.values[output_of(node)].type.dtype != DType::kFloat32)
      return false;
    const NodeView both(graph_, *scales);
    for (const size_t first : {0, 1}) {
      std::optional<ValueId> left = real_factor(*product, 0, both.id(first));
      const std::optional<ValueId> right = left ? real_factor(*product, 1, both.id(1 - first)) : std::nullopt;
      if (!left || !right) continue;
      if (graph_.values[*right].constant) left = rounded(*left);
      editor_.keep({.name = product->name,
                    .type = "MatMul",
                    .written_type = product->shown_type(),
                    .inputs = {left, right},
                    .outputs = node.outputs});
      return true;
    }
    return false;
  }

  ValueId rounded(ValueId real) {
    const auto [entry, is_new] = rounded_.try_emplace(real);
    if (is_new) entry->second = editor_.add(builtin::kRoundTokens, {real}, {{"bits", int_attribute(8)}});
    return entry->second;
  }

  Graph& graph_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  GraphEditor editor_;
  std::map<ValueId, ValueId> rounded_;
};

}  // namespace

bool is_sequence_model(const Graph& graph) {
  // What follows from a product of two activations, with no other product between.
  std::set<ValueId> scores;
  for (const Node& node : graph.nodes) {
    if (node.type == "LSTM" || node.type == "GRU" || node.type == "RNN") return true;
    const std::vector<ValueId> inputs = graph.variable_inputs(node);
    const bool follows = std::ranges::any_of(inputs, [&](ValueId id) { return scores.contains(id); });
    if (follows && node.type == "Softmax") return true;
    const bool multiplies =
        node.type.starts_with("MatMul") || node.type == "Gemm" || node.type.starts_with("Conv");
    const NodeView view(graph, node);
    if (multiplies ? !view.is_constant(0) && !view.is_constant(1) : follows) scores.insert(output_of(node));
  }
  return false;
}

void find_token_rounding(Graph& graph) {
  if (has_node(graph, "Round")) fuse_written_rounding(graph);
  if (has_node(graph, "MatMulInteger") && is_sequence_model(graph)) DynamicProducts(graph).run();
}

}  // namespace tilecast
