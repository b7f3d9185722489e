// Sequences of tensors, as exporters write a chunk, an unbind or a list. Each becomes its items.
#include <algorithm>

#include "mapper/operator_parser/rewriter.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// One of `count` places, which may be counted back from the end of `items`.
int64_t position(const Rewriter& node, size_t input, int64_t items, int64_t count) {
  require(node.type(input).count() == 1, "its position must be one number");
  const int64_t given = node.constant(input).to<int64_t>()[0];
  require(given >= -items && given < count, "position {} is outside a sequence of {}", given, items);
  return given < 0 ? given + items : given;
}

void rewrite_split(Rewriter& node) {
  const int64_t axis = resolve_axis(node.integer("axis", 0), node.rank(0));
  const int64_t size = node.shape(0)[axis];
  Shape sizes = node.has_input(1) ? node.constant(1).to<int64_t>() : Shape{1};
  require(std::ranges::all_of(sizes, [&](int64_t part) { return part >= 0 && part <= kMaxElements; }),
          "a size is out of range");
  if (!node.has_input(1) || node.rank(1) == 0) {
    require(sizes[0] > 0 && size / sizes[0] <= kMaxNodes, "its parts are empty, or too many");
    const std::vector<Range> parts = pieces({0, size}, sizes[0]);
    sizes.resize(parts.size());
    std::ranges::transform(parts, sizes.begin(), &Range::size);
  }
  std::vector<ValueId> items;
  int64_t start = 0;
  for (const int64_t part : sizes) {
    items.push_back(node.add(
        "Slice", {node.id(0), node.list_of({start}), node.list_of({start + part}), node.list_of({axis})}));
    if (!node.has_input(1) && !node.flag("keepdims", true))
      items.back() = node.add("Squeeze", {items.back(), node.list_of({axis})});
    start += part;
  }
  require(start == size, "its parts add up to {}, but its axis has {}", start, size);
  node.give_sequence(items);
}

void rewrite_concat(Rewriter& node) {
  const int64_t axis = node.integer("axis");
  NodeInputs parts;
  for (const ValueId item : node.items(0))
    parts.emplace_back(node.flag("new_axis") ? node.add("Unsqueeze", {item, node.list_of({axis})}) : item);
  node.give(node.add_main("Concat", parts, {{"axis", int_attribute(axis)}}));
}

void rewrite_construct(Rewriter& node) {
  std::vector<ValueId> items;
  for (size_t input = 0; input < node.inputs(); ++input) items.push_back(node.id(input));
  node.give_sequence(items);
}

void rewrite_insert(Rewriter& node) {
  std::vector<ValueId> items = node.items(0);
  const int64_t count = std::ssize(items);
  constexpr int64_t kMostItems = 4096;
  require(count < kMostItems, "a sequence may have at most {} items", kMostItems);
  items.insert(items.begin() + (node.has_input(2) ? position(node, 2, count, count + 1) : count), node.id(1));
  node.give_sequence(items);
}

void rewrite_at(Rewriter& node) {
  const std::vector<ValueId> items = node.items(0);
  node.give(items[position(node, 1, std::ssize(items), std::ssize(items))]);
}

}  // namespace

void add_sequence_rewrites(RewriteRules& rules) {
  constexpr const char* kItems = "the sequence's items";
  rules.push_back({"SplitToSequence", "Slice", Names{"axis", "keepdims"}, rewrite_split});
  rules.push_back({"ConcatFromSequence", "Concat", Names{"axis", "new_axis"}, rewrite_concat});
  rules.push_back({"SequenceConstruct", kItems, Names(), rewrite_construct});
  rules.push_back({"SequenceEmpty", kItems, Names{"dtype"}, rewrite_construct});
  rules.push_back({"SequenceInsert", kItems, Names(), rewrite_insert});
  rules.push_back({"SequenceAt", kItems, Names(), rewrite_at});
  rules.push_back(
      {"SequenceLength", "Constant", Names(), [](Rewriter& node) {
         node.give(node.add_constant(Tensor::from<int64_t>(DType::kInt64, {}, {std::ssize(node.items(0))})));
       }});
}

}  // namespace tilecast
