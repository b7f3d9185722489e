// Turns a plan's estimates into units with weights, steps and ports.
#include <map>
#include <set>

#include "mapper/tile_mapper/tile_mapper.hpp"
#include "mapper/tile_mapper/wiring.hpp"

namespace tilecast {
namespace {

class StageBuilder {
 public:
  StageBuilder(const CutModel& cut_model, const Portions& portions, const Plan& plan, Stage& stage)
      : cut_model_(cut_model), portions_(portions), plan_(plan), stage_(stage), wiring_(cut_model, stage) {}

  void run() {
    if (!portions_.empty()) add_earlier_stages(portions_.front());
    for (const UnitEstimate& estimate : plan_.units) {
      if (estimate.piece) {
        add_piece(estimate, *estimate.piece);
      } else {
        add_pool(estimate);
      }
    }
    for (const auto& [unit, estimate] : carriers_)
      stage_.units[unit].ports[0] = input_port(stage_.units[unit], *estimate);
    for (const OutputUse& output : cut_model_.outputs) {
      const StreamId stream = output.transfer.stream;
      if (cut_model_.streams[stream].from_host ? ends_graph(output) : wiring_.is_made_here(stream))
        wiring_.send_to_host(stream, output.transfer);
    }
    if (!portions_.empty()) add_spills(portions_.back());
  }

 private:
  bool ends_layer(const Portion& portion) const {
    return portion.has_root() && portion.cluster + 1 == std::ssize(cut_model_.layers[portion.layer].clusters);
  }

  /// A tensor that only passes through the chip does so in the stage that ends its device graph.
  bool ends_graph(const OutputUse& output) const {
    const LayerId last(std::max<int64_t>(0, output.layers_before - 1));
    if (output.layers_before == 0)
      return portions_.empty() || (portions_.front().layer == last && portions_.front().cluster == 0 &&
                                   is_first_of_cluster(portions_.front()));
    return std::ranges::any_of(
        portions_, [&](const Portion& portion) { return portion.layer == last && ends_layer(portion); });
  }

  bool is_first_of_cluster(const Portion& portion) const {
    return portion.pieces.end ==
           std::ssize(cut_model_.layers[portion.layer].clusters[portion.cluster].pieces);
  }

  /// All that was made before this portion comes from the host's memory.
  void add_earlier_stages(const Portion& first) {
    for (LayerId id; id <= first.layer; ++id.value) {
      const CutLayer& cut = cut_model_.layers[id];
      const Range made = {
          0, id < first.layer ? cut.clusters.back().columns.end : cut.clusters[first.cluster].columns.begin};
      if (!made.empty()) wiring_.add_maker(cut.output, {made, cut.share});
    }
  }

  void add_spills(const Portion& last) {
    if (!last.has_root()) wiring_.send_to_host(sums_stream(last, last.pieces.begin), std::nullopt);
    for (const StreamId id : cut_model_.streams.ids()) {
      const std::optional<LayerId> reader = cut_model_.streams[id].last_reader;
      if (reader && (*reader > last.layer || (*reader == last.layer && !ends_layer(last))) &&
          wiring_.is_made_here(id))
        wiring_.send_to_host(id, std::nullopt);
    }
  }

  /// The sums of a cluster's pieces from `piece` on, as they wait between two stages.
  StreamId sums_stream(const Portion& portion, int64_t piece) {
    const CutLayer& cut = cut_model_.layers[portion.layer];
    // Streams of the cut model are spilled under their own numbers; these come after them.
    int64_t spill = std::ssize(cut_model_.streams) + piece;
    for (LayerId id; id <= portion.layer; ++id.value) {
      const std::vector<Cluster>& clusters = cut_model_.layers[id].clusters;
      for (int64_t cluster = 0; cluster < (id < portion.layer ? std::ssize(clusters) : portion.cluster);
           ++cluster)
        spill += std::ssize(clusters[cluster].pieces);
    }
    const auto [entry, is_new] = sums_.try_emplace(spill);
    if (!is_new) return entry->second;
    const Range columns = cut.clusters[portion.cluster].columns;
    entry->second = wiring_.add_stream({.name = cut.name(),
                                        .pixels = cut.layer->window.output_pixels(),
                                        .channels = columns.end,
                                        .element = Element::kInt32},
                                       spill);
    if (piece == portion.pieces.end) wiring_.add_maker(entry->second, {columns});
    return entry->second;
  }

