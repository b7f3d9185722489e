// Every index and size that the simulator and the host trust.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "arch/load.hpp"
#include "arch/topology/floor.hpp"
#include "ir/checks.hpp"
#include "program/io/program_file.hpp"
#include "program/model/dataflow.hpp"
#include "program/model/schedule.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

using checks::all_finite;
using checks::check_pixels;
using checks::check_window;
using checks::is_part;
using checks::within;

bool is_element(Element element) {
  return element == Element::kInt8 || element == Element::kInt32 || is_real(element);
}

bool are_codes(CodeRange codes) { return codes.low >= -128 && codes.low < codes.high && codes.high <= 127; }

void check_matrix(const Matrix& matrix, const Unit& unit) {
  require(matrix.columns == unit.channels && !matrix.runs.empty() && within(matrix.group_inputs, 1) &&
              within(matrix.group_outputs, 1) && std::ssize(matrix.zero_points) == matrix.columns.size() &&
              std::ranges::all_of(matrix.zero_points, [](int32_t zero) { return within(zero, -128, 127); }),
          "its matrix does not suit its channels");
  require(are_codes(matrix.weight_codes) && are_codes(matrix.input_codes), "its codes are out of range");
  for (const RowRun& run : matrix.runs) {
    require(within(run.tap, 0, unit.window.taps() - 1) && is_part(run.channels) &&
                matrix.columns_of(run.channels.begin).size() == matrix.row_width() &&
                matrix.columns_of(run.channels.end - 1).size() == matrix.row_width(),
            "a run of weight rows is out of range");
  }
  require(matrix.weights.type() == TensorType{DType::kInt8, {matrix.rows(), matrix.row_width()}},
          "its weights have the wrong shape");
}

class StageChecker {
 public:
  StageChecker(const Program& program, const Stage& stage, const Floor& floor)
      : program_(program), stage_(stage), floor_(floor) {}

  void run() const {
    for (const HostInput& input : stage_.inputs) {
      check_tensor(input.tensor);
      require(
          std::ranges::all_of(
              input.after, [&](int64_t output) { return within(output, 0, std::ssize(stage_.outputs) - 1); }),
          "an input comes after no known output");
    }
    for (const Flow& flow : stage_.flows)
      at_place("the flow of '" + flow.tensor + "'", [&] { check_flow(flow); });
    for (const Unit& unit : stage_.units) at_place("tile " + unit.key.text(), [&] { check_unit(unit); });
    require(!stage_.outputs.empty(), "a stage has no output");
    for (const HostOutput& output : stage_.outputs) {
      check_tensor(output.tensor);
      check_port(output.port, output.tensor.stream.channels);
      const auto is_whole = [&](const Inlet& inlet) {
        return stage_.flows[inlet.flow].channels.end <= output.tensor.stream.channels &&
               stage_.flows[inlet.flow].frame_pixels == output.tensor.stream.pixels &&
               stage_.flows[inlet.flow].kind != FlowKind::kMerge;
      };
      require(output.port.element == output.tensor.stream.element &&
                  std::ranges::all_of(output.port.inlets, is_whole),
              "an output does not suit its flows");
    }
    const IdVector<FlowId, const HostTensor*> tensors = edge_tensors(stage_);
    for (const FlowId id : stage_.flows.ids()) {
      const bool is_spill = tensors[id] != nullptr && tensors[id]->spill;
      require(std::ranges::count(is_spill ? floor_.spill_ports : floor_.host_ports,
                                 stage_.flows[id].host_port) == 1,
              "the chip lacks the port of '{}'", stage_.flows[id].tensor);
    }
    const Dataflow dataflow(stage_);
    for (const Receiver& receiver : dataflow.receivers) {
      const Flow& flow = stage_.flows[receiver.flow];
      if (receiver.unit || floor_.spill_ports == floor_.host_ports) continue;
      const bool is_spill = stage_.outputs[receiver.port].tensor.spill.has_value();
      require(is_spill ? flow.source && dataflow.flows[receiver.flow].receivers.size() == 1
                       : !tensors[receiver.flow]->spill &&
                             (flow.source || !stage_.inputs[flow.host_input].tensor.spill),
              "a flow of '{}' is both a memory's and the host's", flow.tensor);
    }
    for (const FlowId id : stage_.flows.ids()) {
      at_place("the route of '" + stage_.flows[id].tensor + "'",
               [&] { check_route(stage_.flows[id], ends_of(id, dataflow, stage_)); });
    }
  }

