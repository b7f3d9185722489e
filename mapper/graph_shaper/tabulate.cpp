#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "mapper/graph_shaper/curves.hpp"
#include "mapper/graph_shaper/passes.hpp"
#include "ops/operator.hpp"
#include "ops/probe.hpp"

namespace tilecast {
namespace {

class Tabulator {
 public:
  explicit Tabulator(Graph& graph)
      : graph_(graph), producers_(graph.producers()), in_lanes_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      const Operator op = bind_operator(graph, node);
      const auto has_output_shape = [&](ValueId id) {
        return graph.values[id].type.shape == op.outputs[0].shape;
      };
      elementwise_.push_back(op.elementwise && node.host_reason.empty() &&
                             std::ranges::all_of(graph.variable_inputs(node), has_output_shape));
      stepless_.push_back(std::holds_alternative<form::HostOnly>(op.form) ||
                          std::holds_alternative<form::Combine>(op.form));
      host_only_.push_back(std::holds_alternative<form::HostOnly>(op.form));
      bends_.push_back(!std::holds_alternative<form::Affine>(op.form) && node.type != "Cast" &&
                       node.type != builtin::kRound);
      const auto is_on_tiles = [&](ValueId id) {
        return graph.values[id].is_plain_8_bit() || in_lanes_[id] != 0;
      };
      const bool is_step =
          !host_only_.back() && !std::holds_alternative<form::Rearrange>(op.form) && node.host_reason.empty();
      if (const auto output = node.outputs[0];
          output && is_step && std::ranges::all_of(graph.variable_inputs(node), is_on_tiles))
        in_lanes_[*output] = 1;
    }
  }

  /// From the last node back, so that each table takes in as much as it can.
  void run() {
    for (size_t last = graph_.nodes.size(); last-- > 0;) {
      const std::vector<Region> regions = regions_ending_at(last);
      if (regions.empty()) continue;
      if (graph_.values[regions.front().root].is_real ||
          graph_.values[graph_.nodes[last].outputs[0].value_or(ValueId())].is_real) {
        replace_by_curve(last, regions);
      } else if (!graph_.values[regions.back().root].is_plain_8_bit()) {
        replace_finely(last, regions);
      } else if (count_in(regions.back(), stepless_) > 0) {
        replace(last, regions.back());
      }
    }
  }

 private:
  static int64_t count_in(const Region& region, const std::vector<bool>& marks) {
    return std::ranges::count_if(region.nodes, [&](size_t node) { return marks[node]; });
  }

  /// One for each value through which all of the node's data passes, back to the nearest that has 8 bits.
  std::vector<Region> regions_ending_at(size_t last) const {
    return tilecast::regions_ending_at(
        graph_, producers_, last, [&](size_t node) { return elementwise_[node]; },
        [&](ValueId root) { return graph_.values[root].is_plain_8_bit(); });
  }

  /// The largest region that a curve can follow, if it is more than a scale and an offset.
  void replace_by_curve(size_t last, const std::vector<Region>& regions) {
    for (auto region = regions.rbegin(); region != regions.rend() && count_in(*region, bends_) > 0;
         ++region) {
      if (const std::optional<Tensor> knots = curve_of(graph_, *region))
        return make_table(last, *region, builtin::kCurve, {{"knots", *knots}});
    }
  }

  /// The region's stored result for `codes` at its root. Absent if its constants do not suit their shape.
  std::optional<Tensor> evaluate(const Region& region, const Tensor& codes) const {
    std::optional<Tensor> result = probe(graph_, region.nodes, {{region.root, codes}});
    return result && result->shape() == codes.shape() ? result : std::nullopt;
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
    Attributes attributes = {{"table", *table}};
    if (axis) attributes["axis"] = int_attribute(*axis);
    make_table(last, region, builtin::kTable, attributes);
  }

