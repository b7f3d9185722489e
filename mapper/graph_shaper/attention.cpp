#include <algorithm>

#include "mapper/graph_shaper/score_law.hpp"
#include "mapper/graph_shaper/sequence_passes.hpp"
#include "ops/graph_editor.hpp"
#include "ops/tokens.hpp"

namespace tilecast {
namespace {

class AttentionFinder {
 public:
  explicit AttentionFinder(Graph& graph) : graph_(graph), producers_(graph.producers()), editor_(graph) {}

  void run() {
    for (const Node& node : graph_.nodes) {
      editor_.begin(node);
      if (!is_real_product(node) || !replace(node)) editor_.keep(node);
    }
    editor_.finish();
  }

 private:
  const Node* maker(ValueId id) const {
    const std::optional<size_t> index = producers_.has(id) ? producers_[id] : std::nullopt;
    return index && graph_.nodes[*index].host_reason.empty() ? &graph_.nodes[*index] : nullptr;
  }

  bool is_real_product(const Node& node) const {
    const std::vector<ValueId> inputs = graph_.variable_inputs(node);
    return node.type == "MatMul" && node.host_reason.empty() && inputs.size() == 2 &&
           graph_.values[output_of(node)].is_real && std::ranges::all_of(inputs, [&](ValueId id) {
             const Value& value = graph_.values[id];
             return !value.quantization && value.type.rank() >= 2 && value.type.count() > 0;
           });
  }

  bool is_row_softmax(const Node& node) const {
    if (node.type != "Softmax") return false;
    const Operator op = bind_operator(graph_, node);
    const auto* softmax = std::get_if<form::Softmax>(&op.form);
    return softmax != nullptr && softmax->axis + 1 == op.outputs[0].rank();
  }

  /// Back from `id`, through what keeps each element in its place, to the first node that `starts` a chain.
  template <class Starts>
  bool trace(ValueId id, const Starts& starts, std::optional<ScoreChain>& chain, int depth = 0) const {
    constexpr int kDeepest = 10;
    const Node* node = maker(id);
    if (node == nullptr || graph_.values[id].quantization || depth > kDeepest) return false;
    if (starts(*node)) {
      if (!chain) chain = ScoreChain{id};
      return chain->start == id;
    }
    if (!only_reshapes(*node) && !bind_operator(graph_, *node).elementwise) return false;
    bool leads_there = false;
    for (const ValueId input : graph_.variable_inputs(*node)) {
      if (graph_.values[input].type.count() == graph_.values[id].type.count())
        leads_there |= trace(input, starts, chain, depth + 1);
    }
    if (leads_there && chain) chain->nodes.insert(node - graph_.nodes.data());
    return leads_there;
  }

  /// The same value without the numbers by which it was multiplied on its way, which go into `scale`.
  ValueId unscaled(ValueId id, double& scale) {
    const Node* node = maker(id);
    const std::vector<ValueId> inputs =
        node != nullptr ? graph_.variable_inputs(*node) : std::vector<ValueId>();
    if (inputs.size() != 1 || graph_.values[inputs[0]].quantization) return id;
    const Operator op = bind_operator(graph_, *node);
    if (const auto* affine = std::get_if<form::Affine>(&op.form)) {
      if (affine->scale.count() != 1 || affine->offset.to<double>() != std::vector{0.0} ||
          editor_.shape(inputs[0]) != editor_.shape(id))
        return id;
      scale *= affine->scale.to<double>()[0];
      return unscaled(inputs[0], scale);
    }
    if (!only_reshapes(*node) && node->type != "Transpose") return id;
    GraphEditor::Inputs moved = node->inputs;
    moved[0] = unscaled(inputs[0], scale);
    return moved == node->inputs ? id : editor_.add(node->type, moved, node->attributes);
  }

  /// From a stack of matrices, one for each head of each sequence, to tokens x channels.
  ValueId as_tokens(ValueId x, Shape stack, const Attention& sizes, bool is_transposed = false) {
    const Shape shape = editor_.shape(x);
    stack.insert(stack.end(), shape.end() - 2, shape.end());
    if (element_count(shape) != element_count(stack)) x = editor_.add("Expand", {x, editor_.list(stack)});
    x = editor_.reshape(x, {sizes.batch, sizes.heads, shape.end()[-2], shape.back()});
    x = editor_.transpose(x, is_transposed ? Shape{0, 3, 1, 2} : Shape{0, 2, 1, 3});
    return editor_.reshape(x, {extent(editor_.shape(x), 0, 2), extent(editor_.shape(x), 2, 4)});
  }

