#include "mapper/operator_parser/operator_parser.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "mapper/operator_parser/rewriter.hpp"
#include "mapper/operator_parser/rounding.hpp"
#include "mapper/operator_parser/token_rounding.hpp"
#include "ops/executor.hpp"
#include "ops/opaque.hpp"
#include "ops/quantize.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// A small file must not be able to fill the memory with what it computes.
constexpr int64_t kMaxFoldedBytes = int64_t{4} << 30;

/// The axis of `channels` along which it counts 0, 1, 2..., if it does not change along any other.
std::optional<int64_t> counting_axis(const Tensor& channels, size_t count) {
  const std::vector<int32_t> values = channels.to<int32_t>();
  for (int64_t axis = 0; axis < channels.rank(); ++axis) {
    const AroundAxis around(channels.shape(), axis);
    bool counts = around.size == static_cast<int64_t>(count);
    for (int64_t i = 0; counts && i < std::ssize(values); ++i)
      counts = values[i] == i / around.inner % around.size;
    if (counts) return axis;
  }
  return std::nullopt;
}

/// Padding is the zero point, so that must be one of the codes.
bool holds_zero_points(CodeRange range, const Quantization& quantization) {
  return std::ranges::all_of(quantization.zero_points, [&](int32_t zero) { return range.has(zero); });
}

/// An output that nothing reads is as good as omitted. A Split goes by how many it has.
void omit_unread_outputs(Graph& graph) {
  const auto readers = graph.reader_counts();
  for (Node& node : graph.nodes) {
    for (size_t i = 1; i < node.outputs.size() && node.type != "Split" && node.type != "TopK"; ++i) {
      if (const auto output = node.outputs[i]; output && readers[*output] == 0) node.outputs[i].reset();
    }
  }
}

class Parser final : public RewriteSink {
 public:
  explicit Parser(Graph written) : graph_(std::move(written)) {
    omit_unread_outputs(graph_);
    plain_ = {
        .opset = graph_.opset, .values = graph_.values, .inputs = graph_.inputs, .outputs = graph_.outputs};
    for (const Node& node : graph_.nodes) names_.insert(node.name);
  }