  /// The pixels of a unit's input port.
  const std::vector<PixelSet>& input_parts(const UnitEstimate& estimate) {
    const CutLayer& cut = cut_model_.layers[estimate.key.layer];
    const Replication& replication = plan_.replications[estimate.portion];
    auto& parts = parts_[{estimate.portion, estimate.piece.has_value()}];
    if (parts.empty())
      parts = estimate.piece ? cut.strips.input_parts(replication.replicas)
                             : cut.pool_strips.value_or(cut.strips).input_parts(replication.pool_replicas);
    return parts[estimate.key.replica];
  }

  Port whole_port(PortRole role, StreamId stream, Range channels, const std::vector<PixelSet>& parts) {
    return wiring_.port(role, FlowKind::kCast, {{.stream = stream, .channels = {0, channels.end}}}, channels,
                        channels, parts);
  }

  Port input_port(const Unit& unit, const UnitEstimate& estimate) {
    const CutLayer& cut = cut_model_.layers[estimate.key.layer];
    const Range sent = cut.clusters[estimate.key.cluster].pieces[estimate.piece.value_or(0)].channels;
    return wiring_.port(PortRole::kInput, FlowKind::kCast, cut.input, sent,
                        unit.matrix ? unit.matrix->channels() : sent, input_parts(estimate));
  }

  /// Heads lie side by side in each operand, but for a mask or a bias that they all share.
  void add_key_ports(Unit& unit, const CutLayer& cut, const Attention& attention) {
    const auto ports = attention_ports(attention);
    for (size_t port = 1; port < ports.size(); ++port) {
      const auto [role, width] = ports[port];
      const Operand& operand = cut.sides[port - 1];
      const int64_t first = unit.key.cluster * width % operand_channels(operand);
      unit.ports.push_back(wiring_.port(role, FlowKind::kGather, operand, {first, first + width},
                                        {first, first + width}, {PixelSet()}));
    }
  }

  void add_piece(const UnitEstimate& estimate, int64_t index) {
    const Portion& portion = portions_[estimate.portion];
    const CutLayer& cut = cut_model_.layers[portion.layer];
    const Layer& layer = *cut.layer;
    const Piece& piece = cut.clusters[portion.cluster].pieces[index];
    const UnitId id(std::ssize(stage_.units));
    Unit unit{.key = estimate.key,
              .window = layer.window,
              .windows = estimate.windows,
              .channels = estimate.channels,
              .copies = estimate.copies,
              .corner = plan_.packed.corners[id],
              .runs_on = cut.runs_on,
              .attention = cut.attention};
    if (layer.matrix) {
      // Replicas come one after another, and share their weights.
      unit.matrix = estimate.key.replica > 0 ? stage_.units[UnitId(id.value - portion.pieces.size())].matrix
                                             : cut_matrix(*layer.matrix, piece.runs, estimate.channels);
    }
    if (layer.loop_layers > 0) carriers_.emplace_back(id, &estimate);
    unit.ports.push_back(layer.loop_layers > 0 ? Port() : input_port(unit, estimate));
    if (cut.attention) add_key_ports(unit, cut, *cut.attention);
    stage_.units.add(std::move(unit));
    if (index > portion.pieces.begin) return merge(id, UnitId(id.value - (index - portion.pieces.begin)));

    if (!is_first_of_cluster(portion))
      stage_.units[id].ports.push_back(whole_port(PortRole::kSums, sums_stream(portion, portion.pieces.end),
                                                  estimate.channels, {estimate.windows}));
    if (!portion.has_root())
      return wiring_.add_maker(sums_stream(portion, index), {estimate.channels, estimate.windows, id});
    const bool pools_apart = plan_.replications[estimate.portion].pool_units > 0;
    add_steps(id, cut, {0, static_cast<int64_t>(pools_apart ? cut.first_pool : layer.steps.size())},
              estimate.pooled);
    wiring_.add_maker(
        pools_apart ? cut.unpooled : cut.output,
        {estimate.channels, pools_apart || cut.share.is_all() ? estimate.windows : cut.share, id});
  }

