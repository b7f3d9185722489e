// A layer's lanes are one token's channels. With heads on an axis of their own, those lie along several axes.
#include <algorithm>
#include <numeric>

#include "mapper/graph_shaper/sequence_passes.hpp"
#include "ops/graph_editor.hpp"
#include "ops/tokens.hpp"

namespace tilecast {
namespace {

/// For each axis of a tensor, whether tokens lie along it.
using TokenAxes = std::vector<bool>;

TokenAxes all_but(int64_t rank, int64_t channel_axis) {
  TokenAxes axes(rank, true);
  axes[channel_axis] = false;
  return axes;
}

/// The axes of tokens, and then those of channels.
Shape tokens_first(const TokenAxes& axes) {
  Shape order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(), [&](int64_t axis) { return axes[axis]; });
  return order;
}

Shape rows_of(const Shape& shape, const TokenAxes& axes) {
  Shape rows = {1, 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) rows[axes[axis] ? 0 : 1] *= shape[axis];
  return rows;
}

/// The least of a broadcast operand that tiles must be sent: one token or all, and the last of its channels'
/// axes.
Shape needed_shape(const Shape& own, Shape whole, const TokenAxes& axes) {
  const bool has_tokens = rows_of(own, axes)[0] > 1;
  bool has_channels = false;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    has_channels = has_channels || (!axes[axis] && own[axis] > 1);
    if (axes[axis] ? !has_tokens : !has_channels) whole[axis] = 1;
  }
  return whole;
}

class TokenFlattener {
 public:
  explicit TokenFlattener(Graph& graph) : graph_(graph), producers_(graph.producers()), editor_(graph) {}

  void run() {
    for (const Node& node : graph_.nodes) {
      editor_.begin(node);
      add(node);
    }
    editor_.finish();
  }

 private:
  const Node* maker(ValueId id, std::string_view type) const {
    const std::optional<size_t> index = producers_.has(id) ? producers_[id] : std::nullopt;
    return index && graph_.nodes[*index].type == type && graph_.nodes[*index].host_reason.empty()
               ? &graph_.nodes[*index]
               : nullptr;
  }

  void add(Node node) {
    const Operator op = bind_operator(graph_, node);
    const std::vector<ValueId> inputs = graph_.variable_inputs(node);
    const TensorType& type = op.outputs[0];
    const bool is_real = (node.outputs[0] && graph_.values[output_of(node)].is_real) ||
                         std::ranges::any_of(inputs, [&](ValueId id) { return graph_.values[id].is_real; });
    if (const auto* product = std::get_if<form::Product>(&op.form)) {
      axes_[output_of(node)] = all_but(type.rank(), product->output_axis);
      if (add_product(node, *product)) return;
    } else if (std::holds_alternative<form::Rearrange>(op.form)) {
      if (is_real && node.type == "Concat" && node.host_reason.empty() && simplify_concat(node)) return;
      follow_axes(node, op);
    } else if (node.type == builtin::kAttention || node.type == builtin::kState) {
      axes_[output_of(node)] = all_but(2, 1);
    } else if (is_real && node.host_reason.empty() && type.dtype == DType::kFloat32 && type.rank() > 0 &&
               type.count() > 0) {
      if (node.type == "Cast" && graph_.values[inputs[0]].type == type)
        return add({.name = node.name,
                    .type = "Identity",
                    .written_type = "Cast",
                    .inputs = node.inputs,
                    .outputs = node.outputs});
      if (node.type.ends_with("LayerNormalization") || node.type == "RMSNormalization") return add_norm(node);
      if (const auto* softmax = std::get_if<form::Softmax>(&op.form);
          softmax != nullptr && softmax->axis + 1 == type.rank())
        return add_row_step(node, RealKind::kSoftmax, softmax->axis, output_of(node));
      const bool is_step = std::holds_alternative<form::Affine>(op.form) ||
                           std::holds_alternative<form::Combine>(op.form) ||
                           std::holds_alternative<form::Real>(op.form);
      if (is_step && node.inputs.size() <= 2) return add_elementwise(node);
    }
    editor_.keep(std::move(node));
  }