  Graph run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      names_.erase(node.name);
      add_node(std::move(node));
    }
    for (GraphOutput& output : graph_.outputs) {
      require(!sequences.contains(output.value), "output '{}' is a sequence, but outputs must be tensors",
              output.name);
      output.value = resolved(output.value);
    }
    settle_rounding(graph_);
    find_token_rounding(graph_);
    return std::move(graph_);
  }

  /// Call it after `run`. Each value that is in use has a name of its own, and the others have none.
  Graph plain() {
    remove_dead_nodes(plain_);
    const auto readers = plain_.reader_counts();
    const auto producers = plain_.producers();
    std::set<std::string> taken;
    for (const ValueId id : plain_.values.ids()) {
      std::string& name = plain_.values[id].name;
      if (readers[id] == 0 && !producers[id] && std::ranges::count(plain_.inputs, id) == 0) name.clear();
      while (!name.empty() && !taken.insert(name).second) name += fmt::format("_{}", id.value);
    }
    return std::move(plain_);
  }

  ValueId add_value(Value value) override {
    plain_.values.resize(graph_.values.size());
    plain_.values.push_back(value);
    return graph_.values.add(std::move(value));
  }

  void add_node(Node node) override {
    check_interrupt();
    require(++node_count_ <= kMostNodesParsed, "written out, the model has more than {} nodes",
            with_commas(kMostNodesParsed));
    try {
      if (const RewriteRule* rule = find_rewrite_rule(node.type)) return rewrite(node, *rule);
      if (passes_sequence(node)) return;
      while (!names_.insert(node.name).second) node.name += fmt::format("#{}", node_count_);
      plain_.nodes.push_back(node);
      parse(node);
    } catch (const NeedsConstant& need) {
      ask_for_inputs(node, resolved(need.value));
    } catch (const InputError&) {
      blame_guess(node);
      throw;
    }
  }

 private:
  /// Rewrites make several nodes of one.
  static constexpr int64_t kMostNodesParsed = 8 * kMaxNodes;

  void rewrite(const Node& node, const RewriteRule& rule) {
    at_place(node_place(node), [&] {
      for (const auto& attribute : node.attributes)
        require(!rule.attributes || std::ranges::count(*rule.attributes, attribute.first) > 0,
                "attribute '{}' is not supported", attribute.first);
      Rewriter rewriter(graph_, node, *this);
      rule.rewrite(rewriter);
      rewriter.finish();
    });
  }

  bool passes_sequence(const Node& node) {
    for (const auto& input : node.inputs) {
      if (!input || !sequences.contains(*input)) continue;
      require(node.type == "Identity" && node.outputs.size() == 1, "{}: reads a sequence, but takes tensors",
              node_place(node));
      sequences[node.outputs[0].value_or(*input)] = sequences.at(*input);
      return true;
    }
    return false;
  }

  [[noreturn]] void ask_for_inputs(const Node& node, ValueId value) const {
    const std::vector<ValueId> inputs = inputs_behind(value);
    // A float input may hold a Resize's scales. For these it is the frame itself, which must not fold away.
    const bool goes_by_data = !node.bodies.empty() || node.type == "NonZero" || node.type == "Compress";
    for (const ValueId input : inputs) {
      require(!goes_by_data || !is_float(graph_.values[input].type.dtype),
              "{}: what it does depends on the data in input '{}', but a chip runs every frame alike; cut "
              "the model before it with --to",
              node_place(node), graph_.values[input].name);
    }
    throw InputsDecideShape{inputs, node_place(node)};
  }

  /// A node that does not suit a shape which was only guessed is not at fault.
  void blame_guess(const Node& node) const {
    for (const auto& input : node.inputs) {
      if (input && guessed_.contains(*input))
        refuse(
            "{}: this operator is not supported, and the file records no shape for its output; that of its "
            "first input does not "
            "suit what follows. Record the shape in the file's value_info, or cut the model with --to or "
            "--from",
            guessed_.at(*input));
    }
  }

  void note_guesses(const Node& node) {
    std::optional<std::string> culprit;
    for (const auto& input : node.inputs) {
      if (input && guessed_.contains(*input) && node.type != builtin::kOpaque) culprit = guessed_.at(*input);
    }
    if (guesses_type(node)) culprit = node_place(node);
    for (const auto& output : node.outputs) {
      if (output && culprit) guessed_[*output] = *culprit;
    }
  }

  ValueId resolved(ValueId id) const { return aliases_.contains(id) ? aliases_.at(id) : id; }

  void follow_aliases(Node& node) const {
    for (auto& input : node.inputs) {
      if (input) input = resolved(*input);
    }
  }

  std::vector<ValueId> inputs_behind(ValueId value) const {
    std::set<ValueId> behind = {value};
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (std::ranges::none_of(node->outputs,
                               [&](const auto& output) { return output && behind.contains(*output); }))
        continue;
      for (const ValueId input : graph_.variable_inputs(*node)) behind.insert(input);
    }
    std::vector<ValueId> inputs;
    std::ranges::copy_if(graph_.inputs, std::back_inserter(inputs),
                         [&](ValueId input) { return behind.contains(input); });
    return inputs;
  }

  void parse(Node node) {
    note_guesses(node);
    follow_aliases(node);
    const Operator op = bind_operator(graph_, node);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (const auto output = node.outputs[i]) graph_.values[*output].type = op.outputs[i];
    }
    const std::optional<ValueId> input = node.inputs.empty() ? std::nullopt : node.inputs[0];
    const std::optional<ValueId> output = node.outputs.empty() ? std::nullopt : node.outputs[0];
    if (input && output && at_place(node_place(node), [&] { return absorb(node, op, *input, *output); }))
      return;
    if (!op.reads_values || (graph_.variable_inputs(node).empty() && node.type != builtin::kOpaque))
      return fold(node, op);
    if (!move_to_twins(node, op)) graph_.nodes.push_back(std::move(node));
  }

  /// True if the node needs nothing more.
  bool absorb(const Node& node, const Operator& op, ValueId input, ValueId output) {
    if ((node.type == "Identity" || node.type == "Dropout") && op.outputs.size() == 1) {
      // A rewrite reads its inputs as they are written.
      graph_.values[output].constant = graph_.values[input].constant;
      if (graph_.values[output].constant)
        graph_.values[output].quantization = graph_.values[input].quantization;
      return aliases_.emplace(output, input).second;
    }
    if (node.type == "Clip") return narrow(node, op, input, output);
    const bool rounds = node.type == "QuantizeLinear" && !graph_.values[input].constant &&
                        is_float(graph_.values[input].type.dtype);
    if (!rounds && node.type != "DequantizeLinear") return false;
    const auto quantization =
        fixed_quantization(NodeView(graph_, node), graph_.values[rounds ? output : input].type.dtype);
    if (!quantization) return false;
    if (rounds) {
      add_rounding(node.name, input, output, *quantization);
    } else {
      add_meaning(node.name, input, output, *quantization);
    }
    return true;
  }

  /// A Clip of 8-bit codes is how ONNX says that they have fewer bits.
  bool narrow(const Node& node, const Operator& op, ValueId input, ValueId output) {
    const auto* limits = std::get_if<form::Clamp>(&op.form);
    if (limits == nullptr || !is_8_bit(op.outputs[0].dtype)) return false;
    const auto twin = twins_.find(input);
    std::optional<Quantization> grid =
        twin == twins_.end() ? std::nullopt : graph_.values[twin->second].quantization;
    const CodeRange all = grid.value_or(Quantization{op.outputs[0].dtype}).codes();
    const auto within = [&](double limit) {
      return static_cast<int32_t>(std::clamp<double>(limit, all.low, all.high));
    };
    const CodeRange range{within(limits->low), within(limits->high)};
    if (range.low >= range.high || range == all) return false;
    clipped_[output] = range;
    if (!grid || !holds_zero_points(range, *grid)) return false;
    grid->narrow = range;
    add_rounding(node.name, unrounded_.contains(twin->second) ? unrounded_.at(twin->second) : twin->second,
                 output, *grid);
    return true;
  }

  void add_rounding(const std::string& name, ValueId real, ValueId codes, const Quantization& quantization) {
    require(std::ranges::min(quantization.scales) > 0, "its scale must be above zero");
    std::vector<ValueId>& earlier = roundings_[real];
    if (earlier.empty()) earlier.push_back(real);
    auto twin = std::ranges::find(earlier, std::optional(quantization),
                                  [&](ValueId id) { return graph_.values[id].quantization; });
    if (twin == earlier.end()) {
      twin = earlier.insert(
          twin, graph_.values.add({graph_.values[real].name, graph_.values[real].type, quantization}));
      graph_.nodes.push_back({.name = name,
                              .type = builtin::kRound,
                              .written_type = "QuantizeLinear",
                              .inputs = {real},
                              .outputs = {*twin}});
      unrounded_[*twin] = real;
    }
    add_codes(name, *twin, codes);
  }

  void add_codes(const std::string& name, ValueId twin, ValueId codes) {
    twins_[codes] = twin;
    graph_.nodes.push_back(
        {.name = name + "/codes", .type = builtin::kReinterpret, .inputs = {twin}, .outputs = {codes}});
  }

  void add_meaning(const std::string& name, ValueId codes, ValueId real, Quantization quantization) {
    const ValueId source = twins_.contains(codes) ? twins_.at(codes) : codes;
    std::optional<CodeRange> range = graph_.values[source].quantization.value_or(Quantization()).narrow;
    if (!range && clipped_.contains(codes)) range = clipped_.at(codes);
    if (range && holds_zero_points(*range, quantization)) quantization.narrow = range;
    Value& value = graph_.values[real];
    value.quantization = quantization;
    value.constant = graph_.values[codes].constant;
    if (value.constant) return;
    if (graph_.values[source].quantization == quantization && graph_.values[source].type == value.type) {
      aliases_[real] = source;
    } else {
      graph_.nodes.push_back({.name = name,
                              .type = builtin::kReinterpret,
                              .written_type = "DequantizeLinear",
                              .inputs = {source},
                              .outputs = {real}});
    }
  }

  /// An operator that only chooses among integer codes is run on the quantized values that they stand for.
  bool move_to_twins(Node node, const Operator& op) {
    const auto* pool = std::get_if<form::Pooling>(&op.form);
    const size_t count = pool != nullptr && pool->fill ? 0 : chosen_inputs(op);
    std::optional<Value> first;
    for (size_t i = 0; i < count; ++i) {
      const auto twin = twins_.find(node.inputs[i].value_or(ValueId(-1)));
      if (twin == twins_.end()) return false;
      const Value& value = graph_.values[twin->second];
      if (!first) first = value;
      if (!value.is_plain_8_bit() || value.quantization != first->quantization ||
          value.type.dtype != first->type.dtype)
        return false;
      node.inputs[i] = twin->second;
    }
    if (!first) return false;
    std::vector<std::pair<ValueId, ValueId>> made;
    for (auto& output : node.outputs) {
      if (!output) continue;
      const Value& codes = graph_.values[*output];
      made.emplace_back(
          graph_.values.add({codes.name, {first->type.dtype, codes.type.shape}, first->quantization}),
          *output);
      output = made.back().first;
    }
    graph_.nodes.push_back(node);
    for (const auto& [twin, codes] : made) add_codes(node.name, twin, codes);
    return true;
  }

  void fold(const Node& node, const Operator& op) {
    for (const TensorType& type : op.outputs) folded_bytes_ += type.count() * dtype_bytes(type.dtype);
    require(folded_bytes_ <= kMaxFoldedBytes, "{}: the model computes more than {} GiB of constants",
            node_place(node), kMaxFoldedBytes >> 30);
    Tensors inputs;
    for (const auto& input : node.inputs)
      inputs.push_back(input ? graph_.values[*input].constant.value_or(Tensor()) : Tensor());
    const auto* rearrange = std::get_if<form::Rearrange>(&op.form);
    if (rearrange != nullptr && rearrange->data_inputs == 1) {
      if (fold_codes(node, op, inputs)) return;
      const auto narrow = clipped_.find(NodeView(graph_, node).id(0));
      for (const auto& output : node.outputs) {
        if (output && narrow != clipped_.end()) clipped_[*output] = narrow->second;
      }
    }
    const Tensors results = evaluate_node(graph_, node, op, inputs);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (const auto output = node.outputs[i]) graph_.values[*output].constant = results[i];
    }
  }

  /// Keeps weights quantized behind a Transpose or a Reshape, if their channels stay on one axis.
  bool fold_codes(const Node& node, const Operator& op, Tensors inputs) {
    std::optional<Quantization> quantization = NodeView(graph_, node).value(0).quantization;
    if (!quantization || node.outputs.size() != 1) return false;
    const Tensor codes = at_place(node_place(node), [&] { return op.evaluate(inputs)[0]; });
    if (const std::optional<int64_t> axis = quantization->axis) {
      std::vector<int32_t> numbers(quantization->scales.size());
      std::iota(numbers.begin(), numbers.end(), 0);
      Shape along(inputs[0].rank(), 1);
      along[*axis] = std::ssize(numbers);
      inputs[0] = Tensor::from(DType::kInt32, along, numbers).broadcast_to(inputs[0].shape());
      quantization->axis = counting_axis(op.evaluate(inputs)[0], numbers.size());
      if (!quantization->axis) return false;
    }
    Value& output = graph_.values[node.outputs[0].value_or(ValueId())];
    output.quantization = quantization;
    output.constant = codes;
    return true;
  }

  Graph graph_;
  /// The nodes as they were given, or were rewritten, before anything was folded or absorbed.
  Graph plain_;
  std::set<std::string> names_;
  int64_t node_count_ = 0;
  /// For a value whose shape rests on a guess, the place of the unknown operator.
  std::map<ValueId, std::string> guessed_;
  std::map<ValueId, ValueId> aliases_;
  /// For integer values, the quantized value whose codes they are.
  std::map<ValueId, ValueId> twins_;
  /// For a real value: itself, and then each rounding of it.
  std::map<ValueId, std::vector<ValueId>> roundings_;
  /// The reverse of that.
  std::map<ValueId, ValueId> unrounded_;
  /// For 8-bit integers that a Clip made, its limits.
  std::map<ValueId, CodeRange> clipped_;
  int64_t folded_bytes_ = 0;
};

