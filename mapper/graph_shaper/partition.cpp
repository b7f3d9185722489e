// Walks the graph once. A node joins the layer that makes its input if nothing else reads that, or else
// starts a layer, or else stays on the host. A layer's level counts the trips through the host that come
// before it, and the layers of one level are a device graph; so no path can leave a device graph and come
// back to it.
#include <algorithm>
#include <map>
#include <numeric>

#include "mapper/graph_shaper/host_graph.hpp"
#include "mapper/graph_shaper/late_streams.hpp"
#include "mapper/graph_shaper/lowering.hpp"
#include "mapper/graph_shaper/passes.hpp"

namespace tilecast {
namespace {

constexpr const char* kNoFlow = "flows cannot bring its result to what reads it";
/// Steps call each other, so their number must be bounded. A longer chain goes on in another layer.
constexpr size_t kMaxLayerOperators = 64;

/// A layer that later nodes may still join.
struct OpenLayer {
  StepBuilder builder;
  size_t level = 0;
  /// How many layers lie on the longest path to it.
  int64_t depth = 0;
  Layer layer;
  /// Its result so far, that value's channel axis, and the node that made it.
  ValueId value;
  int64_t axis = 0;
  size_t last_node = 0;
};

struct Finished {
  size_t last_node = 0;
  size_t level = 0;
  Layer layer;
};

/// What is known of a value.
struct ValuePlace {
  /// The first level at which the host can have it.
  size_t host_level = 0;
  int64_t depth = 0;
  /// A listed host operator comes before it, with no layer between.
  bool after_host_operator = false;
  std::optional<size_t> open_draft;
  /// Where the device graph of level `host_level` - 1 has it.
  std::optional<View> view;
  bool is_wide = false;
  int readers_left = 0;
};

/// How a layer could read a value.
struct Read {
  ValueId value;
  int64_t axis = 0;
  Grid grid;
  /// Absent if it must come from the host.
  std::optional<Operand> boxes;
  size_t level = 0;
  /// Set if the boxes are whole maps, which a matrix product reads as one row.
  std::optional<Flattening> flattening;
};

class Partitioner {
 public:
  explicit Partitioner(Graph graph)
      : readers_(graph.reader_counts()),
        producers_(graph.producers()),
        places_(graph.values.size()),
        model_{std::move(graph)},
        graph_(model_.host) {
    nodes_ = std::exchange(graph_.nodes, {});
    claimed_.resize(nodes_.size());
    for (const ValueId id : graph_.values.ids()) places_[id].readers_left = readers_[id];
  }

  Model run() {
    for (index_ = 0; index_ < nodes_.size(); ++index_) {
      place(nodes_[index_]);
      for (const ValueId input : graph_.variable_inputs(nodes_[index_])) {
        if (--places_[input].readers_left == 0) places_[input].view.reset();
      }
    }
    for (const OpenLayer& open_layer : open_layers_) close(open_layer.value);
    for (OpenLayer& open_layer : open_layers_)
      finished_.push_back({open_layer.last_node, open_layer.level, std::move(open_layer.layer)});
    std::ranges::stable_sort(finished_, {}, &Finished::last_node);
    for (Finished& one : finished_) model_.devices[one.level].layers.push_back(std::move(one.layer));
    std::ranges::for_each(model_.devices, measure_loops);
    build_host_graph(model_, std::move(host_nodes_));
    return std::move(model_);
  }

 private:
  const Node& node() const { return nodes_[index_]; }
  ValueId output() const { return node().outputs[0].value_or(ValueId()); }

  /// Whether the node computes on real numbers.
  bool is_real() const {
    return graph_.values[output()].is_real ||
           std::ranges::any_of(graph_.variable_inputs(node()),
                               [&](ValueId id) { return graph_.values[id].is_real; });
  }

