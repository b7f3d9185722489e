// Gives each layer a type of tile, and on it the crossbar or the matrix engine.
#include <cmath>
#include <set>

#include "mapper/tile_mapper/tile_mapper.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// One way to run a layer, without replicas.
struct Option {
  RunsOn runs_on;
  /// A crossbar wastes its cells and conversions on the zeros between groups, and an engine is slow at all
  /// else.
  bool suits = true;
  double pace = 0;
  /// For each unit, its share of a tile's cells or buffers, and its cycles.
  std::vector<std::pair<double, double>> units;

  double tiles_at(double interval) const {
    double tiles = 0;
    for (const auto& [room, cycles] : units) tiles += std::max(room, cycles / interval);
    return tiles;
  }
};
using Options = IdVector<LayerId, std::vector<Option>>;

bool is_grouped(const Layer& layer) {
  return layer.matrix && layer.matrix->group_outputs < layer.matrix->columns.size();
}

/// The entries of `mapping.tile_type` that may speak of a layer, the most particular first.
std::vector<std::string> names_of(const Layer& layer) {
  std::vector<std::string> names;
  for (const Oqc& oqc : layer.operators) names.push_back(oqc.name);
  if (is_grouped(layer) && layer.matrix->group_inputs == 1) names.emplace_back("depthwise");
  if (layer.attention) names.emplace_back("attention");
  names.push_back(layer.operators.front().type);
  return names;
}

Option option_for(const CutModel& cut_model, LayerId id) {
  const CutLayer& cut = cut_model.layers[id];
  const TileConfig& tile = cut_model.arch.tile_of(cut.runs_on.type);
  Option option{.runs_on = cut.runs_on,
                .suits = cut.layer->multiplies()
                             ? (cut.attention || is_grouped(*cut.layer)) == cut.runs_on.is_engine
                             : cut.runs_on.type == 0};
  for (int64_t cluster = 0; cluster < std::ssize(cut.clusters); ++cluster) {
    for (const UnitEstimate& unit :
         estimate_replica(cut_model, {id, cluster, {0, std::ssize(cut.clusters[cluster].pieces)}}, {})) {
      double room = tile.buffer_kib ? static_cast<double>(unit.buffer_bytes) /
                                          static_cast<double>(*tile.buffer_kib * 1024)
                                    : 0;
      if (!cut.runs_on.is_engine)
        room = std::max(room, static_cast<double>(unit.rows * columns_taken(tile.array, unit.channels.size(),
                                                                            unit.weight_bits)) /
                                  static_cast<double>(tile.rows * tile.cols));
      option.units.emplace_back(
          cut_model.arch.mapping.tiling == Tiling::kDense || unit.always_shares ? std::min(1.0, room) : 1,
          unit.load.pace());
      option.pace = std::max(option.pace, unit.load.pace());
    }
  }
  return option;
}

/// The type that `mapping.tile_type` names for each layer, if any.
IdVector<LayerId, std::optional<int32_t>> named_types(const std::vector<const Layer*>& layers,
                                                      const Arch& arch) {
  std::vector<std::string> types(arch.type_count());
  for (int32_t type = 0; type < arch.type_count(); ++type) types[type] = arch.type_name(type);
  // A chip's file may serve models that have no such layers.
  std::set<std::string> known = {"depthwise",     "attention", "Attention", "Conv",
                                 "ConvTranspose", "Gemm",      "MatMul"};
  IdVector<LayerId, std::optional<int32_t>> named;
  for (const Layer* layer : layers) {
    std::optional<int32_t>& type = named.emplace_back();
    for (const std::string& name : names_of(*layer)) {
      known.insert(name);
      const auto entry = arch.mapping.tile_type.find(name);
      if (!type && entry != arch.mapping.tile_type.end())
        type = static_cast<int32_t>(std::ranges::find(types, entry->second) - types.begin());
    }
  }
  for (const auto& [name, type] : arch.mapping.tile_type) {
    require(std::ranges::count(types, type) > 0,
            "mapping.tile_type: the chip has no tile type '{}'; it has {}", type, join(types));
    if (!known.contains(name))
      refuse("mapping.tile_type: no layer has a node called '{}', or starts with an operator of that type{}",
             name, did_you_mean(name, {known.begin(), known.end()}));
  }
  return named;
}

Options options_of(const Model& model, const Arch& arch, const TileCounts& tiles) {
  std::vector<const Layer*> layers;
  for (const DeviceGraph& graph : model.devices) {
    for (const Layer& layer : graph.layers) layers.push_back(&layer);
  }
  const auto named = named_types(layers, arch);
  Options options(layers.size());
  for (int32_t type = 0; type < arch.type_count(); ++type) {
    const TileConfig& tile = arch.tile_of(type);
    for (const bool is_engine : {false, true}) {
      const bool multiplies = is_engine ? tile.matrix_macs > 0 : tile.has_crossbar();
      if (tiles[type] == 0 || (is_engine && !multiplies)) continue;
      const CutModel cut_model = cut_model_of(model, arch, {}, TypeChoices(layers.size(), {type, is_engine}));
      for (const LayerId id : options.ids()) {
        if (named[id].value_or(type) == type && (layers[id.value]->multiplies() ? multiplies : !is_engine))
          options[id].push_back(option_for(cut_model, id));
      }
    }
  }
  for (const LayerId id : options.ids()) {
    const std::string& name = layers[id.value]->operators.front().name;
    // Attention would wear a crossbar out, so it takes an engine if it can.
    if (layers[id.value]->attention && std::ranges::any_of(options[id], &Option::suits))
      std::erase_if(options[id], [](const Option& option) { return !option.suits; });
    if (!options[id].empty()) continue;
    require(named[id].has_value(),
            "no tile can multiply for '{}'; set tile.compute or tile.matrix_macs, or add a tile type that "
            "has one",
            name);
    const int32_t type = named[id].value_or(0);
    refuse("mapping.tile_type puts '{}' on '{}', {}", name, arch.type_name(type),
           tiles[type] == 0 ? "of which the mesh has no living tile"
                            : "which has neither a crossbar nor matrix_macs");
  }
  return options;
}