void refuse_unknown_operators(const Graph& graph) {
  std::map<std::string, std::vector<std::string>> unknown;
  for (const Node& node : graph.nodes) {
    if (!is_known_operator(node.type)) unknown[node.type].push_back("'" + node.name + "'");
  }
  if (unknown.empty()) return;
  std::string lines;
  for (const auto& [type, names] : unknown)
    lines += fmt::format("\n  {}: {} {}", type, names.size() == 1 ? "node" : "nodes", join(names));
  if (lines.find("com.microsoft.nchwc.") != std::string::npos)
    refuse(
        "onnxruntime laid its weights out for one kind of CPU (com.microsoft.nchwc); save it with "
        "graph_optimization_level ORT_ENABLE_EXTENDED or lower");
  refuse(
      "unsupported operators; replace them, or cut the model with --to or --from (docs/operators.md lists "
      "those that "
      "run):{}",
      lines);
}

}  // namespace

bool is_known_operator(const std::string& type) {
  return find_rule(type) != nullptr || find_rewrite_rule(type) != nullptr;
}

std::vector<std::pair<std::string, std::string>> rewritten_operators() {
  std::vector<std::pair<std::string, std::string>> all;
  for (const RewriteRule& rule : rewrite_rules()) all.emplace_back(rule.type, rule.becomes);
  return all;
}

Graph parse_operators(Graph written) {
  refuse_unknown_operators(written);
  return Parser(std::move(written)).run();
}

Graph parse_and_simplify(Graph& written) {
  refuse_unknown_operators(written);
  Parser parser(written);
  Graph origin = parser.run();
  written = parser.plain();
  return origin;
}

}  // namespace tilecast