  void place(Node& node) {
    if (node.type == builtin::kNextState) close_loop(node);
    const Operator op = bind_operator(graph_, node);
    bool moves_streams = false;
    try {
      if (const auto* host_only = std::get_if<form::HostOnly>(&op.form)) throw Unfit{host_only->reason};
      if (node.host_reason.empty() && !std::holds_alternative<form::Rearrange>(op.form) && lower(op)) return;
      moves_streams = node.host_reason.empty() && add_views(op);
    } catch (const Unfit& unfit) {
      if (node.host_reason.empty()) node.host_reason = unfit.reason;
    }
    HostNode& entry = host_nodes_.emplace_back(
        HostNode{.node = node, .level = 0, .macs = op.macs, .moves_streams = moves_streams});
    bool after_host_operator = !node.host_reason.empty();
    int64_t depth = 0;
    for (const ValueId input : graph_.variable_inputs(node)) {
      entry.level = std::max(entry.level, places_[input].host_level);
      depth = std::max(depth, places_[input].depth);
      after_host_operator = after_host_operator || places_[input].after_host_operator;
    }
    for (const auto& made : node.outputs) {
      if (!made) continue;
      places_[*made].host_level = entry.level;
      places_[*made].depth = depth;
      places_[*made].after_host_operator = after_host_operator;
    }
  }

  /// False for a Round that no layer need do: a table in a box, or the host, does it on the way.
  bool lower(const Operator& op) {
    std::vector<ValueId> inputs = graph_.variable_inputs(node());
    const bool rounds = std::holds_alternative<form::Round>(op.form);
    if (!is_float(op.outputs[0].dtype) || op.outputs[0].rank() == 0 || op.outputs[0].count() == 0) {
      if (rounds) return false;
      throw Unfit{"it works on plain integers, on a scalar or on an empty tensor"};
    }
    if (const auto* attention = std::get_if<Attention>(&op.form)) return start_attention(*attention);
    if (std::holds_alternative<form::State>(op.form)) return open_loop();
    const bool either_input =
        std::holds_alternative<form::Affine>(op.form) || std::holds_alternative<form::Product>(op.form);
    if (inputs.size() != (std::holds_alternative<form::Combine>(op.form) ? 2 : 1) ||
        (!either_input && inputs[0] != node().inputs[0])) {
      throw Unfit{"it reads a tensor where tiles take a constant"};
    }
    if (const auto* product = std::get_if<form::Product>(&op.form)) return start_product(*product, op.macs);
    // Of two inputs, the lanes hold the one that is not rounded, or else the one that comes later.
    std::ranges::stable_sort(inputs, std::greater<>(), [&](ValueId id) {
      return std::tuple(graph_.values[id].type.shape == op.outputs[0].shape,
                        !graph_.values[id].is_plain_8_bit(), places_[id].depth);
    });
    if (std::holds_alternative<form::Softmax>(op.form)) {
      // It needs all channels in one unit, so it has a layer to itself, which is never cut.
      start_without_weights(op, inputs);
      close(output());
      return true;
    }
    for (const ValueId main : inputs) {
      if (try_to_join(op, main)) return true;
    }
    const ValuePlace& first = places_[inputs[0]];
    if (rounds && (graph_.values[inputs[0]].is_plain_8_bit() || !(first.open_draft || first.is_wide)))
      return false;
    return start_without_weights(op, inputs);
  }

  bool start_product(const form::Product& product, int64_t macs) {
    const NodeView view(graph_, node());
    if (view.type(product.weights_input).count() == 0) throw Unfit{"its weights are empty"};
    const ValueId input = graph_.variable_inputs(node())[0];
    Read read = plan_read(input, product.input_axis, view.rank(product.weights_input) == 2);
    const std::optional<Flattening> flattening = read.flattening;
    auto [matrix, builder] = lower_product(product, view.value(product.data_input()),
                                           view.value(product.weights_input), flattening);
    lower_output(builder, graph_.values[output()]);
    OpenLayer open_layer{std::move(builder), read.level, places_[input].depth + 1};
    open_layer.layer.window = flattening ? flattening->window : product.window;
    open_layer.layer.matrix = std::move(matrix);
    open_layer.layer.macs = macs;
    open_layer.layer.input = commit_read(read, open_layer);
    if (product.token_codes) {
      const Operand all = open_layer.layer.input;
      const int64_t depth = operand_channels(all) - scale_lanes(*product.token_codes);
      open_layer.layer.input = slice_operand(all, {0, depth});
      open_layer.layer.sides = {slice_operand(all, {depth, operand_channels(all)})};
    }
    open_layers_.push_back(std::move(open_layer));
    advance(open_layers_.size() - 1, input, product.output_axis);
    open_layers_.back().layer.operators.back().weight = view.value(product.weights_input).quantization;
    return true;
  }

