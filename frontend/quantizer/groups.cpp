#include "frontend/quantizer/groups.hpp"

#include <algorithm>
#include <numeric>

#include "frontend/quantizer/editor.hpp"
#include "frontend/quantizer/tokens.hpp"
#include "ops/families.hpp"

namespace tilecast {
namespace {

class GroupWriter {
 public:
  GroupWriter(Graph& written, int64_t size) : written_(written), editor_(written), size_(size) {}

  Editor& editor() { return editor_; }

  /// Gives the names of the parts. The first keeps a Gemm's bias.
  std::vector<std::string> split(const Node& whole, const NodeView& parsed, int64_t axis) {
    const Tensor weights = parsed.constant(1);
    const int64_t channels = weights.shape()[axis];
    std::vector<std::string> names;
    std::optional<ValueId> sum;
    for (int64_t first = 0; first < channels; first += size_) {
      const Range group{first, std::min(first + size_, channels)};
      const std::string ending = "/group" + std::to_string(first / size_);
      std::vector<int32_t> picks(group.size());
      std::iota(picks.begin(), picks.end(), static_cast<int32_t>(first));
      std::vector inputs = whole.inputs;
      inputs.resize(sum ? 2 : inputs.size());
      inputs[0] = channels_of(NodeView(written_, whole).id(0), group, ending);
      inputs[1] = editor_.constant(parsed.value(1).name + ending, take(weights, axis, picks));
      const ValueId part =
          editor_.node(whole.type, inputs, editor_.value(whole.name + ending), whole.attributes);
      names.push_back(written_.nodes.back().name);
      if (!sum) {
        sum = part;
        continue;
      }
      const std::optional<ValueId> result = group.end == channels ? whole.outputs[0] : std::nullopt;
      sum = editor_.node("Add", {part, sum}, result ? *result : editor_.value(whole.name + ending + "_sum"));
    }
    return names;
  }

 private:
  /// Products that read the same tensor share its groups, and so their rounding.
  ValueId channels_of(ValueId x, Range group, const std::string& ending) {
    const auto [entry, is_new] = groups_.try_emplace({x, group.begin});
    if (!is_new) return entry->second;
    const std::string name = written_.values[x].name + ending;
    const auto number = [&](const char* role, int64_t value) {
      return editor_.constant(name + role, Tensor::filled(DType::kInt64, {1}, static_cast<double>(value)));
    };
    return entry->second = editor_.node(
               "Slice", {x, number("_start", group.begin), number("_end", group.end), number("_axis", -1)},
               editor_.value(name));
  }

  Graph& written_;
  Editor editor_;
  int64_t size_;
  std::map<std::pair<ValueId, int64_t>, ValueId> groups_;
};

/// Each "NODE=N" for a node that was split becomes one for each part.
void name_parts(std::vector<std::string>& words,
                const std::map<std::string, std::vector<std::string>>& parts) {
  for (const std::string& word : std::exchange(words, {})) {
    const size_t equals = word.rfind('=');
    const auto found = equals == std::string::npos ? parts.end() : parts.find(word.substr(0, equals));
    if (found == parts.end()) {
      words.push_back(word);
      continue;
    }
    for (const std::string& part : found->second) words.push_back(part + word.substr(equals));
  }
}

}  // namespace

QuantizeOptions split_into_groups(Graph& written, const Graph& origin, QuantizeOptions options) {
  const int64_t size = options.weight_group.value_or(INT64_MAX);
  std::map<std::string, std::pair<const Node*, int64_t>> wide;
  for (const Node& node : origin.nodes) {
    const std::optional<int64_t> axis = summed_axis(origin, node);
    const auto names = [&](const std::string& name) { return name == node.name || name == node.type; };
    if (axis && NodeView(origin, node).shape(1)[*axis] > size &&
        std::ranges::none_of(options.float_operators, names))
      wide[node.name] = {&node, *axis};
  }
  GroupWriter writer(written, size);
  std::map<std::string, std::vector<std::string>> parts;
  for (Node& node : writer.editor().old_nodes()) {
    if (const auto found = wide.find(node.name); found != wide.end())
      parts[node.name] = writer.split(node, NodeView(origin, *found->second.first), found->second.second);
    else
      writer.editor().keep(std::move(node));
  }
  remove_dead_nodes(written);
  name_parts(options.weight_bits, parts);
  name_parts(options.activation_bits, parts);
  return options;
}

}  // namespace tilecast
