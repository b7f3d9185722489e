// The equations are those of ONNX's LSTM, GRU and RNN.
#include <algorithm>
#include <numeric>

#include "mapper/graph_shaper/sequence_passes.hpp"
#include "ops/graph_editor.hpp"
#include "ops/recurrent.hpp"

namespace tilecast {
namespace {

using recurrent::Input;
using enum recurrent::Input;

/// One direction of one operator. Its tensors have a row for each item of each step.
class CellWriter {
 public:
  CellWriter(Graph& graph, GraphEditor& editor, const Node& node, const recurrent::Net& net,
             int64_t direction, Attributes rounding)
      : graph_(graph),
        editor_(editor),
        node_(node),
        view_(graph, node),
        net_(net),
        direction_(direction),
        rounding_(std::move(rounding)) {}

  /// The hidden state after each step, and an LSTM's cell.
  std::pair<ValueId, ValueId> write(ValueId x) {
    fed_ = product(x, kW, {0, net_.gates()});
    // The loop starts at its first kState, so all that leads up to it comes before.
    const ValueId first_hidden = first_state(kInitialHidden);
    const ValueId first_cell = net_.cell == recurrent::Cell::kLstm ? first_state(kInitialCell) : ValueId();
    const ValueId hidden = open(first_hidden, false);
    if (net_.cell == recurrent::Cell::kLstm) return lstm(hidden, open(first_cell, true));
    const ValueId next = net_.cell == recurrent::Cell::kGru
                             ? gru(hidden)
                             : activate(0, add(product(hidden, kR, {0, 1}), fed_));
    return {close(next, hidden), ValueId()};
  }

 private:
  ValueId add(ValueId a, ValueId b) { return editor_.add("Add", {a, b}); }
  ValueId times(ValueId a, ValueId b) { return editor_.add("Mul", {a, b}); }
  ValueId gates(ValueId x, Range range) {
    return editor_.slice(x, 1, {range.begin * net_.hidden, range.end * net_.hidden});
  }
  ValueId gate(ValueId x, int64_t number) { return gates(x, {number, number + 1}); }
  ValueId activate(int64_t number, ValueId x) {
    return editor_.add(net_.activation(direction_, number), {x});
  }

  /// The rows of that matrix for some gates, times `x`, with their bias.
  ValueId product(ValueId x, Input matrix, Range of_gates) {
    const Range rows = {of_gates.begin * net_.hidden, of_gates.end * net_.hidden};
    const int64_t all = net_.gates() * net_.hidden;
    const int64_t width = view_.shape(matrix)[2];
    Value weights = view_.value(matrix);
    weights.type.shape = {rows.size(), width};
    weights.constant = weights.constant.value_or(Tensor()).strided(weights.type.shape, {width, 1},
                                                                   (direction_ * all + rows.begin) * width);
    if (auto& grid = weights.quantization; grid && grid->axis) {
      grid->axis = 0;
      grid->scales = {grid->scales.begin() + rows.begin, grid->scales.begin() + rows.end};
      grid->zero_points = {grid->zero_points.begin() + rows.begin, grid->zero_points.begin() + rows.end};
    }
    GraphEditor::Inputs inputs = {editor_.add(builtin::kRoundTokens, {x}, rounding_),
                                  graph_.values.add(std::move(weights))};
    if (view_.has_input(kBias))
      inputs.emplace_back(editor_.constant(view_.constant(kBias).strided(
          {rows.size()}, {1}, (2 * direction_ + (matrix == kW ? 0 : 1)) * all + rows.begin)));
    return editor_.add({.name = matrix == kW && direction_ == 0 ? node_.name : "",
                        .type = "Gemm",
                        .written_type = node_.shown_type(),
                        .inputs = inputs,
                        .attributes = {{"transB", int_attribute(1)}}});
  }

  ValueId first_state(Input initial) {
    const Shape shape = {net_.batch, net_.hidden};
    const int64_t axis = net_.batch_first ? 1 : 0;
    if (!view_.has_input(initial)) return editor_.sent(Tensor(DType::kFloat32, shape));
    if (!view_.is_constant(initial))
      return editor_.reshape(editor_.slice(view_.id(initial), axis, {direction_, direction_ + 1}), shape);
    const Shape strides = strides_of(view_.shape(initial));
    return editor_.sent(
        view_.constant(initial).strided(shape, {strides[1 - axis], 1}, direction_ * strides[axis]));
  }

  ValueId open(ValueId first, bool is_fine) {
    return net_.steps == 1
               ? first
               : editor_.add(builtin::kState, {first, fed_}, {{"is_fine", int_attribute(is_fine ? 1 : 0)}});
  }

  ValueId close(ValueId next, ValueId before) {
    return net_.steps == 1 ? next : editor_.add(builtin::kNextState, {next, before});
  }

