#pragma once

#include <set>
#include <string>
#include <utility>

#include "ir/graph.hpp"

namespace tilecast {

/// Builds a graph's list of nodes again. What it adds gets names that nothing else has.
class Editor {
 public:
  explicit Editor(Graph& graph) : graph_(graph), old_nodes_(std::exchange(graph.nodes, {})) {
    for (const Value& value : graph.values) values_.insert(value.name);
    for (const Node& node : old_nodes_) nodes_.insert(node.name);
  }

  /// Each must be given to `keep`, in order, or else it is lost.
  std::vector<Node>& old_nodes() { return old_nodes_; }
  void keep(Node node) { graph_.nodes.push_back(std::move(node)); }

  ValueId value(const std::string& name) { return graph_.values.add({unused(name, values_)}); }
  ValueId constant(const std::string& name, const Tensor& tensor) {
    return graph_.values.add({.name = unused(name, values_), .type = tensor.type(), .constant = tensor});
  }
  /// Adds a node that makes `output`, and is named after it.
  ValueId node(const std::string& type, std::vector<std::optional<ValueId>> inputs, ValueId output,
               Attributes attributes = {}) {
    keep({.name = unused(graph_.values[output].name + "/" + type, nodes_),
          .type = type,
          .inputs = std::move(inputs),
          .outputs = {output},
          .attributes = std::move(attributes)});
    return output;
  }

 private:
  static std::string unused(const std::string& name, std::set<std::string>& taken) {
    std::string made = name;
    for (int64_t count = 2; !taken.insert(made).second; ++count) made = name + "_" + std::to_string(count);
    return made;
  }

  Graph& graph_;
  std::vector<Node> old_nodes_;
  std::set<std::string> values_;
  std::set<std::string> nodes_;
};

}  // namespace tilecast
