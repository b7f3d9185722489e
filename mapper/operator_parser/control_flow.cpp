// If and Loop, where their conditions are known before any frame is.

#include <algorithm>

#include "mapper/operator_parser/rewriter.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

using Copies = std::map<ValueId, ValueId>;

ValueId copy_of(ValueId id, const Copies& copies) { return copies.contains(id) ? copies.at(id) : id; }

/// The node, reading the copies of values in place of those values, in its own bodies too.
Node reading(Node node, const Copies& copies) {
  for (auto& input : node.inputs) {
    if (input) input = copy_of(*input, copies);
  }
  for (auto& entry : node.bodies) {
    Subgraph body = *entry.second;
    for (Node& inner : body.nodes) inner = reading(inner, copies);
    for (ValueId& output : body.outputs) output = copy_of(output, copies);
    entry.second = std::make_shared<const Subgraph>(std::move(body));
  }
  return node;
}

const Subgraph& body_of(const Rewriter& node, const std::string& name) {
  require(node.node().bodies.contains(name), "attribute '{}' is missing", name);
  return *node.node().bodies.at(name);
}

/// Adds the body's nodes once, with values of their own, and gives its outputs.
std::vector<ValueId> write_out(Rewriter& node, const Subgraph& body, const std::vector<ValueId>& inputs) {
  require(inputs.size() == body.inputs.size(), "its body takes {} inputs, but is given {}",
          body.inputs.size(), inputs.size());
  Copies copies;
  for (size_t i = 0; i < inputs.size(); ++i) copies[body.inputs[i]] = inputs[i];
  for (const Node& inner : body.nodes) {
    Node copy = reading(inner, copies);
    for (auto& output : copy.outputs) {
      if (output) output = copies[*output] = node.add_value_like(*output);
    }
    node.add(std::move(copy));
  }
  std::vector<ValueId> outputs;
  for (const ValueId output : body.outputs) outputs.push_back(copy_of(output, copies));
  return outputs;
}

int64_t whole_number(Rewriter& node, ValueId id) {
  const Tensor tensor = node.constant_of(id);
  require(tensor.count() == 1, "a condition or a count must be one number, not {}", tensor.type().text());
  return tensor.to<int64_t>()[0];
}

void rewrite_if(Rewriter& node) {
  const std::vector<ValueId> outputs =
      write_out(node, body_of(node, whole_number(node, node.id(0)) != 0 ? "then_branch" : "else_branch"), {});
  for (size_t i = 0; i < outputs.size(); ++i) node.give_alias(outputs[i], i);
}

void rewrite_loop(Rewriter& node) {
  const Subgraph& body = body_of(node, "body");
  const auto own_input = [&](size_t index) {
    return index < body.own_inputs_of_node ? node.input(index) : std::nullopt;
  };
  const std::optional<ValueId> most = own_input(0);
  const int64_t trips = most ? whole_number(node, *most) : INT64_MAX;
  // The trip's number, the condition, and then what one trip hands to the next.
  std::vector<ValueId> state = {
      {}, own_input(1).value_or(node.add_constant(Tensor::filled(DType::kBool, {}, 1)))};
  for (size_t input = 2; input < body.own_inputs_of_node; ++input) state.push_back(node.id(input));
  const size_t carried = state.size() - 1;
  require(body.outputs.size() >= carried, "its body has too few outputs");
  std::vector<NodeInputs> gathered(body.outputs.size() - carried);
  for (int64_t trip = 0; trip < trips && (!own_input(1) || whole_number(node, state[1]) != 0); ++trip) {
    require(trip < kMaxNodes, "it makes more than {} trips", kMaxNodes);
    state[0] = node.add_constant(Tensor::from<int64_t>(DType::kInt64, {}, {trip}));
    const std::vector<ValueId> outputs = write_out(node, body, state);
    std::copy_n(outputs.begin(), carried, state.begin() + 1);
    for (size_t i = 0; i < gathered.size(); ++i)
      gathered[i].emplace_back(node.add("Unsqueeze", {outputs[carried + i], node.list_of({0})}));
  }
  for (size_t i = 2; i < state.size(); ++i) node.give_alias(state[i], i - 2);
  for (size_t i = 0; i < gathered.size(); ++i) {
    require(!gathered[i].empty(), "it makes no trip, so the shape of what it gathers is unknown");
    node.give(node.add("Concat", gathered[i], {{"axis", int_attribute(0)}}), carried - 1 + i);
  }
}

}  // namespace

void add_control_flow_rewrites(RewriteRules& rules) {
  rules.push_back({"If", "the branch that is taken; its condition must be constant once shapes are known",
                   Names(), rewrite_if});
  rules.push_back({"Loop", "its body, written out; its trips must be constant once shapes are known", Names(),
                   rewrite_loop});
}

}  // namespace tilecast