 private:
  void check_tensor(const HostTensor& tensor) const {
    if (tensor.spill) {
      return require(within(*tensor.spill, 0) && is_element(tensor.stream.element) &&
                         element_count({tensor.stream.pixels, tensor.stream.channels}) > 0,
                     "the spill of '{}' is out of range", tensor.stream.name);
    }
    require(program_.host.values.has(tensor.value), "a transfer names no value");
    const TensorType type = program_.host.values[tensor.value].stored_type();
    require(within(tensor.channel_axis, 0, type.rank() - 1) && type.count() > 0 &&
                type.shape[tensor.channel_axis] == tensor.stream.channels &&
                type.count() / tensor.stream.channels == tensor.stream.pixels &&
                (tensor.stream.element == Element::kInt8
                     ? is_8_bit(type.dtype)
                     : is_element(tensor.stream.element) &&
                           type.dtype == (is_real(tensor.stream.element) ? DType::kFloat32 : DType::kInt32)),
            "the transfer of '{}' does not suit its value", tensor.stream.name);
  }

  void check_flow(const Flow& flow) const {
    require(flow.kind <= FlowKind::kOutput && is_element(flow.element) && is_part(flow.channels) &&
                within(flow.frame_pixels, 1) && within(flow.queue_pixels, 1) &&
                within(flow.gather_pixels, 1) && within(flow.hold_cycles, 0) && are_codes(flow.codes),
            "a size is out of range");
    element_count({flow.frame_pixels, flow.channels.size()});
    check_pixels(flow.pixels, flow.frame_pixels);
    const bool is_sums = flow.kind == FlowKind::kMerge && flow.source && flow.element == Element::kInt32;
    require(is_sums ? within(flow.sum_bits, 8, 32) : flow.kind != FlowKind::kMerge && flow.sum_bits == 32,
            "only partial sums may be merged or packed");
    if (flow.source)
      return require(
          stage_.units.has(*flow.source) && stage_.units[*flow.source].channels.contains(flow.channels),
          "its sender lacks its channels");
    require(within(flow.host_input, 0, std::ssize(stage_.inputs) - 1), "it has no sender");
    const Stream& stream = stage_.inputs[flow.host_input].tensor.stream;
    require(flow.channels.end <= stream.channels && flow.frame_pixels == stream.pixels &&
                flow.element == stream.element,
            "it does not suit its input");
  }

  void check_port(const Port& port, int64_t channels) const {
    require(port.channels == channels && !port.inlets.empty(), "a port has the wrong width, or no flow");
    for (const Inlet& inlet : port.inlets) {
      require(stage_.flows.has(inlet.flow) && stage_.flows[inlet.flow].element == port.element &&
                  within(inlet.capacity_pixels, 1),
              "an inlet does not suit its flow");
      for (const Copy& copy : inlet.copies) {
        require(
            within(copy.count, 1) &&
                within(copy.from, 0, stage_.flows[inlet.flow].channels.size() - copy.count) &&
                within(copy.to, 0, channels - copy.count) &&
                (copy.table.empty() || (copy.table.size() == kTableSize && port.element == Element::kInt8)),
            "an inlet's channels are out of range");
      }
    }
  }

  void check_unit(const Unit& unit) const {
    require(program_.layers.has(unit.key.layer) && program_.mesh.contains(unit.position) &&
                is_part(unit.channels) && within(unit.runs_on.type, 0, program_.arch.type_count() - 1) &&
                within(unit.copies, 1,
                       unit.runs_on.is_engine ? 1 : 8 * program_.arch.tile_of(unit.runs_on.type).cols),
            "its layer, place or channels are out of range");
    check_window(unit.window);
    check_pixels(unit.windows, unit.window.output_pixels());
    element_count({unit.window.output_pixels(), unit.channels.size()});
    require(!unit.ports.empty() && unit.ports[0].role == PortRole::kInput, "it has no input");
    if (unit.matrix) check_matrix(*unit.matrix, unit);
    require(!unit.matrix || unit.ports[0].element == Element::kInt8, "a crossbar takes only int8");
    if (unit.attention) return check_attention(*unit.attention, unit);
    std::map<int64_t, int64_t> scale_sides;
    for (const Step& step : unit.steps) {
      if (const std::optional<int64_t> channels = scale_channels(step))
        scale_sides[side_read(step)->side] = *channels;
    }
    int64_t side = -1;
    check_port(unit.ports[0], (unit.matrix ? unit.matrix->channels() : unit.channels).size());
    for (size_t index = 1; index < unit.ports.size(); ++index) {
      const Port& port = unit.ports[index];
      require(
          port.role == PortRole::kSide || (port.role == PortRole::kSums && port.element == Element::kInt32),
          "a port has the wrong role");
      const bool holds_scale = port.role == PortRole::kSide && scale_sides.contains(++side);
      check_port(port, holds_scale ? scale_sides.at(side) : unit.channels.size());
    }
    check_steps(unit.steps, {.lanes = unit.channels.size(),
                             .frame_pixels = unit.window.output_pixels(),
                             .pixels = unit.windows,
                             .sides = std::ranges::count(unit.ports, PortRole::kSide, &Port::role)});
  }

