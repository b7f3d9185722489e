
#include <map>

#include "program/model/dataflow.hpp"
#include "report/json/documents.hpp"
#include "report/json/token_json.hpp"
#include "report/json/topology_json.hpp"

namespace tilecast {
namespace {

Json pair_json(int64_t first, int64_t second) { return Json::array({first, second}); }

Json port_json(Attachment port) {
  return {{"router", pair_json(port.router.x, port.router.y)}, {"side", side_name(port.side)}};
}

Json quantization_json(const std::optional<Quantization>& quantization) {
  if (!quantization) return {};
  return {{"type", dtype_name(quantization->storage)},
          {"bits", quantization->bits()},
          {"scales", quantization->scales},
          {"zero_points", quantization->zero_points}};
}

/// Multipliers as the chip holds them.
void add_multipliers(Json& step, const std::vector<double>& multipliers, const std::vector<double>& offsets,
                     Requant requant) {
  const bool has_offsets = std::ranges::any_of(offsets, [](double offset) { return offset != 0; });
  for (size_t lane = 0; lane < multipliers.size(); ++lane) {
    step["multipliers"].push_back(static_cast<float>(multipliers[lane]));
    if (has_offsets) step["offsets"].push_back(static_cast<float>(offsets[lane]));
    if (requant != Requant::kFixed) continue;
    const FixedPoint fixed(multipliers[lane], has_offsets ? offsets[lane] : 0);
    step["mantissas"].push_back(fixed.mantissa);
    step["shifts"].push_back(fixed.shift);
    if (has_offsets) step["addends"].push_back(fixed.addend);
  }
}

Json step_json(const Step& step, Requant requant) {
  Json json;
  std::visit(Overloaded{
                 [&](const Rescale& rescale) {
                   json = {{"step", "rescale"},
                           {"zero_point", rescale.zero},
                           {"clamp", pair_json(rescale.low, rescale.high)},
                           {"bias", rescale.bias}};
                   add_multipliers(json, rescale.multipliers, rescale.offsets, requant);
                 },
                 [&](const Leaky& leaky) {
                   add_multipliers(json = {{"step", "leaky"}}, leaky.slopes, {}, requant);
                 },
                 [&](const AddSide& add) {
                   add_multipliers(json = {{"step", "add"}, {"zero_point", add.read.zero}}, {add.multiplier},
                                   {}, requant);
                 },
                 [&](const MultiplySide& multiply) {
                   json = {{"step", "multiply"}, {"zero_point", multiply.read.zero}};
                 },
                 [&](const Lookup& lookup) {
                   json = {{"step", "table"}, {"size", lookup.size}, {"entries", lookup.entries}};
                 },
                 [&](const Softmax& softmax) {
                   json = {{"step", softmax.is_fine ? "fine_softmax" : "softmax"},
                           {"exponentials", softmax.exponentials}};
                 },
                 [&](const RealStep& real) { json = real_step_json(real); },
                 [&](const Pool& pool) {
                   const Window& window = pool.window;
                   json = {{"step", pool_kind_name(pool.kind)},
                           {"kernel", pair_json(window.y.kernel, window.x.kernel)},
                           {"stride", pair_json(window.y.stride, window.x.stride)},
                           {"output", pair_json(window.y.output, window.x.output)}};
                   json["window"] = window_json(window);
                   if (!pool.weights.empty()) json["weights"] = pool.weights;
                   if (!pool.outputs.is_all()) json["windows"] = pixels_json(pool.outputs);
                 },
             },
             step);
  return json;
}

/// The whole layer's geometry, by the names that Maptools has for it.
void add_convolution(Json& json, const Matrix& matrix, const Window& window, int64_t outputs) {
  const auto by_axis = [&](int64_t WindowAxis::*field) {
    Json list = Json::array();
    for (const WindowAxis* axis : window.axes()) {
      if (axis != &window.z || window.has_planes()) list.push_back(axis->*field);
    }
    return list;
  };
  const int64_t groups = outputs / matrix.group_outputs;
  Json pads = by_axis(&WindowAxis::pad_before);
  for (const Json& after : by_axis(&WindowAxis::pad_after)) pads.push_back(after);
  json.update({{"conv_num_ichan", groups * matrix.group_inputs},
               {"conv_num_ochan", outputs},
               {"conv_groups", groups},
               {"conv_kernel_size", by_axis(&WindowAxis::kernel)},
               {"conv_strides", by_axis(&WindowAxis::stride)},
               {"conv_dilations", by_axis(&WindowAxis::dilation)},
               {"conv_pads", pads},
               {"conv_input_size", by_axis(&WindowAxis::input)},
               {"conv_output_size", by_axis(&WindowAxis::output)}});
}

Json unit_json(const Analysis& analysis, const Stage& stage, const Unit& unit, int64_t buffer_bytes,
               int64_t layer_channels) {
  const Program& program = analysis.program;
  const LayerInfo& layer = program.layers[unit.key.layer];
  Json json = {{"op_type", unit.key.is_root() || !unit.steps.empty() ? operator_types(layer)
                                                                     : layer.operators.front().type},
               {"xbar_icfg", Json::array()},
               {"xbar_ocfg", pair_json(unit.channels.begin, unit.channels.end)},
               {"position", pair_json(unit.position.x, unit.position.y)},
               {"stage", &stage - program.stages.data()},
               {"xbar_corner", pair_json(unit.corner.y, unit.corner.x)},
               {"copies", unit.copies},
               {"read_cycles", read_cycles(unit, program.arch)},
               {"buffer_bytes", buffer_bytes},
               {"tile_type", program.arch.type_name(unit.runs_on.type)}};
  if (unit.matrix) json.update({{"multiplier", multiplier_name(unit)}, {"weights", "resident"}});
  if (unit.attention)
    json.update({{"multiplier", multiplier_name(unit)}, {"attention", attention_json(*unit.attention)}});
  json["window"] = window_json(unit.window);
  json["xbar_num_ichan"] = (unit.matrix ? unit.matrix->channels() : unit.channels).size();
  json["xbar_num_ochan"] = unit.channels.size();
  if (const auto& matrix = unit.matrix) add_convolution(json, *matrix, unit.window, layer_channels);
  if (!unit.windows.is_all()) json["windows"] = pixels_json(unit.windows);
  for (const Port& port : unit.ports) {
    for (const Inlet& inlet : port.inlets) {
      const Flow& flow = stage.flows[inlet.flow];
      json["inlets"].push_back({{"kind", flow_kind_name(flow.kind)},
                                {"from", end_name(analysis.schedule, stage, flow, flow.source)},
                                {"pixels", inlet.capacity_pixels}});
    }
  }
  Json tqc = Json::object();
  if (unit.matrix) {
    for (const RowRun& run : unit.matrix->runs)
      json["xbar_icfg"].push_back({run.tap, run.channels.begin, run.channels.end});
    tqc["padding"] = unit.matrix->padding;
    tqc["weight_bits"] = unit.matrix->weight_codes.bits();
    tqc["input_bits"] = unit.matrix->input_codes.bits();
    if (std::ranges::any_of(unit.matrix->zero_points, [](int32_t zero) { return zero != 0; }))
      tqc["weight_zero_points"] = unit.matrix->zero_points;
  }
  for (const Step& step : unit.steps) tqc["steps"].push_back(step_json(step, program.arch.tile.requant));
  json["tqc"] = std::move(tqc);
  return json;
}

UnitId root_of(UnitId unit, const Dataflow& dataflow, const Stage& stage) {
  for (const FlowId flow : dataflow.units[unit].outlets) {
    if (stage.flows[flow].kind == FlowKind::kMerge)
      return root_of(dataflow.receivers[dataflow.flows[flow].receivers.front()].unit.value_or(unit), dataflow,
                     stage);
  }
  return unit;
}

/// A cluster's merge flows are listed as one, from all its other tiles to its root.
void add_flows(Json& flows, const Analysis& analysis, size_t number, const Stage& stage,
               const Dataflow& dataflow) {
  const Program& program = analysis.program;
  std::map<std::string, size_t> merges;
  for (const FlowId id : stage.flows.ids()) {
    const Flow& flow = stage.flows[id];
    const auto name_of = [&](std::optional<UnitId> unit) {
      return end_name(analysis.schedule, stage, flow, unit);
    };
    Json destinations = Json::array();
    for (const ReceiverId to : dataflow.flows[id].receivers)
      destinations.push_back(name_of(dataflow.receivers[to].unit));
    const Json parent = destinations.empty() ? Json() : destinations[0];
    size_t index = flows.size();
    if (flow.kind == FlowKind::kMerge && flow.source) {
      const std::string root = name_of(root_of(*flow.source, dataflow, stage));
      destinations = Json::array({root});
      index = merges.emplace(root, index).first->second;
    }
    if (index == flows.size()) {
      flows.push_back(
          {{"kind", flow_kind_name(flow.kind)},
           {"tensor", flow.tensor},
           {"stage", number},
           {"channels", pair_json(flow.channels.begin, flow.channels.end)},
           {"sources", Json::array()},
           {"destinations", destinations},
           {flow.kind == FlowKind::kWeights ? "bytes_per_batch" : "bytes_per_frame", flow.bytes_per_frame()},
           {"links", Json::array()}});
    }
    Json& entry = flows[index];
    entry["sources"].push_back(name_of(flow.source));
    if (!flow.pixels.is_all()) entry["pixels"] = pixels_json(flow.pixels);
    if (!flow.source || dataflow.reaches_host(id)) {
      const auto port = std::ranges::find(program.host_ports, flow.host_port);
      if (port != program.host_ports.end()) {
        entry["host_port"] = port - program.host_ports.begin();
      } else {
        entry["memory_port"] = port_json(flow.host_port);
      }
    }
    if (flow.kind == FlowKind::kMerge) entry["parents"].push_back(parent);
    for_each_exit(flow.route, [&](Position from, Side side) {
      if (program.mesh.has_link(from, side)) entry["links"].push_back(link_json(program.mesh, {from, side}));
    });
  }
}

void add_layers(Json& json, const Program& program) {
  std::map<std::string, int32_t> matches;
  const auto match = [&](const std::string& name, LayerId layer) {
    if (matches.emplace(name, layer.value).second) append(json["match_dict"], name, layer.value);
  };
  for (const LayerId id : program.layers.ids()) {
    const LayerInfo& layer = program.layers[id];
    Json operators = Json::array();
    for (const Oqc& oqc : layer.operators) {
      match(oqc.name, id);
      operators.push_back({{"name", oqc.name},
                           {"type", oqc.type},
                           {"input", quantization_json(oqc.input)},
                           {"weight", quantization_json(oqc.weight)},
                           {"output", quantization_json(oqc.output)}});
    }
    for (const std::string& name : layer.absorbed) match(name, id);
    json["oqc"].push_back(std::move(operators));
  }
}

}  // namespace

Json mapping_document(const Analysis& analysis) {
  const Program& program = analysis.program;
  Json json = json_document();
  json["model"] = program.model_name;
  json["mesh"] = {{"width", program.mesh.width}, {"height", program.mesh.height}};
  for (const Attachment port : program.host_ports) json["host_ports"].push_back(port_json(port));
  json["topology"] = topology_json(analysis.schedule.floor);
  json["memory_ports"] = Json::object();
  for (const auto& [port, memory] : analysis.schedule.floor.memory_ports)
    json["memory_ports"][analysis.schedule.edge_name(port)].push_back(port_json(port));
  json["stages"] = program.stages.size();
  for (const char* object : {"match_dict", "map_dict"}) json[object] = Json::object();
  for (const char* list : {"map_list", "flows", "weight_flows", "oqc"}) json[list] = Json::array();
  add_layers(json, program);
  IdVector<LayerId, int64_t> channels(program.layers.size());
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units)
      channels[unit.key.layer] = std::max(channels[unit.key.layer], unit.channels.end);
  }
  for (const Stage& stage : program.stages) {
    const auto bytes = buffer_bytes(stage);
    for (const UnitId id : stage.units.ids()) {
      const TileKey& key = stage.units[id].key;
      append(json["map_dict"], key.text(),
             unit_json(analysis, stage, stage.units[id], bytes[id], channels[key.layer]));
      if (key.replica > 0) continue;
      Json& count = json["map_list"][key.layer.value][key.cluster][key.block];
      count = count.is_null() ? 1 : count.get<int64_t>() + 1;
    }
    const size_t number = &stage - program.stages.data();
    add_flows(json["flows"], analysis, number, stage, analysis.dataflows[number]);
    const Stage& loading = analysis.schedule.loadings[number].stage;
    add_flows(json["weight_flows"], analysis, number, loading, Dataflow(loading));
    for (const Unit& unit : loading.units) json["map_dict"][unit.key.text()]["weights"] = "loaded";
  }
  json["host_operators"] = host_operators_json(program);
  return json;
}

}  // namespace tilecast
