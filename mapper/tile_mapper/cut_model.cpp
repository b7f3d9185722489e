#include "mapper/tile_mapper/cut_model.hpp"

#include "arch/memories.hpp"
#include "program/model/attention_work.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// The narrowest element that holds the lanes after this step.
Element element_after(const Step& step) {
  const auto is_code = [](int32_t lane) { return lane >= INT8_MIN && lane <= INT8_MAX; };
  const auto* rescale = std::get_if<Rescale>(&step);
  const auto* lookup = std::get_if<Lookup>(&step);
  const bool narrow = rescale != nullptr ? is_code(rescale->low) && is_code(rescale->high)
                                         : lookup != nullptr && std::ranges::all_of(lookup->entries, is_code);
  return narrow ? Element::kInt8 : Element::kInt32;
}

class ModelCutter {
 public:
  ModelCutter(CutModel& cut_model, BufferHints hints, const TypeChoices& types)
      : cut_model_(cut_model), hints_(std::move(hints)), types_(types) {}

  void add(const DeviceGraph& graph) {
    first_stream_ = std::ssize(cut_model_.streams);
    for (const Stream& stream : graph.streams) cut_model_.streams.push_back({stream});
    for (const Transfer& input : graph.inputs) cut_model_.streams[own(input.stream)].from_host = input;
    for (const Layer& layer : graph.layers) add(layer);
    for (Transfer output : graph.outputs) {
      output.stream = own(output.stream);
      ++cut_model_.streams[output.stream].readers;
      cut_model_.outputs.push_back({output, std::ssize(cut_model_.layers)});
    }
  }

 private:
  StreamId own(StreamId id) const { return StreamId(first_stream_ + id.value); }

  Operand read(Operand operand, LayerId reader) {
    for (Box& box : operand) {
      box.stream = own(box.stream);
      StreamUse& use = cut_model_.streams[box.stream];
      use.readers += std::exchange(use.last_reader, reader) == reader ? 0 : 1;
    }
    return operand;
  }

  Capacity room_for(const Layer& layer, const BufferHint& hint, RunsOn runs_on) const {
    Capacity room = capacity_of(layer, cut_model_.arch.tile_of(runs_on.type), runs_on.is_engine);
    room.most_columns = spans_lanes(layer.steps) ? operand_channels(layer.input) + added_lanes(layer.steps)
                                                 : hint.most_columns.value_or(room.most_columns);
    // Narrower clusters are meant to take less of the buffers, so they get no more rows.
    if (hint.most_columns && runs_on.is_engine) room.cols = std::min(room.cols, room.most_columns);
    return room;
  }

  Attention unit_attention(const Attention& whole, RunsOn runs_on) const {
    Attention part = whole.one_group();
    const std::optional<int64_t> kib = cut_model_.arch.tile_of(runs_on.type).buffer_kib;
    // The other half of the buffers is left to flows and to other units.
    part.streams_cache = part.is_cached() && kib && attention_bytes(part) > *kib * 512 &&
                         store_of(cut_model_.arch, Contents::kCache).is_memory;
    return part;
  }

  void add(const Layer& layer) {
    const LayerId id(std::ssize(cut_model_.layers));
    const BufferHint& hint = hints_[id];
    const RunsOn runs_on = types_.has(id) ? types_[id] : RunsOn();
    const Operand input = read(layer.input, id);
    const bool same_pixels =
        cut_model_.streams[input.front().stream].stream.pixels == layer.window.output_pixels();
    CutLayer cut{
        .layer = &layer,
        .input = input,
        .output = own(layer.output),
        .strips = Strips(layer.window, same_pixels ? widths_[input.front().stream] : 1),
        .clusters = cut_into_clusters(layer, cut_model_.arch.mapping, room_for(layer, hint, runs_on)),
        .runs_on = runs_on};
    cut.buffer_bytes = hint.bytes;
    if (layer.attention) cut.attention = unit_attention(*layer.attention, runs_on);
    if (layer.loop_layers > 0 && id.value >= loop_.end) loop_ = {id.value, id.value + 1 + layer.loop_layers};
    if (id.value < loop_.end) cut.loop = LayerId(loop_.begin);
    for (const Operand& side : layer.sides) cut.sides.push_back(read(side, id));
    for (const Cluster& cluster : cut.clusters) pieces_ += std::ssize(cluster.pieces);
    require(pieces_ <= kMaxMeshSide * kMaxMeshSide,
            "the model needs more tiles than the largest mesh has ({}x{}); raise tile.crossbar.rows or cols",
            kMaxMeshSide, kMaxMeshSide);

    int64_t& width = widths_[cut.output] = cut.strips.width();
    cut.first_pool = layer.steps.size();
    for (size_t index = 0; index < layer.steps.size(); ++index) {
      const auto* pool = std::get_if<Pool>(&layer.steps[index]);
      if (pool == nullptr) continue;
      width = pool->window.x.output;
      cut.share = pool->outputs;
      cut.pool_strips =
          cut.has_pool() || !cut.share.is_all() ? std::nullopt : std::optional(Strips(pool->window, 1));
      cut.first_pool = std::min(cut.first_pool, index);
    }
    if (cut.has_pool()) {
      const Element element =
          cut.first_pool == 0 ? Element::kInt32 : element_after(layer.steps[cut.first_pool - 1]);
      cut.unpooled = cut_model_.streams.add({{.name = cut.name(),
                                              .pixels = layer.window.output_pixels(),
                                              .channels = cut.clusters.back().columns.end,
                                              .element = element}});
      // Lanes that were rounded before the pool are as narrow as its result.
      const auto* last =
          cut.first_pool == 0 ? nullptr : std::get_if<Rescale>(&layer.steps[cut.first_pool - 1]);
      const CodeRange codes = cut_model_.streams[cut.output].stream.codes;
      if (last != nullptr && codes.has(last->low) && codes.has(last->high))
        cut_model_.streams[cut.unpooled].stream.codes = codes;
    }
    cut_model_.layers.push_back(std::move(cut));
  }