  void check_attention(const Attention& attention, const Unit& unit) const {
    for (const int64_t size : {attention.batch, attention.queries, attention.keys, attention.heads,
                               attention.key_width, attention.value_width})
      require(within(size, 1), "a size of its attention is out of range");
    element_count({attention.batch, attention.queries, attention.heads, attention.key_width});
    element_count({attention.batch, attention.keys});
    require(!unit.matrix && unit.copies == 1 && unit.windows.is_all() && attention.key_heads == 1 &&
                attention.keys_seen(0) > 0 && within(attention.cache_tokens, 0) &&
                unit.window.output_pixels() == attention.batch * attention.queries &&
                unit.channels.size() == attention.heads * attention.value_width &&
                within(attention.bias_heads, 0, attention.heads) &&
                (attention.bias_heads == 0 ||
                 within(attention.bias_width, std::max(attention.keys, attention.cache_tokens))) &&
                attention.cache_tokens == (program_.prompt ? program_.prompt->cache_tokens() : 0) &&
                (!attention.is_cached() || unit.window.output_pixels() == 1),
            "its attention does not suit it");
    const std::vector<std::pair<PortRole, int64_t>> ports = attention_ports(attention);
    require(unit.ports.size() == ports.size(), "its attention has the wrong number of ports");
    for (size_t index = 0; index < ports.size(); ++index) {
      require(unit.ports[index].role == ports[index].first, "a port has the wrong role");
      check_port(unit.ports[index], ports[index].second);
    }
    check_steps(unit.steps, {.lanes = unit.channels.size(), .frame_pixels = unit.window.output_pixels()});
  }

  void check_route(const Flow& flow, const std::vector<Attachment>& ends) const {
    const Route& route = flow.route;
    require(!route.empty() && route[0].router == floor_.mesh.router_of(source_of(flow, stage_).router),
            "it does not start at the sender");
    std::vector<Attachment> exits;
    int32_t next = 1;
    for (int32_t index = 0; index < std::ssize(route); ++index) {
      const Hop& hop = route[index];
      require(index < next && hop.first_child == next &&
                  within(hop.sides, 1, (1 << (kLocal + floor_.mesh.tiles_per_router)) - 1),
              "it is not a tree");
      for_each_exit({hop}, [&](Position router, Side side) {
        if (!program_.mesh.has_link(router, side)) return exits.push_back({router, side});
        require(next < std::ssize(route) && route[next++].router == floor_.mesh.across(router, side),
                "it breaks off");
        require(floor_.topology.works({router, side}), "it takes a link that is dead or not built");
      });
    }
    std::ranges::sort(exits);
    require(exits == ends, "it does not end at the receivers");
  }

  const Program& program_;
  const Stage& stage_;
  const Floor& floor_;
};

/// Each spill has one shape, and is written in an earlier stage than it is read.
void check_spills(const Program& program) {
  std::map<int64_t, Stream> written;
  const auto agrees = [&](int64_t spill, const Stream& stream) {
    const auto found = written.find(spill);
    return found != written.end() && found->second.pixels == stream.pixels &&
           found->second.channels == stream.channels && found->second.element == stream.element;
  };
  for (const Stage& stage : program.stages) {
    for (const HostInput& input : stage.inputs) {
      const HostTensor& tensor = input.tensor;
      require(!tensor.spill || agrees(*tensor.spill, tensor.stream), "no earlier stage spills '{}'",
              tensor.stream.name);
    }
    for (const HostOutput& output : stage.outputs) {
      const HostTensor& tensor = output.tensor;
      if (!tensor.spill) continue;
      written.emplace(*tensor.spill, tensor.stream);
      require(agrees(*tensor.spill, tensor.stream), "the spill of '{}' has two shapes", tensor.stream.name);
    }
  }
}