  /// The host runs the chain on scores of zero.
  ValueId bias_from_host(const ScoreChain& chain, const Attention& sizes) {
    std::map<ValueId, ValueId> copies = {
        {chain.start, editor_.sent(Tensor(DType::kFloat32, editor_.shape(chain.start)))}};
    ValueId bias;
    for (const size_t index : chain.nodes) {
      const Node& node = graph_.nodes[index];
      Node copy{.type = node.type,
                .inputs = node.inputs,
                .attributes = node.attributes,
                .host_reason = "it prepares attention's mask"};
      for (auto& input : copy.inputs) {
        if (input && copies.contains(*input)) input = copies.at(*input);
      }
      bias = copies[output_of(node)] = editor_.add(std::move(copy));
    }
    return as_tokens(editor_.reshape(bias, {sizes.batch, sizes.heads, sizes.queries, sizes.keys}),
                     {sizes.batch, sizes.heads}, sizes);
  }

  ValueId key_mask(ValueId input, bool one_shows) {
    const auto [entry, is_new] = masks_.try_emplace({input, one_shows});
    if (is_new)
      entry->second = editor_.add(builtin::kKeyMask, {input}, {{"shown", int_attribute(one_shows ? 1 : 0)}});
    return entry->second;
  }

  /// `weighing` multiplies the probabilities by the values.
  bool replace(const Node& weighing) {
    const NodeView weighed(graph_, weighing);
    std::optional<ScoreChain> after;
    std::optional<ScoreChain> before;
    if (!trace(
            weighed.id(0), [&](const Node& node) { return is_row_softmax(node); }, after) ||
        !after)
      return false;
    const Node& softmax = *maker(after->start);
    if (!trace(
            NodeView(graph_, softmax).id(0), [&](const Node& node) { return is_real_product(node); },
            before) ||
        !before)
      return false;
    const Node& scoring = *maker(before->start);
    const NodeView scored(graph_, scoring);

    const Shape scores = editor_.shape(before->start);
    const Shape result = editor_.shape(output_of(weighing));
    const Shape stack(scores.begin(), scores.end() - 2);
    Attention sizes{
        .batch = stack.size() > 1 ? stack[0] : 1, .queries = scores.end()[-2], .keys = scores.back()};
    sizes.heads = element_count(stack) / sizes.batch;
    const std::optional<double> factor = chain_scale(graph_, *before);
    if (!factor || !is_identity(graph_, *after) || editor_.shape(after->start).back() != sizes.keys ||
        weighed.shape(0).back() != sizes.keys || result.end()[-2] != sizes.queries ||
        element_count(result) != element_count(stack) * sizes.queries * result.back())
      return false;

    if (!data_) data_ = sources_of(graph_, producers_, {scored.id(0)}).second;
    const std::optional<FixedBias> fixed = fixed_bias(graph_, producers_, *before, sizes, *data_);
    double scale = *factor;
    GraphEditor::Inputs inputs = {as_tokens(unscaled(scored.id(0), scale), stack, sizes),
                                  as_tokens(unscaled(scored.id(1), scale), stack, sizes, true),
                                  as_tokens(weighed.id(1), {result.begin(), result.end() - 2}, sizes),
                                  std::nullopt, std::nullopt};
    if (fixed && fixed->mask) inputs[3] = key_mask(*fixed->mask, fixed->one_shows);
    if (fixed && fixed->rows) inputs[4] = editor_.sent(*fixed->rows);
    if (!fixed) inputs[4] = bias_from_host(*before, sizes);
    sizes.scale = static_cast<float>(scale);
    sizes.is_causal = fixed && fixed->is_causal;

    const ValueId tokens = editor_.add(
        {.name = softmax.name,
         .type = builtin::kAttention,
         .written_type = "Attention",
         .inputs = inputs,
         .attributes = attention_attributes(sizes),
         .fused = {{scoring.name, scoring.shown_type()}, {weighing.name, weighing.shown_type()}}});
    const ValueId heads = editor_.reshape(tokens, {sizes.batch, sizes.queries, sizes.heads, result.back()});
    editor_.reshape(editor_.transpose(heads, {0, 2, 1, 3}), result, output_of(weighing));
    return true;
  }

  Graph& graph_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  GraphEditor editor_;
  /// The inputs from which the first queries follow. No mask is among them.
  std::optional<std::set<ValueId>> data_;
  std::map<std::pair<ValueId, bool>, ValueId> masks_;
};

}  // namespace

void find_attention(Graph& graph) { AttentionFinder(graph).run(); }

}  // namespace tilecast