  /// A draft at the first level at which it can have all of the node's inputs, and how it reads each.
  std::pair<OpenLayer, std::vector<Read>> draft_on_reals(int64_t lanes) {
    std::pair<OpenLayer, std::vector<Read>> made = {{StepBuilder({.element = Element::kBfloat16}, lanes)},
                                                    {}};
    for (const ValueId input : graph_.variable_inputs(node())) {
      made.first.level = std::max(made.first.level, made.second.emplace_back(plan_read(input, 1)).level);
      made.first.depth = std::max(made.first.depth, places_[input].depth + 1);
    }
    return made;
  }

  bool start_attention(const Attention& attention) {
    auto [open_layer, reads] = draft_on_reals(attention.heads * attention.value_width);
    lower_output(open_layer.builder, graph_.values[output()]);
    Layer& layer = open_layer.layer;
    layer.window = Window::identity(attention.batch * attention.queries);
    layer.input = commit_read(reads[0], open_layer);
    for (size_t index = 1; index < reads.size(); ++index)
      layer.sides.push_back(commit_read(reads[index], open_layer));
    layer.attention = share_keys(attention, layer.sides[0], layer.sides[1]);
    layer.macs = attention.macs();
    open_layers_.push_back(std::move(open_layer));
    advance(open_layers_.size() - 1, reads[0].value, 1);
    close(output());
    return true;
  }

  /// A state's stream is made by two layers that copy pixels: this one for the first step, and one for the
  /// rest.
  bool open_loop() {
    const Value& value = graph_.values[output()];
    auto [first, reads] = draft_on_reals(value.type.shape[1]);
    const int64_t items = graph_.values[reads[0].value].type.shape[0];
    if (index_ == 0 || nodes_[index_ - 1].type != builtin::kState) loop_start_ = index_;
    first.level = std::max(first.level, index_ > loop_start_ ? loop_level_ : level_of_next_state());
    loop_level_ = first.level;
    Layer& layer = first.layer;
    layer.input = commit_read(reads[0], first);
    DeviceGraph& device = model_.devices[first.level];
    layer.output = device.streams.add(stream_of(value, 1));
    if (NodeView(graph_, node()).flag("is_fine")) device.streams.back().element = Element::kFloat32;
    layer.operators = {{node().name, node().shown_type()}};
    layer.window = Window::identity(items);
    StepBuilder builder(reads[0].grid, value.type.shape[1]);
    builder.close_real();
    layer.steps = builder.steps();
    layer.steps.emplace_back(shift_of_state(items, value.type.shape[0], {0, items}));

    layer.is_copy = true;
    places_[output()] = {.host_level = first.level + 1,
                         .depth = first.depth,
                         .view = View(layer.output, device.streams.back(), value.type.shape, 1),
                         .readers_left = readers_[output()]};
    loops_[output()] = {layer.output, items};
    finished_.push_back({loop_start_, first.level, std::move(layer)});
    return true;
  }

  /// An LSTM's two states must start at one level.
  size_t level_of_next_state() {
    const Node& next = nodes_[index_ + 1];
    return next.type == builtin::kState ? plan_read(NodeView(graph_, next).id(0), 1).level : 0;
  }

  /// Adds the layer that carries the state on. What is left of the node only passes its input.
  void close_loop(Node& node) {
    const NodeView view(graph_, node);
    const auto [state, items] = loops_.extract(view.id(1)).mapped();
    const Read read = plan_read(view.id(0), 1);
    ensure(read.boxes && read.level == loop_level_, "a recurrent cell's loop passes through the host");
    const Operand input = read.boxes.value_or(Operand());
    IdVector<StreamId, Stream>& streams = model_.devices[loop_level_].streams;
    streams[input.front().stream].element = streams[state].element;
    const int64_t pixels = streams[state].pixels;
    finished_.push_back({loop_start_,
                         loop_level_,
                         {.operators = {{node.name, node.shown_type()}},
                          .input = input,
                          .window = Window::identity(pixels),
                          .steps = {shift_of_state(pixels, pixels, {items, pixels})},
                          .output = state,
                          .is_copy = true,
                          .loop_layers = 1}});
    node.type = "Identity";
    node.inputs.resize(1);
  }