  /// Runs a move on the numbers of its inputs' tokens.
  void follow_axes(const Node& node, const Operator& op) {
    const NodeView view(graph_, node);
    const size_t count = std::get<form::Rearrange>(op.form).data_inputs;
    if (std::ranges::none_of(graph_.variable_inputs(node), [&](ValueId id) { return axes_.contains(id); }) ||
        node.type == builtin::kReinterpret)
      return;
    Tensors given(node.inputs.size());
    for (size_t input = 0; input < given.size(); ++input) {
      if (!view.has_input(input) || !(input < count || view.is_constant(input))) continue;
      given[input] = input < count ? token_numbers(view.id(input)) : view.constant(input);
    }
    const Tensors moved = op.evaluate(given);
    for (size_t output = 0; output < std::min(moved.size(), node.outputs.size()); ++output) {
      const std::optional<ValueId> id = node.outputs[output];
      const Shape& shape = moved[output].shape();
      if (!id || moved[output].count() == 0) continue;
      const Shape strides = strides_of(shape);
      const int32_t* last = moved[output].data<int32_t>() + moved[output].count() - 1;
      TokenAxes& axes = axes_[*id] = TokenAxes(shape.size());
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        for (int64_t step = 1; step < shape[axis]; ++step)
          axes[axis] = axes[axis] || last[-step * strides[axis]] != *last;
      }
    }
  }

  /// They count from 1, so that a tensor whose tokens are not known differs from all.
  Tensor token_numbers(ValueId id) const {
    const Shape whole = editor_.shape(id);
    if (!axes_.contains(id)) return {DType::kInt32, whole};
    Shape shape = whole;
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = axes_.at(id)[axis] ? shape[axis] : 1;
    std::vector<int32_t> numbers(element_count(shape));
    std::iota(numbers.begin(), numbers.end(), 1);
    return Tensor::from(DType::kInt32, shape, numbers).broadcast_to(whole);
  }

  /// An empty past drops out, a constant is sent, and a Neg, as in a rotary embedding, moves behind it.
  bool simplify_concat(const Node& node) {
    const ValueId output = output_of(node);
    const Shape shape = editor_.shape(output);
    const int64_t axis = resolve_axis(NodeView(graph_, node).integer("axis"), std::ssize(shape));
    Node plain = node;
    plain.inputs.clear();
    std::vector<double> signs;
    for (const auto& input : node.inputs) {
      const ValueId id = input.value_or(output);
      const Value value = graph_.values[id];
      if (value.type.count() == 0) continue;
      const Node* negation = value.quantization ? nullptr : maker(id, "Neg");
      plain.inputs.push_back(value.constant ? editor_.sent(value.decode(*value.constant))
                                            : (negation != nullptr ? negation->inputs[0] : id));
      signs.insert(signs.end(), value.type.shape[axis], negation != nullptr ? -1 : 1);
    }
    if (plain.inputs == node.inputs || plain.inputs.empty()) return false;
    if (std::ranges::min(signs) > 0) {
      add(plain);
      return true;
    }
    plain.outputs = {like(output)};
    add(plain);
    Shape along(shape.size(), 1);
    along[axis] = shape[axis];
    add({.type = "Mul",
         .inputs = {plain.outputs[0], editor_.constant(Tensor::from(DType::kFloat32, along, signs))},
         .outputs = {output}});
    return true;
  }

  /// A new real value of the same type.
  ValueId like(ValueId id) {
    return graph_.values.add(
        {.name = graph_.values[id].name, .type = graph_.values[id].type, .is_real = true});
  }

  TokenAxes axes_for(const Node& node) const {
    const Shape shape = editor_.shape(output_of(node));
    for (const ValueId input : graph_.variable_inputs(node)) {
      if (axes_.contains(input) && editor_.shape(input) == shape) return axes_.at(input);
    }
    return all_but(std::ssize(shape), std::ssize(shape) - 1);
  }

  /// `id`, broadcast to `shape`, as tokens x channels.
  ValueId flattened(ValueId id, const Shape& shape, const TokenAxes& axes) {
    const auto known = flat_.find({id, shape, axes});
    if (known != flat_.end()) return known->second;
    ValueId x = element_count(editor_.shape(id)) == element_count(shape)
                    ? editor_.reshape(id, shape)
                    : editor_.add("Expand", {id, editor_.list(shape)});
    x = editor_.unshaped(editor_.transpose(x, tokens_first(axes)));
    const Shape rows = rows_of(shape, axes);
    const auto [entry, is_new] = flat_.try_emplace({x, rows, TokenAxes()});
    if (is_new) entry->second = editor_.reshape(x, rows);
    return flat_[{id, shape, axes}] = entry->second;
  }

  ValueId operand(ValueId id, const Shape& whole, const TokenAxes& axes) {
    const Value value = graph_.values[id];
    if (value.constant && value.type.count() == 1)
      return editor_.constant(value.decode(*value.constant).reshaped({}));
    Shape own = value.type.shape;
    own.insert(own.begin(), whole.size() - own.size(), 1);
    const Shape shape = needed_shape(own, whole, axes);
    const Shape rows = rows_of(shape, axes);
    const int64_t copies = rows_of(whole, axes)[1] / rows[1];
    if (value.constant) {
      const Tensor flat = value.decode(*value.constant)
                              .reshaped(own)
                              .broadcast_to(shape)
                              .transposed(tokens_first(axes))
                              .reshaped(rows);
      if (rows[0] == 1)
        return editor_.constant(flat.broadcast_to({copies, rows[1]}).reshaped({1, copies * rows[1]}));
      id = editor_.sent(flat);
    } else {
      id = flattened(id, shape, axes);
    }
    return copies == 1 || rows[1] == 1 ? id : editor_.add("Tile", {id, editor_.list({1, copies})});
  }

  /// Adds a node whose inputs are flat already, and gives its result the shape of `output`.
  void add_flat(Node node, ValueId output, const TokenAxes& axes) {
    const Value whole = graph_.values[output];
    Value made = whole;
    made.type.shape = rows_of(whole.type.shape, axes);
    made.is_real = !whole.quantization;
    node.outputs = {graph_.values.add(std::move(made))};
    const ValueId flat = flat_[{output, whole.type.shape, axes}] = editor_.add(std::move(node));
    const Shape order = tokens_first(axes);
    Shape turned;
    Shape back(order.size());
    for (size_t place = 0; place < order.size(); ++place) {
      turned.push_back(whole.type.shape[order[place]]);
      back[order[place]] = static_cast<int64_t>(place);
    }
    editor_.transpose(editor_.reshape(flat, turned), back, output);
    axes_[output] = axes;
  }

  void add_elementwise(Node node) {
    const ValueId output = output_of(node);
    const Shape shape = editor_.shape(output);
    const TokenAxes axes = axes_for(node);
    const std::vector<ValueId> inputs = graph_.variable_inputs(node);
    const auto whole = std::ranges::find(inputs, element_count(shape),
                                         [&](ValueId id) { return graph_.values[id].type.count(); });
    const ValueId main = whole != inputs.end() ? *whole : inputs.front();
    for (auto& input : node.inputs)
      input = input == main ? flattened(main, shape, axes) : operand(input.value_or(main), shape, axes);
    add_flat(std::move(node), output, axes);
  }

  /// Over the axes from `first` on.
  void add_row_step(const Node& node, RealKind kind, int64_t first, ValueId output) {
    const NodeView view(graph_, node);
    // A copy, since adding values moves the graph's.
    const Shape shape = view.type(0).shape;
    TokenAxes axes = axes_for(node);
    std::fill(axes.begin() + first, axes.end(), false);
    Node step{.name = node.name,
              .type = builtin::kRowStep,
              .written_type = node.shown_type(),
              .attributes = row_step_attributes(kind, extent(shape, first, std::ssize(shape)),
                                                view.real("epsilon", 1e-5F)),
              .fused = node.fused};
    step.inputs = {flattened(view.id(0), shape, axes)};
    add_flat(std::move(step), output, axes);
  }

  void add_norm(const Node& node) {
    const NodeView view(graph_, node);
    std::vector<Node> after;
    if (!view.is_constant(1) || view.constant(1).to<float>() != std::vector{1.0F})
      after.push_back({.type = "Mul", .inputs = {std::nullopt, view.id(1)}});
    if (view.has_input(2)) after.push_back({.type = "Add", .inputs = {std::nullopt, view.id(2)}});
    const auto next = [&](size_t done) {
      return done == after.size() ? output_of(node) : like(output_of(node));
    };
    ValueId made = next(0);
    add_row_step(node, node.type == "LayerNormalization" ? RealKind::kStandardize : RealKind::kNormalize,
                 resolve_axis(view.integer("axis", -1), view.rank(0)), made);
    for (size_t index = 0; index < after.size(); ++index) {
      after[index].inputs[0] = made;
      after[index].outputs = {made = next(index + 1)};
      add_elementwise(after[index]);
    }
  }

  bool add_product(const Node& node, const form::Product& product) {
    const NodeView view(graph_, node);
    const Node* rounding = maker(view.id(0), builtin::kRoundTokens);
    const std::optional<Quantization> grid = view.value(1).quantization;
    if (rounding == nullptr || !node.host_reason.empty() || node.type.starts_with("Conv") ||
        product.weights_input != 1 || product.input_axis + 1 != view.rank(0) || view.rank(1) != 2 ||
        view.type(0).count() == 0 || !grid || grid->axis.value_or(product.weight_axis) != product.weight_axis)
      return false;
    Attributes attributes = rounding->attributes;
    attributes["transB"] = int_attribute(product.weight_axis == 0 ? 1 : 0);
    attributes["alpha"] = Tensor::filled(DType::kFloat64, {}, product.factor);
    if (!product.bias.empty())
      attributes["bias"] = Tensor::from(DType::kFloat64, {std::ssize(product.bias)}, product.bias);
    const TokenAxes axes = all_but(view.rank(0), product.input_axis);
    const ValueId codes = codes_of(*rounding, axes);
    add_flat({.name = node.name,
              .type = builtin::kTokenProduct,
              .written_type = node.shown_type(),
              .inputs = {codes, view.id(1)},
              .attributes = attributes},
             output_of(node), axes);
    return true;
  }

  ValueId codes_of(const Node& rounding, const TokenAxes& axes) {
    const auto [entry, is_new] = codes_.try_emplace(output_of(rounding));
    if (!is_new) return entry->second;
    const NodeView view(graph_, rounding);
    const CodeRange codes = CodeRange::of(view.integer("bits"), true);
    const ValueId id = entry->second =
        editor_.add({.name = rounding.name,
                     .type = builtin::kTokenCodes,
                     .written_type = rounding.shown_type(),
                     .inputs = {flattened(view.id(0), editor_.shape(view.id(0)), axes)},
                     .attributes = rounding.attributes});
    graph_.values[id].quantization =
        Quantization{.narrow = codes.bits() < 8 ? std::optional(codes) : std::nullopt};
    graph_.values[id].is_real = false;
    return id;
  }

  Graph& graph_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  GraphEditor editor_;
  /// Of the values that follow from a product. Others are taken to have their channels last.
  std::map<ValueId, TokenAxes> axes_;
  std::map<std::tuple<ValueId, Shape, TokenAxes>, ValueId> flat_;
  std::map<ValueId, ValueId> codes_;
};

}  // namespace

void flatten_tokens(Graph& graph) { TokenFlattener(graph).run(); }

}  // namespace tilecast
