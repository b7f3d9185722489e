#include "report/text/dot.hpp"

#include <fmt/core.h>

#include <map>

#include "program/model/dataflow.hpp"
#include "report/figures.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

class Dot {
 public:
  void node(const std::string& id, const std::vector<std::string>& lines, std::string_view shape = "box") {
    body_ += fmt::format("  {} [shape={}, label={}];\n", id, shape, label(lines));
  }
  void edge(const std::string& from, const std::string& to, const std::vector<std::string>& lines,
            std::string_view style = "solid") {
    body_ += fmt::format("  {} -> {} [style={}, label={}];\n", from, to, style, label(lines));
  }
  std::string text() const { return "digraph {\n" + body_ + "}\n"; }

 private:
  static std::string label(const std::vector<std::string>& lines) {
    // Graphviz refuses a quoted string of more than 16 kB.
    constexpr size_t kLongestLine = 200;
    std::string text = "\"";
    for (const std::string& line : lines) {
      if (line.empty()) continue;
      for (const char letter : printable(line.substr(0, kLongestLine))) {
        if (letter == '"' || letter == '\\') text += '\\';
        text += letter == '&' ? "&amp;" : letter == '\n' ? " " : std::string(1, letter);
      }
      text += "\\n";
    }
    return text + "\"";
  }

  std::string body_;
};

std::string value_text(const Value& value) {
  if (!value.quantization) return value.type.text();
  return fmt::format("{}, scale {:.4g}{}", value.stored_type().text(), value.quantization->scales[0],
                     value.quantization->axis ? "..." : "");
}

}  // namespace

std::string graph_dot(const Graph& graph) {
  Dot dot;
  const auto producers = graph.producers();
  const auto connect = [&](ValueId value, const std::string& reader) {
    const auto producer = producers[value];
    dot.edge(producer ? fmt::format("n{}", *producer) : fmt::format("v{}", value.value), reader,
             {value_text(graph.values[value])});
  };
  for (const ValueId input : graph.inputs)
    dot.node(fmt::format("v{}", input.value), {graph.values[input].name}, "ellipse");
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    dot.node(fmt::format("n{}", index), {node.name, node.type, node.host_reason});
    for (const ValueId input : graph.variable_inputs(node)) connect(input, fmt::format("n{}", index));
  }
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    dot.node(fmt::format("o{}", index), {graph.outputs[index].name}, "ellipse");
    if (!graph.values[graph.outputs[index].value].constant)
      connect(graph.outputs[index].value, fmt::format("o{}", index));
  }
  return dot.text();
}

std::string device_dot(const DeviceGraph& graph) {
  Dot dot;
  const auto id = [](StreamId stream) { return fmt::format("s{}", stream.value); };
  const auto connect = [&](const Operand& operand, StreamId reader, std::string_view style) {
    std::map<StreamId, int64_t> channels;
    for (const Box& box : operand) channels[box.stream] += box.channels.size();
    for (const auto& [stream, count] : channels) {
      dot.edge(id(stream), id(reader), {fmt::format("{} pixels x {}", graph.streams[stream].pixels, count)},
               style);
    }
  };
  for (const Transfer& input : graph.inputs)
    dot.node(id(input.stream), {graph.streams[input.stream].name}, "ellipse");
  for (const Layer& layer : graph.layers) {
    dot.node(id(layer.output), {layer.operators.front().name, operator_types({layer.operators})});
    connect(layer.input, layer.output, "solid");
    for (const Operand& side : layer.sides) connect(side, layer.output, "dashed");
  }
  for (const Transfer& output : graph.outputs) {
    dot.node("to_" + id(output.stream), {graph.streams[output.stream].name}, "ellipse");
    dot.edge(id(output.stream), "to_" + id(output.stream), {});
  }
  return dot.text();
}

std::string tiles_dot(const Program& program) {
  Dot dot;
  const Schedule schedule(program);
  dot.node("host", {"host"}, "ellipse");
  for (size_t memory = 0; memory < schedule.map.memories.size(); ++memory)
    dot.node(fmt::format("m{}", memory), {schedule.map.memories[memory].name}, "cylinder");
  const auto edge_id = [&](const Flow& flow) {
    const auto port = schedule.floor.memory_ports.find(flow.host_port);
    return port == schedule.floor.memory_ports.end() ? "host" : fmt::format("m{}", port->second);
  };
  for (size_t index = 0; index < program.stages.size(); ++index) {
    const Stage& stage = program.stages[index];
    const auto id = [&](UnitId unit) { return fmt::format("u{}_{}", index, unit.value); };
    for (const UnitId unit : stage.units.ids()) {
      dot.node(id(unit), {unit_text(stage.units[unit]),
                          program.layers[stage.units[unit].key.layer].operators.front().name});
    }
    const Dataflow dataflow(stage);
    for (const Receiver& receiver : dataflow.receivers) {
      const Flow& flow = stage.flows[receiver.flow];
      dot.edge(flow.source ? id(*flow.source) : edge_id(flow),
               receiver.unit ? id(*receiver.unit) : edge_id(flow), {std::string(flow_kind_name(flow.kind))},
               flow.kind == FlowKind::kMerge    ? "bold"
               : flow.kind == FlowKind::kGather ? "dashed"
                                                : "solid");
    }
    const Loading& loading = schedule.loadings[index];
    for (const UnitId unit : loading.stage.units.ids()) {
      const FlowId flow = loading.stage.units[unit].ports.front().inlets.front().flow;
      dot.edge(edge_id(loading.stage.flows[flow]), id(loading.writes[unit].unit), {"weights"}, "dotted");
    }
  }
  return dot.text();
}

}  // namespace tilecast