void check_value(const Value& value) {
  value.type.count();
  require(!value.constant || value.constant->type() == value.stored_type(),
          "the constant '{}' is not of its type", value.name);
  if (!value.quantization) return;
  const Quantization& grid = *value.quantization;
  const bool has_axis = !grid.axis || within(*grid.axis, 0, value.type.rank() - 1);
  const auto is_zero = [&](int32_t zero) {
    return grid.storage == DType::kInt32 || within(zero, INT16_MIN, UINT16_MAX);
  };
  const bool has_codes =
      !grid.narrow || (is_8_bit(grid.storage) && within(grid.narrow->low, -128, 255) &&
                       within(grid.narrow->high, -128, 255) && are_codes(grid.codes_on_tiles()));
  require(has_axis && has_codes && grid.scales.size() == grid.zero_points.size() &&
              std::ssize(grid.scales) == (grid.axis ? value.type.shape[*grid.axis] : 1) &&
              all_finite(grid.scales) && std::ranges::all_of(grid.zero_points, is_zero),
          "the scales of '{}' do not suit it", value.name);
}

void check_host_graph(const Graph& graph) {
  std::ranges::for_each(graph.values, check_value);
  std::set<ValueId> made;
  const auto makes = [&](const std::optional<ValueId>& id) {
    return !id || (graph.values.has(*id) && !graph.values[*id].constant && made.insert(*id).second);
  };
  const auto reads = [&](const std::optional<ValueId>& id) {
    return !id || made.contains(*id) || (graph.values.has(*id) && graph.values[*id].constant);
  };
  require(std::ranges::all_of(graph.inputs, makes), "an input of the host graph is no value of its own");
  for (const Node& node : graph.nodes) {
    require(within(node.macs, 0, int64_t{1} << 56) && std::ranges::all_of(node.inputs, reads) &&
                std::ranges::all_of(node.outputs, makes),
            "{} is out of order", node_place(node));
  }
  require(std::ranges::all_of(graph.outputs, reads, &GraphOutput::value),
          "nothing makes an output of the host graph");
}

}  // namespace

void validate(const Program& program) {
  require(within(program.mesh.width, 1, kMaxMeshSide) && within(program.mesh.height, 1, kMaxMeshSide),
          "the mesh is out of range");
  const Floor floor = floor_of(program.arch, program.mesh);
  require(program.mesh.tiles_per_router == floor.mesh.tiles_per_router,
          "its routers are not those of its chip");
  require(program.host_ports == floor.host_ports, "its host ports are not those of its chip");
  require_room_for_payload(program.arch.noc);
  require(
      std::ranges::none_of(program.layers, [](const LayerInfo& layer) { return layer.operators.empty(); }),
      "a layer has no operator");
  check_host_graph(program.host);
  if (const auto& fidelity = program.fidelity)
    require(fidelity->decibels.size() == (program.prompt ? 1 : program.host.outputs.size()) &&
                fidelity->equal_shares.size() == fidelity->decibels.size(),
            "its comparison with float does not suit its outputs");
  if (const auto& prompt = program.prompt)
    require(!prompt->tokens.empty() && within(prompt->new_tokens, 1, Prompt::kMostTokens) &&
                prompt->cache_tokens() <= 2 * Prompt::kMostTokens &&
                std::ranges::all_of(prompt->contexts, [](int64_t length) { return length >= 2; }) &&
                !program.stages.empty() && program.host.inputs.size() == 2 &&
                program.host.outputs.size() == 2 &&
                program.host.values[program.host.outputs[1].value].type.count() == 1,
            "its prompt does not suit it");
  for (const Stage& stage : program.stages) StageChecker(program, stage, floor).run();
  check_spills(program);
  require_parts(program);
}

void require_parts(const Program& program) {
  const Arch& arch = program.arch;
  const Floor floor = floor_of(arch, program.mesh);
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      const auto [type, is_engine] = unit.runs_on;
      require(floor.types[program.mesh.index(unit.position)] == type, "{} is on a tile of another type",
              unit_text(unit));
      require(!unit.multiplies() ||
                  (is_engine ? arch.tile_of(type).matrix_macs > 0 : arch.tile_of(type).has_crossbar()),
              "{} takes away what {} runs on; run `map` again to change it",
              arch.type_key(type, is_engine ? "matrix_macs" : "compute"), unit_text(unit));
    }
  }
  for (int32_t type = 1; type < arch.type_count(); ++type)
    require(arch.tile_of(type).requant == arch.tile.requant,
            "{} differs from tile.requant, so outputs would depend on the mapping; leave it out",
            arch.type_key(type, "requant"));
  require_host_macs(program);
  if (!arch.memories.empty()) require_capacity(program, Schedule(program));
}

}  // namespace tilecast
