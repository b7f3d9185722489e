#include "ops/node_view.hpp"

#include <set>

#include "support/text.hpp"

namespace tilecast {

ValueId NodeView::id(size_t input) const {
  const std::optional<ValueId> found = input < inputs() ? node_.inputs[input] : std::nullopt;
  if (!found) refuse("input {} is missing", input);
  return *found;
}

const TensorType& NodeView::float_type(size_t input) const {
  require(is_float(type(input).dtype), "input {} is {}, but must be a float", input, type(input).text());
  return type(input);
}

Tensor NodeView::constant(size_t input) const {
  const Value& found = value(input);
  if (!found.constant) throw NeedsConstant{id(input)};
  return found.decode(*found.constant);
}

const Tensor& NodeView::tensor(std::string_view attribute) const {
  const auto found = node_.attributes.find(attribute);
  require(found != node_.attributes.end(), "attribute '{}' is missing", attribute);
  require(std::holds_alternative<Tensor>(found->second), "attribute '{}' must be a number or numbers",
          attribute);
  return std::get<Tensor>(found->second);
}

std::vector<int64_t> NodeView::integers(std::string_view attribute, std::vector<int64_t> otherwise) const {
  if (!has(attribute)) return otherwise;
  require(!is_float(tensor(attribute).dtype()), "attribute '{}' must hold whole numbers", attribute);
  return tensor(attribute).to<int64_t>();
}

int64_t NodeView::integer(std::string_view attribute) const {
  require(tensor(attribute).count() == 1, "attribute '{}' must be one number", attribute);
  return integers(attribute)[0];
}

double NodeView::real(std::string_view attribute, double otherwise) const {
  if (!has(attribute)) return otherwise;
  require(tensor(attribute).count() == 1, "attribute '{}' must be one number", attribute);
  return tensor(attribute).to<double>()[0];
}

std::vector<std::string> NodeView::texts(std::string_view attribute) const {
  if (!has(attribute)) return {};
  return std::visit(Overloaded{[](const std::string& text) { return std::vector{text}; },
                               [](const std::vector<std::string>& all) { return all; },
                               [&](const Tensor&) -> std::vector<std::string> {
                                 refuse("attribute '{}' must be text", attribute);
                               }},
                    node_.attributes.find(attribute)->second);
}

std::string NodeView::choice(std::string_view attribute, const std::vector<std::string>& choices) const {
  std::string text = join(texts(attribute));
  if (text.empty()) return choices.front();
  require(std::ranges::count(choices, text) > 0, "attribute '{}' is '{}', but must be one of {}", attribute,
          text, join(choices));
  return text;
}

std::optional<std::vector<int64_t>> NodeView::list(std::string_view attribute, size_t input) const {
  if (has(attribute)) return integers(attribute);
  if (!has_input(input)) return std::nullopt;
  require(rank(input) <= 1 && !is_float(type(input).dtype),
          "input {} is {}, but must be a list of whole numbers", input, type(input).text());
  return constant(input).to<int64_t>();
}

std::vector<int64_t> resolve_axes(std::vector<int64_t> axes, int64_t rank) {
  std::set<int64_t> seen;
  for (int64_t& axis : axes) {
    axis = resolve_axis(axis, rank);
    require(seen.insert(axis).second, "axis {} is named twice", axis);
  }
  return axes;
}

}  // namespace tilecast
