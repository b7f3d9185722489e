#include "ops/graph_editor.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tilecast {

bool only_reshapes(const Node& node) {
  return node.type == "Reshape" || node.type == "Identity" || node.type == "Flatten" ||
         node.type == "Squeeze" || node.type == "Unsqueeze";
}

void GraphEditor::begin(const Node& old) { name_ = old.name; }

void GraphEditor::keep(Node node) {
  if (only_reshapes(node) && node.host_reason.empty()) {
    const NodeView view(graph_, node);
    if (!view.is_constant(0) && view.value(0).quantization == graph_.values[output_of(node)].quantization)
      reshaped_from_[output_of(node)] = unshaped(view.id(0));
  }
  nodes_.push_back(std::move(node));
}

ValueId GraphEditor::add(Node node) {
  if (node.name.empty()) {
    const std::string stem = name_ + "/" + node.shown_type();
    const int64_t count = ++counts_[stem];
    node.name = count == 1 ? stem : fmt::format("{}_{}", stem, count);
  }
  if (node.outputs.empty()) {
    node.outputs = {graph_.values.add({node.name})};
    const Operator op = bind_operator(graph_, node);
    Value& made = graph_.values.back();
    made.type = op.outputs[0];
    for (const ValueId input : graph_.variable_inputs(node)) made.is_real |= graph_.values[input].is_real;
    if (const NodeView view(graph_, node);
        std::holds_alternative<form::Rearrange>(op.form) && view.value(0).is_plain_8_bit())
      made.quantization = view.value(0).quantization;
  }
  keep(std::move(node));
  return output_of(nodes_.back());
}

ValueId GraphEditor::add(const std::string& type, Inputs inputs, Attributes attributes,
                         std::optional<ValueId> output) {
  return add({.type = type,
              .written_type = type.substr(type.rfind('.') + 1),
              .inputs = std::move(inputs),
              .outputs = output ? Inputs{output} : Inputs(),
              .attributes = std::move(attributes)});
}

ValueId GraphEditor::constant(const Tensor& tensor) {
  return graph_.values.add({.name = name_ + "/constant", .type = tensor.type(), .constant = tensor});
}

ValueId GraphEditor::sent(const Tensor& tensor) {
  const auto known = std::ranges::find(sent_, tensor, &std::pair<Tensor, ValueId>::first);
  return known != sent_.end() ? known->second
                              : sent_.emplace_back(tensor, add("Identity", {constant(tensor)})).second;
}

ValueId GraphEditor::reshape(ValueId x, const Shape& shape, std::optional<ValueId> output) {
  return !output && this->shape(x) == shape ? x : add("Reshape", {x, list(shape)}, {}, output);
}

ValueId GraphEditor::transpose(ValueId x, const Shape& order, std::optional<ValueId> output) {
  const Shape before = shape(x);
  Shape after;
  Shape moved;
  for (const int64_t axis : order) {
    after.push_back(before[axis]);
    if (before[axis] > 1) moved.push_back(axis);
  }
  if (std::ranges::is_sorted(moved)) return reshape(x, after, output);
  return add("Transpose", {x}, {{"perm", ints_attribute(order)}}, output);
}

ValueId GraphEditor::slice(ValueId x, int64_t axis, Range range) {
  return range.size() == shape(x)[axis]
             ? x
             : add("Slice", {x, list({range.begin}), list({range.end}), list({axis})});
}

ValueId GraphEditor::unshaped(ValueId id) const {
  return reshaped_from_.contains(id) ? reshaped_from_.at(id) : id;
}

void GraphEditor::finish() {
  graph_.nodes = std::move(nodes_);
  remove_dead_nodes(graph_);
}

}  // namespace tilecast