  CutModel& cut_model_;
  BufferHints hints_;
  const TypeChoices& types_;
  int64_t first_stream_ = 0;
  int64_t pieces_ = 0;
  /// The layers of the latest loop.
  Range loop_;
  std::map<StreamId, int64_t> widths_;
};

/// Blocks take no more input channels than a crossbar has columns, so a very narrow one leaves most rows
/// empty. Mapping and simulating so many tiles would take minutes.
void refuse_wasteful_blocks(const CutModel& cut_model) {
  constexpr int64_t kManyTiles = 8192;
  constexpr int64_t kMostWaste = 8;
  int64_t tiles = 0;
  int64_t if_dense = 0;
  for (const CutLayer& cut : cut_model.layers) {
    for (const Cluster& cluster : cut.clusters) {
      int64_t rows = 0;
      for (const Piece& piece : cluster.pieces) rows += piece.rows();
      tiles += std::ssize(cluster.pieces);
      if_dense += std::max<int64_t>(1, ceil_div(rows, cut_model.arch.tile_of(cut.runs_on.type).rows));
    }
  }
  require(tiles <= std::max(kManyTiles, kMostWaste * if_dense),
          "tile.crossbar.cols is {}, and a block takes no more input channels than that, so the model would "
          "need {} nearly "
          "empty tiles; raise it, or set mapping.tiling to dense, which needs at most {}",
          cut_model.arch.tile.cols, with_commas(tiles), with_commas(if_dense));
}

void pin_replicas(CutModel& cut_model) {
  std::map<std::string, LayerId> layers;
  std::vector<std::string> names;
  for (const LayerId id : cut_model.layers.ids()) {
    for (const Oqc& oqc : cut_model.layers[id].layer->operators)
      layers.emplace(names.emplace_back(oqc.name), id);
  }
  for (const auto& [name, count] : cut_model.arch.mapping.replicas) {
    if (!layers.contains(name))
      refuse("mapping.replicas: no node on tiles is called '{}'{}", name, did_you_mean(name, names));
    CutLayer& layer = cut_model.layers[layers.at(name)];
    const int64_t most = layer.can_replicate() ? layer.strips.width() : 1;
    require(count <= most, "mapping.replicas: '{}' is given {}, but can use at most {}: {}", name, count,
            most,
            layer.can_replicate()
                ? "each replica takes at least one column of its map"
                : (layer.is_sequential() ? "each of its tokens needs those before it"
                                         : "it has a pool and no weights; mapping.replicate spreads those"));
    require(layer.pinned_replicas.value_or(count) == count,
            "mapping.replicas: '{}' is in the layer of '{}', which is given two counts", name, layer.name());
    layer.pinned_replicas = count;
  }
}

}  // namespace

CutModel cut_model_of(const Model& model, const Arch& arch, const BufferHints& hints,
                      const TypeChoices& types) {
  CutModel cut_model{model, arch};
  ModelCutter cutter(cut_model, hints, types);
  for (const DeviceGraph& graph : model.devices) cutter.add(graph);
  refuse_wasteful_blocks(cut_model);
  pin_replicas(cut_model);
  return cut_model;
}

Portions whole_model(const CutModel& cut_model) {
  Portions all;
  for (const LayerId id : cut_model.layers.ids()) {
    const std::vector<Cluster>& clusters = cut_model.layers[id].clusters;
    for (int64_t cluster = 0; cluster < std::ssize(clusters); ++cluster)
      all.push_back({id, cluster, {0, std::ssize(clusters[cluster].pieces)}});
  }
  return all;
}

}  // namespace tilecast
