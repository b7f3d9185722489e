#include <map>
#include <set>

#include "driver/commands.hpp"
#include "driver/files/graph_dump.hpp"
#include "driver/pipeline.hpp"
#include "frontend/count_rules.hpp"
#include "mapper/operator_parser/operator_parser.hpp"
#include "ops/operator.hpp"
#include "report/text/inspection.hpp"
#include "support/files.hpp"

namespace tilecast {
namespace {

/// Weights, biases and statistics; not shapes, limits, scales or zero points.
std::vector<ValueId> parameters_of(const Graph& graph, const Node& node, const Operator& op) {
  const std::set<std::string> only_settings = {"Clip", "DequantizeLinear", "Dropout", "Pad",
                                               "Pow",  "QuantizeLinear",   "Resize",  "Upsample"};
  std::vector<ValueId> parameters;
  for (size_t i = 0; i < node.inputs.size() && !only_settings.contains(node.type); ++i) {
    const std::optional<ValueId> input = node.inputs[i];
    if (!input || !graph.values[*input].constant) continue;
    if (is_float(graph.values[*input].type.dtype) || (op.macs > 0 && i < 2)) parameters.push_back(*input);
  }
  return parameters;
}

Inspection inspect(const Workload& workload) {
  const Graph& graph = workload.converted.origin;
  const Model& model = workload.converted.model;
  std::map<std::string, std::string> on_host;
  for (const Node& node : model.host.nodes) {
    if (node.type != builtin::kReinterpret) on_host[node.name] = node.host_reason;
    for (const FusedNode& fused : node.fused) on_host[fused.name] = node.host_reason;
  }
  Inspection inspection{.model_name = workload.name, .parameters = 0, .notes = workload.converted.notes};
  std::set<ValueId> counted;
  for (const Node& node : graph.nodes) {
    if (node.type == builtin::kReinterpret) continue;
    const Operator op = bind_operator(graph, node);
    InspectedOperator row{.name = node.name, .type = node.shown_type(), .macs = op.macs};
    for (const ValueId input : graph.variable_inputs(node))
      row.inputs.push_back(graph.values[input].type.shape);
    for (const auto& output : node.outputs) {
      if (!output) continue;
      const TensorType type = graph.values[*output].stored_type();
      row.outputs.push_back(type.shape);
      row.activation_bytes += type.count() * dtype_bytes(type.dtype);
    }
    for (const ValueId parameter : parameters_of(graph, node, op)) {
      row.parameters += graph.values[parameter].type.count();
      if (counted.insert(parameter).second) inspection.parameters += graph.values[parameter].type.count();
    }
    row.on_device = !on_host.contains(node.name);
    if (!row.on_device) row.host_reason = on_host[node.name];
    inspection.operators.push_back(std::move(row));
  }
  return inspection;
}

}  // namespace

Printed inspect_command(const Request& request) {
  constexpr int64_t kMaxRulesBytes = 1 << 20;
  ConvertOptions options{Purpose::kTimingOnly,
                         {load_chip(request.arch, request.settings).mapping.host_operators},
                         CustomCounts()};
  if (const auto& rules = request.rules) {
    options.custom_counts =
        at_place(rules->string(), [&] { return parse_count_rules(read_file(*rules, kMaxRulesBytes)); });
  }
  GraphDump dump(request.dump_graphs);
  dump.watch(options);
  const Workload workload = load_workload(request.source, request.feeds, options, preparation_of(request));
  const Inspection inspection = inspect(workload);
  if (request.dump_graphs) {
    ResultFolder folder(request.folder.value_or("out"), workload.paths);
    dump.write(folder, workload.converted.model, nullptr);
    folder.commit();
  }
  return {request.json ? inspection_json(inspection) : inspection_text(inspection), inspection.notes};
}

std::string operators_table() {
  std::map<std::string, std::string> rows;
  for (const OperatorRule& rule : operator_rules()) {
    if (!rule.type.starts_with("tilecast."))
      rows[rule.type] = rule.on_tiles.empty() ? "never: it runs on the host" : rule.on_tiles;
  }
  for (const auto& [type, plain] : rewritten_operators()) rows[type] = "as " + plain;
  std::string table = "| operator | on tiles |\n|---|---|\n";
  for (const auto& [type, when] : rows) table += fmt::format("| {} | {} |\n", type, when);
  return table;
}

}  // namespace tilecast
