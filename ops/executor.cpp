#include "ops/executor.hpp"

#include <set>

#include "support/interrupt.hpp"

namespace tilecast {

Tensors evaluate_node(const Graph& graph, const Node& node, const Operator& op, Tensors stored) {
  if (node.type == builtin::kReinterpret) return stored;
  // Unrounded sums would not come back from float as they went.
  if (node.type == "Identity" && graph.values[node.outputs[0].value_or(ValueId())].quantization ==
                                     NodeView(graph, node).value(0).quantization)
    return stored;
  return at_place(node_place(node), [&] {
    for (size_t i = 0; i < stored.size(); ++i) {
      if (const auto input = node.inputs[i]; input && stored[i].present())
        stored[i] = graph.values[*input].decode(stored[i]);
    }
    Tensors results = op.evaluate(stored);
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      ensure(results[i].type() == op.outputs[i], "an operator's result is not of the type that it promised");
      if (const auto output = node.outputs[i]) results[i] = graph.values[*output].encode(results[i]);
    }
    return results;
  });
}

Executor::Executor(const Graph& graph, DeviceCall device_call)
    : graph_(graph),
      device_call_(std::move(device_call)),
      producers_(graph.producers()),
      readers_(graph.reader_counts()) {
  for (const Node& node : graph.nodes) {
    try {
      operators_.push_back(node.type == builtin::kDeviceCall ? Operator() : bind_operator(graph, node));
    } catch (const NeedsConstant&) {
      refuse("{}: its shape is not fixed", node_place(node));
    }
  }
}

Executor::Frame::Frame(const Executor& executor, const Tensors& inputs, Watcher watcher)
    : executor_(executor), watcher_(std::move(watcher)), readers_left_(executor.readers_) {
  const Graph& graph = executor.graph_;
  for (const Value& value : graph.values) values_.push_back(value.constant.value_or(Tensor()));
  for (size_t i = 0; i < inputs.size(); ++i)
    values_[graph.inputs[i]] = graph.values[graph.inputs[i]].encode(inputs[i]);
  for (size_t i = 0; watcher_ && i < inputs.size(); ++i) watcher_(graph.inputs[i], values_[graph.inputs[i]]);
}

Tensor Executor::Frame::get(ValueId value) {
  std::set<size_t> needed;
  for (std::vector<ValueId> open = {value}; !open.empty();) {
    const ValueId next = open.back();
    open.pop_back();
    if (values_[next].present()) continue;
    const std::optional<size_t> producer = executor_.producers_[next];
    if (!producer) refuse("nothing computes '{}'", executor_.graph_.values[next].name);
    if (!needed.insert(*producer).second) continue;
    for (const auto& input : executor_.graph_.nodes[*producer].inputs) {
      if (input) open.push_back(*input);
    }
  }
  for (const size_t index : needed) run(index);
  return values_[value];
}

void Executor::Frame::run(size_t index) {
  check_interrupt();
  const Graph& graph = executor_.graph_;
  const Node& node = graph.nodes[index];
  Tensors inputs;
  for (const auto& input : node.inputs) inputs.push_back(input ? values_[*input] : Tensor());
  const bool on_device = node.type == builtin::kDeviceCall;
  require(!on_device || executor_.device_call_, "the host needs a result of {} before the chip has sent it",
          node.name);
  const Tensors results = on_device ? executor_.device_call_(node, inputs)
                                    : evaluate_node(graph, node, executor_.operators_[index], inputs);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const auto output = node.outputs[i];
    if (!output) continue;
    require(results[i].type() == graph.values[*output].stored_type(),
            "{}: output {} is not of its recorded type", node_place(node), i);
    values_[*output] = results[i];
    if (watcher_) watcher_(*output, values_[*output]);
  }
  for (const auto& input : node.inputs) {
    if (input && --readers_left_[*input] == 0) values_[*input] = {};
  }
}

Tensors Executor::Frame::outputs() {
  Tensors results;
  for (const GraphOutput& output : executor_.graph_.outputs)
    results.push_back(executor_.graph_.values[output.value].decode(get(output.value)));
  return results;
}

}  // namespace tilecast
