#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.hpp"
#include "support/error.hpp"

namespace tilecast {

/// An operator's output shape depends on this value, which is not a constant.
struct NeedsConstant {
  ValueId value;
};

/// A node's attributes and what is known of its inputs. Each call refuses what is missing or of the wrong
/// kind.
class NodeView {
 public:
  NodeView(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  int64_t opset() const { return graph_.opset; }
  size_t inputs() const { return node_.inputs.size(); }
  size_t outputs() const { return node_.outputs.size(); }
  bool has_input(size_t input) const { return input < inputs() && node_.inputs[input]; }
  bool has_output(size_t output) const { return output < outputs() && node_.outputs[output]; }

  ValueId id(size_t input) const;
  const Value& value(size_t input) const { return graph_.values[id(input)]; }
  const TensorType& type(size_t input) const { return value(input).type; }
  const Shape& shape(size_t input) const { return type(input).shape; }
  int64_t rank(size_t input) const { return type(input).rank(); }
  /// The type of an input that must be of a floating-point type.
  const TensorType& float_type(size_t input) const;
  /// An omitted input counts as constant.
  bool is_constant(size_t input) const { return !has_input(input) || value(input).constant; }
  /// Throws NeedsConstant if it is not one.
  Tensor constant(size_t input) const;

  bool has(std::string_view attribute) const { return node_.attributes.contains(attribute); }
  int64_t integer(std::string_view attribute) const;
  int64_t integer(std::string_view attribute, int64_t otherwise) const {
    return has(attribute) ? integer(attribute) : otherwise;
  }
  bool flag(std::string_view attribute, bool otherwise = false) const {
    return integer(attribute, otherwise ? 1 : 0) != 0;
  }
  double real(std::string_view attribute, double otherwise) const;
  std::vector<int64_t> integers(std::string_view attribute, std::vector<int64_t> otherwise = {}) const;
  const Tensor& tensor(std::string_view attribute) const;
  /// One of `choices`; the first if it is absent.
  std::string choice(std::string_view attribute, const std::vector<std::string>& choices) const;
  std::vector<std::string> texts(std::string_view attribute) const;
  /// A list that older opsets give as an attribute, and newer ones as an input.
  std::optional<std::vector<int64_t>> list(std::string_view attribute, size_t input) const;

 private:
  const Graph& graph_;
  const Node& node_;
};

/// Resolves negative axes, and refuses one that is repeated.
std::vector<int64_t> resolve_axes(std::vector<int64_t> axes, int64_t rank);

}  // namespace tilecast