  /// Its gates are input, output, forget and cell.
  std::pair<ValueId, ValueId> lstm(ValueId hidden, ValueId cell) {
    const ValueId sums = add(product(hidden, kR, {0, 4}), fed_);
    const ValueId fresh = times(activate(0, gate(sums, 0)), activate(1, gate(sums, 3)));
    const ValueId kept = close(add(times(activate(0, gate(sums, 2)), cell), fresh), cell);
    return {close(times(activate(0, gate(sums, 1)), activate(2, kept)), hidden), kept};
  }

  /// Its gates are update, reset and candidate.
  ValueId gru(ValueId hidden) {
    const ValueId kept = product(hidden, kR, {0, net_.linear_before_reset ? 3 : 2});
    const ValueId opened = activate(0, add(gates(kept, {0, 2}), gates(fed_, {0, 2})));
    const ValueId reset = gate(opened, 1);
    const ValueId again =
        net_.linear_before_reset ? times(reset, gate(kept, 2)) : product(times(reset, hidden), kR, {2, 3});
    const ValueId candidate = activate(1, add(again, gate(fed_, 2)));
    return add(times(editor_.add("Sub", {hidden, candidate}), gate(opened, 0)), candidate);
  }

  Graph& graph_;
  GraphEditor& editor_;
  const Node& node_;
  NodeView view_;
  const recurrent::Net& net_;
  int64_t direction_;
  Attributes rounding_;
  ValueId fed_;
};

ValueId reversed(GraphEditor& editor, ValueId x) {
  Shape order(editor.shape(x)[0]);
  std::iota(order.rbegin(), order.rend(), 0);
  return order.size() == 1 ? x : editor.add("Gather", {x, editor.list(order)});
}

void expand_recurrence(Graph& graph, GraphEditor& editor, const Node& node, const Node& rounding) {
  const recurrent::Net net =
      recurrent::net_of(NodeView(graph, node), recurrent::cell_of(node.type).value_or(recurrent::Cell::kRnn));
  const Shape time_first = net.batch_first ? Shape{1, 0, 2} : Shape{0, 1, 2};
  const ValueId x = editor.transpose(NodeView(graph, rounding).id(0), time_first);
  std::array<GraphEditor::Inputs, 3> results;
  for (int64_t direction = 0; direction < net.directions; ++direction) {
    const auto in_its_order = [&](ValueId id) {
      return net.reverse || direction == 1 ? reversed(editor, id) : id;
    };
    const ValueId rows = editor.reshape(in_its_order(x), {net.steps * net.batch, net.inputs});
    const auto [hidden, cell] =
        CellWriter(graph, editor, node, net, direction, rounding.attributes).write(rows);
    const auto last_of = [&](ValueId id) {
      return editor.reshape(editor.slice(id, 0, {(net.steps - 1) * net.batch, net.steps * net.batch}),
                            {1, net.batch, net.hidden});
    };
    results[0].emplace_back(in_its_order(editor.reshape(hidden, {net.steps, 1, net.batch, net.hidden})));
    results[1].emplace_back(last_of(hidden));
    // The cell travels as float32, which no other layer is sent, so a layer of its own passes it on.
    if (net.cell == recurrent::Cell::kLstm)
      results[2].emplace_back(
          last_of(editor.add("Mul", {cell, editor.constant(Tensor::filled(DType::kFloat32, {}, 1))})));
  }
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    if (!node.outputs[output]) continue;
    const ValueId all =
        editor.add("Concat", results.at(output), {{"axis", int_attribute(output == 0 ? 1 : 0)}});
    editor.transpose(all, output > 0 ? time_first : (net.batch_first ? Shape{2, 0, 1, 3} : Shape{0, 1, 2, 3}),
                     node.outputs[output]);
  }
}

}  // namespace

void expand_recurrences(Graph& graph) {
  const auto producers = graph.producers();
  GraphEditor editor(graph);
  for (const Node& node : graph.nodes) {
    editor.begin(node);
    const NodeView view(graph, node);
    const auto has_columns = [&](Input matrix) {
      const std::optional<Quantization>& grid = view.value(matrix).quantization;
      return grid && is_8_bit(grid->storage) && grid->axis.value_or(1) == 1;
    };
    const std::optional<size_t> maker = recurrent::fits_tiles(node.type, view) && node.host_reason.empty()
                                            ? producers[view.id(kX)]
                                            : std::nullopt;
    if (maker && graph.nodes[*maker].type == builtin::kRoundTokens && has_columns(kW) && has_columns(kR)) {
      expand_recurrence(graph, editor, node, graph.nodes[*maker]);
    } else {
      editor.keep(node);
    }
  }
  editor.finish();
}

}  // namespace tilecast