/// Choices for frames that follow each other at one interval.
class TypeAssignment {
 public:
  TypeAssignment(const Options& options, const TileCounts& tiles, double interval, bool replicates)
      : options_(options), tiles_(tiles), interval_(interval), replicates_(replicates), use_(tiles.size()) {
    for (const std::vector<Option>& own : options) {
      chosen_.push_back(&*std::ranges::min_element(own, {}, [&](const Option& option) {
        return std::tuple(!keeps_up(option), !option.suits, share(option));
      }));
      use_[chosen_.back()->runs_on.type] += share(*chosen_.back());
    }
    while (!fits() && relieve_fullest()) {
    }
  }

  bool fits() const { return std::ranges::max(use_) <= kSharedTileUse; }
  TypeChoices choices() const {
    TypeChoices made;
    for (const Option* option : chosen_) made.push_back(option->runs_on);
    return made;
  }

 private:
  bool keeps_up(const Option& option) const { return replicates_ || option.pace <= interval_; }
  /// Of all the tiles of its type.
  double share(const Option& option) const {
    return option.tiles_at(interval_) / static_cast<double>(tiles_[option.runs_on.type]);
  }

  /// Moves the layer that frees most for what it then takes, if the type that it goes to stays less full.
  bool relieve_fullest() {
    const auto fullest = static_cast<int32_t>(std::ranges::max_element(use_) - use_.begin());
    std::pair<LayerId, const Option*> best;
    double least = HUGE_VAL;
    for (const LayerId id : options_.ids()) {
      if (chosen_[id]->runs_on.type != fullest) continue;
      for (const Option& option : options_[id]) {
        const double price = share(option) / share(*chosen_[id]);
        if (!keeps_up(option) || use_[option.runs_on.type] + share(option) >= 0.999 * use_[fullest] ||
            price >= least)
          continue;
        best = {id, &option};
        least = price;
      }
    }
    if (best.second == nullptr) return false;
    use_[fullest] -= share(*std::exchange(chosen_[best.first], best.second));
    use_[best.second->runs_on.type] += share(*best.second);
    return true;
  }

  const Options& options_;
  const TileCounts& tiles_;
  double interval_;
  bool replicates_;
  IdVector<LayerId, const Option*> chosen_;
  std::vector<double> use_;
};

/// Without end, if the model needs stages.
double planned_pace(const CutModel& cut_model, const TileCounts& tiles, bool replicates) {
  const Portions all = whole_model(cut_model);
  if (!can_fit(cut_model, all, tiles)) return HUGE_VAL;
  const Plan plain = plain_plan(cut_model, all);
  if (!replicates && plain.packed.packing.fits(tiles)) return plain.least_pace;
  const Plan plan = plan_stage(cut_model, all, tiles).front();
  return std::max(plan.least_pace, plan.packed.packing.pace);
}

}  // namespace

TypeChoices choose_types(const Model& model, const Arch& arch, const TileCounts& tiles) {
  if (arch.tile_types.empty() && arch.mapping.tile_type.empty() && arch.tile.has_crossbar() &&
      arch.tile.matrix_macs == 0)
    return {};
  const Options options = options_of(model, arch, tiles);
  double natural = 1;
  double slowest = 1;
  for (const std::vector<Option>& own : options) {
    natural = std::max(natural, std::ranges::min_element(own, {}, &Option::pace)->pace);
    slowest = std::max(slowest, std::ranges::max_element(own, {}, &Option::pace)->pace);
  }
  // The shorter the interval, the more layers leave the type that suits them. The planner says whether that
  // pays.
  constexpr double kStep = 1.5;
  constexpr double kWorthwhile = 0.9;
  const bool replicates = arch.mapping.replicate && arch.mesh.width && arch.mesh.height;
  TypeChoices best = TypeAssignment(options, tiles, natural, replicates).choices();
  std::set<std::vector<RunsOn>> tried;
  double least = HUGE_VAL;
  for (double interval = kStep * kStep * slowest; interval >= 1; interval /= kStep) {
    const TypeAssignment assignment(options, tiles, std::max(interval, replicates ? 1 : natural), replicates);
    const TypeChoices choices = assignment.choices();
    if (tried.emplace(choices.begin(), choices.end()).second) {
      const double pace = planned_pace(cut_model_of(model, arch, {}, choices), tiles, replicates);
      if (pace < kWorthwhile * least) std::tie(best, least) = std::pair(choices, pace);
    }
    if (interval < natural && (!replicates || !assignment.fits())) break;
  }
  return best;
}

}  // namespace tilecast
