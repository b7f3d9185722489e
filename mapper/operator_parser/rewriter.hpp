// Nodes that the parser replaces by plainer ones. The quantizer and the shaper then never see them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ops/node_view.hpp"

namespace tilecast {

using NodeInputs = std::vector<std::optional<ValueId>>;

/// What a rewrite needs of the parser.
class RewriteSink {
 public:
  virtual ~RewriteSink() = default;
  virtual ValueId add_value(Value value) = 0;
  /// Types its outputs, and folds it if it can.
  virtual void add_node(Node node) = 0;

  /// The items of each value that is a sequence.
  std::map<ValueId, std::vector<ValueId>> sequences;
};

/// A view of the node that is replaced, and the means to add those that replace it. References to the graph's
/// values do not outlive a call that adds anything.
class Rewriter : public NodeView {
 public:
  Rewriter(const Graph& graph, const Node& node, RewriteSink& sink)
      : NodeView(graph, node), graph_(graph), node_(node), sink_(sink) {}

  const Node& node() const { return node_; }

  std::optional<ValueId> input(size_t index) const {
    return has_input(index) ? node_.inputs[index] : std::nullopt;
  }

  /// The node that does the work, which keeps the name; and a node that helps it. Each gives its output.
  ValueId add_main(const std::string& type, NodeInputs inputs, Attributes attributes = {});
  ValueId add(const std::string& type, NodeInputs inputs, Attributes attributes = {});
  /// Any node, with its own outputs.
  void add(Node node);
  /// With the same name.
  ValueId add_value_like(ValueId id) { return sink_.add_value({graph_.values[id].name}); }
  ValueId add_constant(const Tensor& tensor);
  /// A scalar of the first input's type.
  ValueId number(double value) { return add_constant(Tensor::filled(type(0).dtype, {}, value)); }
  ValueId list_of(const Shape& values) {
    return add_constant(Tensor::from(DType::kInt64, {std::ssize(values)}, values));
  }
  /// These two add nothing if nothing would change.
  ValueId transpose(ValueId x, const Shape& order);
  ValueId reshape(ValueId x, const Shape& shape);

  /// Of any value so far.
  TensorType type_of(ValueId id);
  /// Throws NeedsConstant if it is not one.
  Tensor constant_of(ValueId id);
  /// Those of the node's attributes that have these names.
  Attributes only(const std::vector<std::string>& names) const;

  /// Makes `id` the node's output, if it has that output.
  void give(ValueId id, size_t output = 0);
  /// The same for a value that is to be used again.
  void give_alias(ValueId id, size_t output) {
    flush();
    give(id, output);
  }
  void give_sequence(std::vector<ValueId> items);
  /// Of an input that is a sequence.
  std::vector<ValueId> items(size_t input) const;
  /// Refuses an output that is read but was not given.
  void finish();

 private:
  /// The latest node is held back, so that `give` can have it make the output itself.
  void flush();

  const Graph& graph_;
  const Node& node_;
  RewriteSink& sink_;
  std::optional<Node> held_;
  int64_t count_ = 0;
  std::vector<size_t> given_;
};

struct RewriteRule {
  std::string type;
  /// What it becomes, for the manual.
  std::string becomes;
  /// Those that it understands. If absent, it passes all on to a node that checks them.
  std::optional<std::vector<std::string>> attributes;
  std::function<void(Rewriter&)> rewrite;
};

using RewriteRules = std::vector<RewriteRule>;
using Names = std::vector<std::string>;

const RewriteRules& rewrite_rules();
/// Null for any other operator.
const RewriteRule* find_rewrite_rule(const std::string& type);

void add_attention_rewrites(RewriteRules& rules);
void add_classifier_rewrites(RewriteRules& rules);
void add_control_flow_rewrites(RewriteRules& rules);
void add_einsum_rewrite(RewriteRules& rules);
void add_fused_rewrites(RewriteRules& rules);
void add_qlinear_rewrites(RewriteRules& rules);
void add_qonnx_rewrites(RewriteRules& rules);
void add_sequence_rewrites(RewriteRules& rules);

}  // namespace tilecast