  /// The node's effect on lanes that hold `main`.
  struct Applied {
    StepBuilder builder;
    int64_t axis;
    std::optional<Read> side;
    int64_t side_copies = 1;
  };

  Applied apply(const Operator& op, StepBuilder builder, ValueId main, int64_t axis, int64_t sides) {
    Applied applied{std::move(builder), axis};
    const Value& result = graph_.values[output()];
    if (is_real() && !std::holds_alternative<form::Table>(op.form)) applied.builder.make_real();
    if (const auto* combine = std::get_if<form::Combine>(&op.form)) {
      if (graph_.values[main].type.shape != result.type.shape)
        throw Unfit{"neither input has the shape of its output"};
      const std::vector<ValueId> inputs = graph_.variable_inputs(node());
      const ValueId other = untiled(inputs[inputs[0] == main ? 1 : 0]);
      const SidePlan plan = plan_side(graph_.values[other].type.shape, result.type.shape, axis);
      const Read side = plan_read(other, plan.axis);
      const bool subtracts = *combine == form::Combine::kSubtract;
      const size_t channels = result.type.shape[axis];
      if (subtracts && inputs[0] != main)
        applied.builder.affine(std::vector<double>(channels, -1), std::vector<double>(channels));
      if (*combine == form::Combine::kMultiply) {
        applied.builder.multiply({sides, plan.repeat}, side.grid);
      } else {
        applied.builder.add({sides, plan.repeat}, side.grid, subtracts && inputs[0] == main ? -1 : 1);
      }
      applied.side = side;
      applied.side_copies = plan.copies;
    } else {
      applied.axis = lower_step(applied.builder, op.form, graph_.values[main], axis, result);
    }
    lower_output(applied.builder, result);
    return applied;
  }

  /// What is the same for each head, as a rotary embedding's sines are, comes from the host only once.
  ValueId untiled(ValueId id) const {
    const std::optional<size_t> index = producers_[id];
    if (!index || nodes_[*index].type != "Tile" || !nodes_[*index].host_reason.empty() || places_[id].view ||
        !is_real())
      return id;
    const NodeView tile(graph_, nodes_[*index]);
    return tile.rank(0) == 2 && tile.shape(0)[0] == graph_.values[id].type.shape[0] &&
                   places_[tile.id(0)].host_level == 0
               ? tile.id(0)
               : id;
  }

  void commit(Applied applied, size_t index, ValueId main) {
    OpenLayer& open_layer = open_layers_[index];
    open_layer.builder = std::move(applied.builder);
    if (applied.side) {
      const Operand boxes = commit_read(*applied.side, open_layer);
      Operand& side = open_layer.layer.sides.emplace_back();
      for (int64_t copy = 0; copy < applied.side_copies; ++copy)
        side.insert(side.end(), boxes.begin(), boxes.end());
      open_layer.depth = std::max(open_layer.depth, places_[applied.side->value].depth + 1);
    }
    advance(index, main, applied.axis);
  }

  bool try_to_join(const Operator& op, ValueId main) {
    const std::optional<size_t> index = places_[main].open_draft;
    if (!index || readers_[main] != 1 || open_layers_[*index].layer.operators.size() >= kMaxLayerOperators)
      return false;
    try {
      const OpenLayer& open_layer = open_layers_[*index];
      // A matrix's columns are cut among units, but a step that spans lanes needs them all in one.
      const auto* real = std::get_if<form::Real>(&op.form);
      const auto is_pool = [](const Step& step) { return std::holds_alternative<Pool>(step); };
      if (real != nullptr && real->step.spans_lanes() &&
          (open_layer.layer.matrix || std::ranges::any_of(open_layer.builder.steps(), is_pool)))
        return false;
      if (std::holds_alternative<form::Pooling>(op.form) && spans_lanes(open_layer.builder.steps()))
        return false;
      Applied applied =
          apply(op, open_layer.builder, main, open_layer.axis, std::ssize(open_layer.layer.sides));
      if (applied.side && applied.side->level > open_layer.level) return false;
      places_[main].open_draft.reset();
      commit(std::move(applied), *index, main);
      return true;
    } catch (const Unfit&) {
      return false;
    }
  }