  std::optional<Tensor> results_at(const Region& region, const std::vector<double>& inputs) const {
    const TensorType& root = graph_.values[region.root].type;
    Shape shape(root.rank(), 1);
    if (shape.empty() || !evaluate(region, Tensor(root.dtype, shape))) return std::nullopt;
    shape[0] = std::ssize(inputs);
    return evaluate(region, Tensor::from(root.dtype, shape, inputs));
  }

  /// The inputs between which the output's code changes, from probes at eighths of an octave.
  std::optional<std::pair<double, double>> live_inputs(const Region& region) const {
    std::vector<double> probes = {0};
    for (int exponent = -20; exponent < 20; ++exponent) {
      for (int eighths = 8; eighths < 16; ++eighths)
        probes.insert(probes.end(), {std::ldexp(eighths, exponent - 3), std::ldexp(-eighths, exponent - 3)});
    }
    std::ranges::sort(probes);
    const std::optional<Tensor> results = results_at(region, probes);
    if (!results) return std::nullopt;
    const std::vector<double> reals = results->to<double>();
    const auto first = std::adjacent_find(reals.begin(), reals.end(), std::not_equal_to<>());
    const auto last = std::adjacent_find(reals.rbegin(), reals.rend(), std::not_equal_to<>());
    if (first == reals.end()) return std::pair(-1.0, 1.0);
    return std::pair(probes[first - reals.begin()], probes.rbegin()[last - reals.rbegin()]);
  }

  /// For a root that is not rounded: the smallest region that leaves steps nothing which they cannot do.
  void replace_finely(size_t last, const std::vector<Region>& regions) {
    const Value& output = graph_.values[graph_.nodes[last].outputs[0].value_or(ValueId())];
    const int64_t needed = count_in(regions.back(), host_only_);
    if (needed == 0 || !output.is_plain_8_bit()) return;
    const Region& region =
        *std::ranges::find(regions, needed, [&](const Region& one) { return count_in(one, host_only_); });
    const auto live = in_lanes_[region.root] != 0 && !graph_.values[region.root].quantization
                          ? live_inputs(region)
                          : std::nullopt;
    if (!live) return;
    const double step = (live->second - live->first) / (kFineTableSize - 1);
    std::vector<double> inputs(kFineTableSize);
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = live->first + step * static_cast<double>(i);
    const std::optional<Tensor> table = results_at(region, inputs);
    if (!table) return;
    // It must be as good as the function: no entry skips a code, and most are the same as the next.
    const std::vector<int32_t> codes = output.encode(*table).to<int32_t>();
    int64_t changes = 0;
    for (size_t i = 1; i < codes.size(); ++i)
      changes += std::abs(codes[i] - codes[i - 1]) > 1 ? kFineTableSize : std::abs(codes[i] - codes[i - 1]);
    if (changes > kFineTableSize / 4) return;
    make_table(last, region, builtin::kFineTable,
               {{"table", *table},
                {"first", Tensor::filled(DType::kFloat64, {}, live->first)},
                {"step", Tensor::filled(DType::kFloat64, {}, step)}});
  }

  void make_table(size_t last, const Region& region, const char* type, Attributes attributes) {
    Node& node = graph_.nodes[last];
    for (const size_t index : region.nodes) {
      if (index != last) node.fused.push_back({graph_.nodes[index].name, graph_.nodes[index].shown_type()});
    }
    node.written_type = std::string(node.shown_type());
    node.type = type;
    node.inputs = {region.root};
    node.attributes = std::move(attributes);
  }

  Graph& graph_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  std::vector<bool> elementwise_;
  /// No single-input step computes the node.
  std::vector<bool> stepless_;
  std::vector<bool> host_only_;
  std::vector<bool> bends_;
  /// Steps make the value from 8-bit tensors, so a vector unit will hold it.
  IdVector<ValueId, uint8_t> in_lanes_;
};

}  // namespace

void tabulate(Graph& graph) { Tabulator(graph).run(); }

}  // namespace tilecast
