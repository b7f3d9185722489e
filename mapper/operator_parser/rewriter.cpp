#include "mapper/operator_parser/rewriter.hpp"

#include <algorithm>
#include <utility>

#include "support/error.hpp"

namespace tilecast {

ValueId Rewriter::add_main(const std::string& type, NodeInputs inputs, Attributes attributes) {
  const ValueId output = sink_.add_value({node_.name});
  add({.name = node_.name,
       .type = type,
       .written_type = node_.shown_type(),
       .inputs = std::move(inputs),
       .outputs = {output},
       .attributes = std::move(attributes)});
  return output;
}

ValueId Rewriter::add(const std::string& type, NodeInputs inputs, Attributes attributes) {
  const std::string name = fmt::format("{}/{}_{}", node_.name, type, count_);
  const ValueId output = sink_.add_value({name});
  add({.name = name,
       .type = type,
       .inputs = std::move(inputs),
       .outputs = {output},
       .attributes = std::move(attributes)});
  return output;
}

void Rewriter::add(Node node) {
  flush();
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  held_ = std::move(node);
  ++count_;
}

ValueId Rewriter::add_constant(const Tensor& tensor) {
  return sink_.add_value({.name = node_.name + "/constant", .type = tensor.type(), .constant = tensor});
}

ValueId Rewriter::transpose(ValueId x, const Shape& order) {
  return std::ranges::is_sorted(order) ? x : add("Transpose", {x}, {{"perm", ints_attribute(order)}});
}

ValueId Rewriter::reshape(ValueId x, const Shape& shape) {
  const Shape before = type_of(x).shape;
  if (before == shape) return x;
  // Leading axes are copied, so that a dynamic batch stays dynamic in a model that is written again.
  Shape written = shape;
  std::fill(written.begin(), std::ranges::mismatch(written, before).in1, 0);
  return add("Reshape", {x, list_of(written)});
}

TensorType Rewriter::type_of(ValueId id) {
  flush();
  return graph_.values[id].type;
}

Tensor Rewriter::constant_of(ValueId id) {
  flush();
  const Value& value = graph_.values[id];
  if (!value.constant) throw NeedsConstant{id};
  return value.decode(*value.constant);
}

Attributes Rewriter::only(const std::vector<std::string>& names) const {
  Attributes kept = node_.attributes;
  std::erase_if(kept, [&](const auto& entry) { return std::ranges::count(names, entry.first) == 0; });
  return kept;
}

void Rewriter::give(ValueId id, size_t output) {
  given_.push_back(output);
  if (!has_output(output)) return;
  if (held_ && held_->outputs == NodeInputs{id}) {
    held_->outputs = {node_.outputs[output]};
  } else {
    add({.name = fmt::format("{}/output_{}", node_.name, output),
         .type = "Identity",
         .inputs = {id},
         .outputs = {node_.outputs[output]}});
  }
  flush();
}

void Rewriter::give_sequence(std::vector<ValueId> items) {
  given_.push_back(0);
  if (const auto output = node_.outputs.empty() ? std::nullopt : node_.outputs[0])
    sink_.sequences[*output] = std::move(items);
}

std::vector<ValueId> Rewriter::items(size_t input) const {
  require(sink_.sequences.contains(id(input)), "input {} is not a sequence", input);
  return sink_.sequences.at(id(input));
}

void Rewriter::finish() {
  flush();
  for (size_t output = 0; output < outputs(); ++output)
    require(!has_output(output) || std::ranges::count(given_, output) > 0, "output {} is not supported",
            output);
}

void Rewriter::flush() {
  if (std::optional<Node> node = std::exchange(held_, std::nullopt)) sink_.add_node(std::move(*node));
}

const RewriteRules& rewrite_rules() {
  static const RewriteRules rules = [] {
    RewriteRules all;
    for (const auto add :
         {add_attention_rewrites, add_classifier_rewrites, add_control_flow_rewrites, add_einsum_rewrite,
          add_fused_rewrites, add_qlinear_rewrites, add_qonnx_rewrites, add_sequence_rewrites})
      add(all);
    std::ranges::sort(all, {}, &RewriteRule::type);
    return all;
  }();
  return rules;
}

const RewriteRule* find_rewrite_rule(const std::string& type) {
  const auto found = std::ranges::lower_bound(rewrite_rules(), type, {}, &RewriteRule::type);
  return found != rewrite_rules().end() && found->type == type ? &*found : nullptr;
}

}  // namespace tilecast