  std::vector<int64_t> axes_to_try(const Operator& op, ValueId main) {
    if (const auto* pooling = std::get_if<form::Pooling>(&op.form)) return {pooling->input_axis};
    if (const auto* softmax = std::get_if<form::Softmax>(&op.form)) return {softmax->axis};
    if (const auto* real = std::get_if<form::Real>(&op.form); real != nullptr && real->step.spans_lanes())
      return {1};
    const int64_t last = graph_.values[main].type.rank() - 1;
    if (last < 0) throw Unfit{"its input is a scalar"};
    close(main);
    const std::optional<View>& view = places_[main].view;
    return {(view ? view->channel_axis() : std::nullopt).value_or(std::min<int64_t>(1, last)), last};
  }

  bool start_without_weights(const Operator& op, const std::vector<ValueId>& inputs) {
    const ValueId main = inputs[0];
    std::optional<Unfit> first_failure;
    bool was_on_host = false;
    for (const int64_t axis : axes_to_try(op, main)) {
      try {
        const Read read = plan_read(main, axis);
        const Shape& shape = graph_.values[main].type.shape;
        Applied applied = apply(op, StepBuilder(read.grid, shape[axis]), main, axis, 0);
        const bool on_chip = read.boxes || (applied.side && applied.side->boxes);
        const auto is_on_host = [&](ValueId id) {
          return (places_[id].after_host_operator && !is_real()) || places_[id].host_level > 0;
        };
        if (!on_chip && !std::holds_alternative<form::Pooling>(op.form) &&
            !std::holds_alternative<form::Real>(op.form) && !is_in_loop() &&
            std::ranges::any_of(inputs, is_on_host)) {
          was_on_host = true;
          throw Unfit{"its input is already on the host"};
        }
        OpenLayer open_layer{applied.builder, std::max(read.level, applied.side ? applied.side->level : 0),
                             places_[main].depth + 1};
        open_layer.layer.window = Window::identity(element_count(shape) / shape[axis]);
        open_layer.layer.input = commit_read(read, open_layer);
        open_layers_.push_back(std::move(open_layer));
        commit(std::move(applied), open_layers_.size() - 1, main);
        return true;
      } catch (const Unfit& unfit) {
        if (!first_failure) first_failure = unfit;
      }
    }
    // The moves that took it there are the cause. If there are none, it is this node's own doing.
    if (was_on_host && !list_moves_to({inputs.begin(), inputs.end()}, kNoFlow, graph_, host_nodes_))
      throw Unfit{"it takes its channels from another axis than the layer before it"};
    throw first_failure.value_or(Unfit());
  }

  bool is_in_loop() const { return !loops_.empty(); }

  /// Records that the node's output is now the draft's result.
  void advance(size_t index, ValueId input, int64_t axis) {
    OpenLayer& open_layer = open_layers_[index];
    for (const FusedNode& fused : node().fused) {
      if (node().type == builtin::kTable || node().type == builtin::kFineTable ||
          node().type == builtin::kCurve) {
        open_layer.layer.operators.push_back({fused.name, fused.type});
      } else {
        open_layer.layer.absorbed.push_back(fused.name);
      }
    }
    open_layer.layer.operators.push_back({.name = node().name,
                                          .type = node().shown_type(),
                                          .input = graph_.values[input].quantization,
                                          .output = graph_.values[output()].quantization});
    stream_of(graph_.values[output()], axis);
    open_layer.value = output();
    open_layer.axis = axis;
    open_layer.last_node = index_;
    ValuePlace& place = places_[output()];
    place.open_draft = index;
    place.host_level = open_layer.level + 1;
    place.depth = open_layer.depth;
  }

  /// Ends the layer that makes the value, if it is still open, and gives it a stream.
  void close(ValueId id) {
    const std::optional<size_t> index = std::exchange(places_[id].open_draft, std::nullopt);
    if (!index) return;
    OpenLayer& open_layer = open_layers_[*index];
    Value& value = graph_.values[id];
    if (open_layer.builder.is_real()) open_layer.builder.close_real();
    places_[id].is_wide = !value.quantization && !open_layer.builder.is_real();
    if (places_[id].is_wide) value.quantization = open_layer.builder.close_wide();
    DeviceGraph& device = model_.devices[open_layer.level];
    open_layer.layer.steps = open_layer.builder.steps();
    open_layer.layer.output = device.streams.add(stream_of(value, open_layer.axis));
    device.outputs.push_back({open_layer.layer.output, id, open_layer.axis});
    places_[id].view.emplace(open_layer.layer.output, device.streams.back(), value.type.shape,
                             open_layer.axis);
  }