  void add_pool(const UnitEstimate& estimate) {
    const CutLayer& cut = cut_model_.layers[estimate.key.layer];
    const Layer& layer = *cut.layer;
    Unit unit{.key = estimate.key,
              .window = Window::identity(layer.window.output_pixels()),
              .windows = estimate.windows,
              .channels = estimate.channels,
              .runs_on = {cut.runs_on.type}};
    unit.ports.push_back(
        layer.matrix ? whole_port(PortRole::kInput, cut.unpooled, estimate.channels, input_parts(estimate))
                     : wiring_.port(PortRole::kInput, FlowKind::kCast, cut.input, estimate.channels,
                                    estimate.channels, input_parts(estimate)));
    const UnitId id = stage_.units.add(std::move(unit));
    add_steps(id, cut, {layer.matrix ? static_cast<int64_t>(cut.first_pool) : 0, std::ssize(layer.steps)},
              estimate.pooled);
    wiring_.add_maker(cut.output, {estimate.channels, cut.share.is_all() ? estimate.pooled : cut.share, id});
  }

  void merge(UnitId child, UnitId root) {
    const Unit& unit = stage_.units[child];
    Flow sums{.kind = FlowKind::kMerge,
              .tensor = cut_model_.layers[unit.key.layer].name(),
              .source = child,
              .host_input = 0,
              .channels = unit.channels,
              .element = Element::kInt32,
              .frame_pixels = unit.window.output_pixels(),
              .pixels = unit.windows};
    sums.sum_bits = cut_model_.arch.tile_of(unit.runs_on.type).sum_bits;
    stage_.units[root].ports.push_back(
        {.role = PortRole::kSums,
         .channels = unit.channels.size(),
         .element = Element::kInt32,
         .inlets = {{stage_.flows.add(sums), {{.from = 0, .to = 0, .count = unit.channels.size()}}}}});
  }

  void add_steps(UnitId id, const CutLayer& cut, Range steps, const PixelSet& pooled) {
    Unit& unit = stage_.units[id];
    int64_t sides = 0;
    PixelSet passing = unit.windows;
    for (int64_t index = steps.begin; index < steps.end; ++index) {
      Step& step = unit.steps.emplace_back(slice_step(cut.layer->steps[index], unit.channels));
      if (auto* pool = std::get_if<Pool>(&step); pool != nullptr && pool->outputs.is_all())
        passing = pool->outputs = pooled;
      SideRead* read = side_read(step);
      if (read == nullptr) continue;
      const Range channels = side_channels(step, unit.channels);
      unit.ports.push_back(wiring_.port(PortRole::kSide, FlowKind::kGather, cut.sides[read->side], channels,
                                        channels, {read->repeat == 1 ? passing : PixelSet()}));
      read->side = sides++;
    }
  }

  const CutModel& cut_model_;
  const Portions& portions_;
  const Plan& plan_;
  Stage& stage_;
  Wiring wiring_;
  std::map<int64_t, StreamId> sums_;
  /// Those that carry a state. Their inputs are wired last, since later units make them.
  std::vector<std::pair<UnitId, const UnitEstimate*>> carriers_;
  std::map<std::pair<size_t, bool>, std::vector<std::vector<PixelSet>>> parts_;
};

/// Finds the stage's outputs from which the host computes each of its inputs.
void order_transfers(const Graph& host, Stage& stage) {
  IdVector<ValueId, std::set<int64_t>> behind(host.values.size());
  for (int64_t output = 0; output < std::ssize(stage.outputs); ++output) {
    if (!stage.outputs[output].tensor.spill) behind[stage.outputs[output].tensor.value] = {output};
  }
  for (const Node& node : host.nodes) {
    if (node.type == builtin::kDeviceCall) continue;
    for (const ValueId input : host.variable_inputs(node)) {
      for (const auto& output : node.outputs) {
        if (output) behind[*output].insert(behind[input].begin(), behind[input].end());
      }
    }
  }
  for (HostInput& input : stage.inputs) {
    if (!input.tensor.spill)
      input.after.assign(behind[input.tensor.value].begin(), behind[input.tensor.value].end());
  }
}

}  // namespace

Stage build_stage(const CutModel& cut_model, const Portions& portions, const Plan& plan) {
  Stage stage;
  StageBuilder(cut_model, portions, plan, stage).run();
  order_transfers(cut_model.model.host, stage);
  return stage;
}

}  // namespace tilecast
