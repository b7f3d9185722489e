// Turns a plan's sketches into units with weights, steps and ports.
#include <map>
#include <set>

#include "mapper/tile_mapper/tile_mapper.hpp"
#include "mapper/tile_mapper/wiring.hpp"

namespace tilecast {
namespace {

class StageBuilder {
 public:
  StageBuilder(const Outline& outline, const Portions& portions, const Plan& plan, Stage& stage)
      : outline_(outline), portions_(portions), plan_(plan), stage_(stage), wiring_(outline, stage) {}

  void run() {
    if (!portions_.empty()) add_earlier_stages(portions_.front());
    for (const Sketch& sketch : plan_.units)
      sketch.piece ? add_piece(sketch, *sketch.piece) : add_pool(sketch);
    for (const OutputUse& output : outline_.outputs) {
      const StreamId stream = output.transfer.stream;
      if (outline_.streams[stream].from_host ? ends_graph(output) : wiring_.is_made_here(stream))
        wiring_.send_to_host(stream, output.transfer);
    }
    if (!portions_.empty()) add_spills(portions_.back());
  }

 private:
  bool ends_layer(const Portion& portion) const {
    return portion.has_root() && portion.cluster + 1 == std::ssize(outline_.layers[portion.layer].clusters);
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
    return portion.pieces.end == std::ssize(outline_.layers[portion.layer].clusters[portion.cluster].pieces);
  }

  /// All that was made before this portion comes from the host's memory.
  void add_earlier_stages(const Portion& first) {
    for (LayerId id; id <= first.layer; ++id.value) {
      const CutLayer& cut = outline_.layers[id];
      const Range made = {
          0, id < first.layer ? cut.clusters.back().columns.end : cut.clusters[first.cluster].columns.begin};
      if (!made.empty()) wiring_.add_maker(cut.output, {made, cut.share});
    }
  }

  void add_spills(const Portion& last) {
    if (!last.has_root()) wiring_.send_to_host(sums_stream(last, last.pieces.begin), std::nullopt);
    for (const StreamId id : outline_.streams.ids()) {
      const std::optional<LayerId> reader = outline_.streams[id].last_reader;
      if (reader && (*reader > last.layer || (*reader == last.layer && !ends_layer(last))) &&
          wiring_.is_made_here(id))
        wiring_.send_to_host(id, std::nullopt);
    }
  }

  /// The sums of a cluster's pieces from `piece` on, as they wait between two stages.
  StreamId sums_stream(const Portion& portion, int64_t piece) {
    const CutLayer& cut = outline_.layers[portion.layer];
    // Streams of the outline are spilled under their own numbers; these come after them.
    int64_t spill = std::ssize(outline_.streams) + piece;
    for (LayerId id; id <= portion.layer; ++id.value) {
      const std::vector<Cluster>& clusters = outline_.layers[id].clusters;
      for (int64_t cluster = 0; cluster < (id < portion.layer ? std::ssize(clusters) : portion.cluster);
           ++cluster)
        spill += std::ssize(clusters[cluster].pieces);
    }
    const auto [entry, is_new] = sums_.try_emplace(spill);
    if (!is_new) return entry->second;
    const Range columns = cut.clusters[portion.cluster].columns;
    entry->second = wiring_.add_stream(
        {cut.name(), cut.layer->window.output_pixels(), columns.end, Element::kInt32}, spill);
    if (piece == portion.pieces.end) wiring_.add_maker(entry->second, {columns});
    return entry->second;
  }

  /// The pixels of a unit's input port.
  const std::vector<PixelSet>& input_parts(const Sketch& sketch) {
    const CutLayer& cut = outline_.layers[sketch.key.layer];
    const Spread& spread = plan_.spreads[sketch.portion];
    auto& parts = parts_[{sketch.portion, sketch.piece.has_value()}];
    if (parts.empty())
      parts = sketch.piece ? cut.strips.input_parts(spread.replicas)
                           : cut.pool_strips.value_or(cut.strips).input_parts(spread.pool_replicas);
    return parts[sketch.key.replica];
  }

  Port whole_port(PortRole role, StreamId stream, Range channels, const std::vector<PixelSet>& parts) {
    return wiring_.port(role, FlowKind::kCast, {{stream, {0, channels.end}, {}}}, channels, channels, parts);
  }