  Read plan_read(ValueId id, int64_t axis, bool may_flatten = false) {
    close(id);
    const Value& value = graph_.values[id];
    const ValuePlace& place = places_[id];
    const bool takes_reals = !value.quantization && value.type.dtype == DType::kFloat32 && is_real();
    if (!takes_reals && (!value.quantization || !(value.is_plain_8_bit() || place.is_wide)))
      throw Unfit{"its input is not quantized to 8 bits with one scale"};
    if (value.type.count() == 0) throw Unfit{"its input is empty"};
    const auto [entry, is_new] = reads_.try_emplace(
        {id, axis, may_flatten},
        Read{id, axis,
             value.quantization ? Grid::of(*value.quantization) : Grid{.element = Element::kBfloat16}});
    Read& read = entry->second;
    if (is_new && place.view) find_boxes(read, *place.view, may_flatten);
    read.level = place.host_level - (read.boxes ? 1 : 0);
    return read;
  }

  /// The ways that take no more layers come first.
  void find_boxes(Read& read, const View& view, bool may_flatten) {
    read.boxes = view.boxes(read.axis);
    if (!read.boxes && may_flatten) read.flattening = view.flattening(read.axis);
    if (read.flattening) read.boxes = read.flattening->operand;
    if (read.boxes || view.channel_axis()) return;
    std::optional<Gathering> gathering = may_flatten ? view.flattened_gathering(read.axis) : std::nullopt;
    if (!gathering) gathering = view.gathering(read.axis);
    if (!gathering) return;
    read.flattening = gathering->flattening;
    read.boxes = late_streams_.gathered(std::move(*gathering), read.value);
  }

  Operand commit_read(const Read& read, OpenLayer& open_layer) {
    if (model_.devices.size() <= open_layer.level) model_.devices.resize(open_layer.level + 1);
    DeviceGraph& device = model_.devices[open_layer.level];
    if (!read.boxes || read.level != open_layer.level) {
      const StreamId stream =
          host_stream(device, graph_, read.boxes ? read.value : after_trip(read.value), read.axis);
      return {{.stream = stream, .channels = {0, device.streams[stream].channels}}};
    }
    claim_moves(read.value, open_layer.layer);
    std::vector<Layer> copies;
    Operand operand = late_streams_.make(*read.boxes, device, graph_, nodes_, copies);
    for (Layer& copy : copies)
      finished_.push_back({producers_[read.value].value_or(0), open_layer.level, std::move(copy)});
    return operand;
  }

  /// Lists what sends a layer's result through the host. If that is only the way in which the node reads it,
  /// the host is given a node that stands for the transposition. Gives the value to send.
  ValueId after_trip(ValueId id) {
    if (places_[id].host_level == 0 || list_moves_to({id}, kNoFlow, graph_, host_nodes_)) return id;
    const ValueId turned = graph_.values.add(graph_.values[id]);
    host_nodes_.push_back(
        {{.name = node().name + "/input",
          .type = "Identity",
          .written_type = "Transpose",
          .inputs = {id},
          .outputs = {turned},
          .host_reason = "the node after it takes its channels from another axis than the layer before it"},
         places_[id].host_level});
    return turned;
  }

  /// Credits the layer with the moves that lead to a value which it reads, unless another layer has them.
  void claim_moves(ValueId id, Layer& layer) {
    for (std::vector<ValueId> open = {id}; !open.empty();) {
      const std::optional<size_t> index = producers_[open.back()];
      open.pop_back();
      if (!index || !claimed_[*index] || *claimed_[*index]) continue;
      claimed_[*index] = true;
      layer.absorbed.push_back(nodes_[*index].name);
      for (const ValueId input : graph_.variable_inputs(nodes_[*index])) open.push_back(input);
    }
  }

