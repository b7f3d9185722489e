#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "mapper/graph_shaper/passes.hpp"
#include "ops/executor.hpp"

namespace tilecast {
namespace {

/// Far more than any activation function is written with; it keeps the pass linear.
constexpr size_t kMaxRegion = 32;

/// Elementwise nodes, in order, whose only variable input is `root`.
struct Region {
  ValueId root;
  std::set<size_t> nodes;
};

class Tabulator {
 public:
  explicit Tabulator(Graph& graph) : graph_(graph), producers_(graph.producers()) {
    for (const Node& node : graph.nodes) {
      const Operator op = bind_operator(graph, node);
      const auto has_output_shape = [&](ValueId id) {
        return graph.values[id].type.shape == op.outputs[0].shape;
      };
      elementwise_.push_back(op.elementwise && node.host_reason.empty() &&
                             std::ranges::all_of(graph.variable_inputs(node), has_output_shape));
      stepless_.push_back(std::holds_alternative<form::HostOnly>(op.form) ||
                          std::holds_alternative<form::Combine>(op.form));
    }
  }

  /// From the last node back, so that each table takes in as much as it can.
  void run() {
    for (size_t last = graph_.nodes.size(); last-- > 0;) {
      const std::optional<Region> region = region_ending_at(last);
      if (region && std::ranges::any_of(region->nodes, [&](size_t node) { return stepless_[node]; }))
        replace(last, *region);
    }
  }

 private:
  /// Grows back to the nearest 8-bit value through which all of the node's data passes.
  std::optional<Region> region_ending_at(size_t last) const {
    Region region;
    std::set<std::pair<std::optional<size_t>, ValueId>> frontier;
    for (std::optional<size_t> next = last;
         next && elementwise_[*next] && region.nodes.size() < kMaxRegion;) {
      region.nodes.insert(*next);
      for (const ValueId input : graph_.variable_inputs(graph_.nodes[*next]))
        frontier.emplace(producers_[input], input);
      std::tie(next, region.root) = *frontier.rbegin();
      if (frontier.size() == 1 && graph_.values[region.root].is_plain_8_bit()) return region;
      frontier.erase(std::prev(frontier.end()));
    }
    return std::nullopt;
  }

  /// The region's stored result for `codes` at its root. Absent if its constants do not suit their shape.
  std::optional<Tensor> evaluate(const Region& region, const Tensor& codes) const {
    Graph part{graph_.opset};
    std::map<ValueId, ValueId> copies;
    const auto copy_of = [&](ValueId id) {
      const auto [copy, is_new] = copies.emplace(id, ValueId(std::ssize(part.values)));
      if (is_new) part.values.push_back(graph_.values[id]);
      if (is_new && !part.values.back().constant) part.values.back().type.shape = codes.shape();
      return copy->second;
    };
    std::map<ValueId, Tensor> computed = {{copy_of(region.root), codes}};
    Tensor result;
    for (const size_t index : region.nodes) {
      Node node = graph_.nodes[index];
      Tensors inputs;
      for (auto& input : node.inputs) {
        if (input) input = copy_of(*input);
        inputs.push_back(input ? part.values[*input].constant.value_or(computed[*input]) : Tensor());
      }
      const ValueId output = copy_of(node.outputs[0].value_or(region.root));
      node.outputs = {output};
      try {
        const Operator op = bind_operator(part, node);
        if (op.outputs[0].shape != codes.shape()) return std::nullopt;
        result = part.values[output].decode(computed[output] = evaluate_node(part, node, op, inputs)[0]);
      } catch (const InputError&) {
        return std::nullopt;
      }
    }
    return result;
  }

  /// 256 results for each index of `axis`, if the constants change along no other axis.
  std::optional<Tensor> table_along(const Region& region, std::optional<int64_t> axis) const {
    const TensorType root = graph_.values[region.root].stored_type();
    Shape shape(root.rank(), 1);
    if (axis) shape[*axis] = root.shape[*axis];
    const int64_t code_axis = axis == 0 ? 1 : 0;
    if (code_axis >= root.rank() || !evaluate(region, Tensor(root.dtype, shape))) return std::nullopt;
    std::vector<int32_t> codes(kTableSize);
    std::iota(codes.begin(), codes.end(), root.dtype == DType::kInt8 ? -128 : 0);
    Shape along(root.rank(), 1);
    along[code_axis] = shape[code_axis] = kTableSize;
    std::optional<Tensor> reals =
        evaluate(region, Tensor::from(root.dtype, along, codes).broadcast_to(shape));
    if (!reals || code_axis == 1) return reals;
    return reals->reshaped({kTableSize, reals->count() / kTableSize}).transposed({1, 0});
  }

  void replace(size_t last, const Region& region) {
    std::optional<int64_t> axis;
    std::optional<Tensor> table = table_along(region, axis);
    for (int64_t next = 0; !table && next < graph_.values[region.root].type.rank(); ++next)
      table = table_along(region, axis = next);
    if (!table || !is_float(table->dtype())) return;
    Node& node = graph_.nodes[last];
    for (const size_t index : region.nodes) {
      if (index != last) node.fused.push_back({graph_.nodes[index].name, graph_.nodes[index].shown_type()});
    }
    node.written_type = std::string(node.shown_type());
    node.type = builtin::kTable;
    node.inputs = {region.root};
    node.attributes = {{"table", *table}};
    if (axis) node.attributes["axis"] = int_attribute(*axis);
  }

  Graph& graph_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  std::vector<bool> elementwise_;
  /// No single-input step computes the node.
  std::vector<bool> stepless_;
};

}  // namespace

void tabulate(Graph& graph) { Tabulator(graph).run(); }

}  // namespace tilecast