  void add_piece(const Sketch& sketch, int64_t index) {
    const Portion& portion = portions_[sketch.portion];
    const CutLayer& cut = outline_.layers[portion.layer];
    const Layer& layer = *cut.layer;
    const Piece& piece = cut.clusters[portion.cluster].pieces[index];
    const UnitId id(std::ssize(stage_.units));
    Unit unit{sketch.key,      {}, layer.window, sketch.windows, std::nullopt,
              sketch.channels, {}, {},           sketch.copies,  plan_.packed.corners[id]};
    if (layer.matrix) {
      // Replicas come one after another, and share their weights.
      unit.matrix = sketch.key.replica > 0 ? stage_.units[UnitId(id.value - portion.pieces.size())].matrix
                                           : cut_matrix(*layer.matrix, piece.runs, sketch.channels);
    }
    unit.ports.push_back(wiring_.port(PortRole::kInput, FlowKind::kCast, cut.input, piece.channels,
                                      unit.matrix ? unit.matrix->channels() : sketch.channels,
                                      input_parts(sketch)));
    stage_.units.add(std::move(unit));
    if (index > portion.pieces.begin) return merge(id, UnitId(id.value - (index - portion.pieces.begin)));

    if (!is_first_of_cluster(portion))
      stage_.units[id].ports.push_back(whole_port(PortRole::kSums, sums_stream(portion, portion.pieces.end),
                                                  sketch.channels, {sketch.windows}));
    if (!portion.has_root())
      return wiring_.add_maker(sums_stream(portion, index), {sketch.channels, sketch.windows, id});
    const bool pools_apart = plan_.spreads[sketch.portion].pool_units > 0;
    add_steps(id, cut, {0, static_cast<int64_t>(pools_apart ? cut.first_pool : layer.steps.size())},
              sketch.pooled);
    wiring_.add_maker(pools_apart ? cut.unpooled : cut.output,
                      {sketch.channels, pools_apart || cut.share.is_all() ? sketch.windows : cut.share, id});
  }

  void add_pool(const Sketch& sketch) {
    const CutLayer& cut = outline_.layers[sketch.key.layer];
    const Layer& layer = *cut.layer;
    Unit unit{sketch.key,     {},           Window::identity(layer.window.output_pixels()),
              sketch.windows, std::nullopt, sketch.channels};
    unit.ports.push_back(
        layer.matrix ? whole_port(PortRole::kInput, cut.unpooled, sketch.channels, input_parts(sketch))
                     : wiring_.port(PortRole::kInput, FlowKind::kCast, cut.input, sketch.channels,
                                    sketch.channels, input_parts(sketch)));
    const UnitId id = stage_.units.add(std::move(unit));
    add_steps(id, cut, {layer.matrix ? static_cast<int64_t>(cut.first_pool) : 0, std::ssize(layer.steps)},
              sketch.pooled);
    wiring_.add_maker(cut.output, {sketch.channels, cut.share.is_all() ? sketch.pooled : cut.share, id});
  }

  void merge(UnitId child, UnitId root) {
    const Unit& unit = stage_.units[child];
    Flow sums{FlowKind::kMerge,
              outline_.layers[unit.key.layer].name(),
              child,
              0,
              unit.channels,
              Element::kInt32,
              unit.window.output_pixels(),
              unit.windows};
    sums.sum_bits = outline_.arch.tile.sum_bits;
    stage_.units[root].ports.push_back({PortRole::kSums,
                                        unit.channels.size(),
                                        Element::kInt32,
                                        {{stage_.flows.add(sums), {{0, 0, unit.channels.size(), {}}}}}});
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
      unit.ports.push_back(wiring_.port(PortRole::kSide, FlowKind::kGather, cut.sides[read->side],
                                        unit.channels, unit.channels,
                                        {read->repeat == 1 ? passing : PixelSet()}));
      read->side = sides++;
    }
  }

  const Outline& outline_;
  const Portions& portions_;
  const Plan& plan_;
  Stage& stage_;
  Wiring wiring_;
  std::map<int64_t, StreamId> sums_;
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

Stage build_stage(const Outline& outline, const Portions& portions, const Plan& plan) {
  Stage stage;
  StageBuilder(outline, portions, plan, stage).run();
  order_transfers(outline.model.host, stage);
  return stage;
}

}  // namespace tilecast