  /// In the latest device graph that has any of the values. The host can send it those that it had before.
  std::vector<std::optional<View>> views_at_one_level(const std::vector<ValueId>& values) {
    const ValueId latest =
        *std::ranges::max_element(values, {}, [&](ValueId id) { return places_[id].host_level; });
    const std::optional<View>& leader = places_[latest].view;
    std::vector<std::optional<View>> views;
    for (const ValueId id : values) {
      const Value& value = graph_.values[id];
      if (!leader || places_[id].host_level == places_[latest].host_level) {
        views.push_back(leader ? places_[id].view : std::nullopt);
      } else if (value.type.count() == 0 || value.type.rank() != graph_.values[latest].type.rank()) {
        views.emplace_back();
      } else {
        const int64_t last = value.type.rank() - 1;
        const int64_t axis = leader->channel_axis().value_or(
            last > 1 && !leader->boxes(1) && leader->boxes(last) ? last : std::min<int64_t>(1, last));
        views.emplace_back(std::in_place, late_streams_.from_host(id, axis), stream_of(value, axis),
                           value.type.shape, axis);
      }
    }
    return views;
  }

  /// Gives views to the outputs of a node that only moves or rounds data. True if it moves any that layers
  /// made.
  bool add_views(const Operator& op) {
    const NodeView view(graph_, node());
    const bool in_place = node().type == builtin::kRound || node().type == builtin::kReinterpret;
    const size_t count = in_place ? 1 : std::get<form::Rearrange>(op.form).data_inputs;
    const std::vector<ValueId> inputs = graph_.variable_inputs(node());
    if (inputs.empty()) return false;
    for (const ValueId input : inputs) close(input);
    const std::vector<std::optional<View>> sources = views_at_one_level(inputs);
    const bool any = std::ranges::any_of(inputs, [&](ValueId id) { return places_[id].view.has_value(); });
    const auto made = std::ranges::find_if(node().outputs, [](const auto& id) {
                        return id.has_value();
                      })->value_or(ValueId());
    const Value& result = graph_.values[made];
    const auto is_alike = [&](const auto& id) {
      return !id || graph_.values[*id].quantization == result.quantization;
    };
    // Outputs on several grids are moved on the input's grid, and each is then taken to its own.
    const Value& moved = std::ranges::all_of(node().outputs, is_alike) ? result : view.value(0);
    std::vector<View> views;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::optional<View>& source = sources[i];
      const Value& value = graph_.values[inputs[i]];
      const bool are_reals = moved.is_real && !value.quantization;
      if (!source || !(are_reals || (value.is_plain_8_bit() && moved.is_plain_8_bit()))) break;
      views.push_back(node().type == builtin::kReinterpret ? *source : source->requantized(value, moved));
    }
    if (views.size() != count || inputs.size() != count) return any && !in_place;
    Tensors others(node().inputs.size());
    for (size_t i = count; i < others.size(); ++i)
      others[i] = view.has_input(i) ? view.constant(i) : Tensor();
    if (!in_place)
      views = at_place(node_place(node()), [&] { return View::rearranged(op, views, others, index_); });
    for (size_t i = 0; i < std::min(views.size(), node().outputs.size()); ++i) {
      const std::optional<ValueId> id = node().outputs[i];
      if (id && (moved.is_real ? graph_.values[*id].is_real : graph_.values[*id].is_plain_8_bit()))
        places_[*id].view = views[i].requantized(moved, graph_.values[*id]);
    }
    claimed_[index_] = false;
    return !in_place;
  }

  IdVector<ValueId, int> readers_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  IdVector<ValueId, ValuePlace> places_;
  Model model_;
  Graph& graph_;
  std::vector<Node> nodes_;
  size_t index_ = 0;
  /// Set for nodes that made views: whether a layer has been credited with the node.
  std::vector<std::optional<bool>> claimed_;
  std::vector<OpenLayer> open_layers_;
  std::vector<Finished> finished_;
  std::vector<HostNode> host_nodes_;
  LateStreams late_streams_;
  /// For each state of the loop that is open: its stream, and the pixels of one step.
  std::map<ValueId, std::pair<StreamId, int64_t>> loops_;
  size_t loop_start_ = 0;
  size_t loop_level_ = 0;
  /// So that all who read a value in one way share the streams that this needs.
  std::map<std::tuple<ValueId, int64_t, bool>, Read> reads_;
};

}  // namespace

Model partition(Graph graph) { return Partitioner(std::move(graph)).run(); }

}  // namespace tilecast
