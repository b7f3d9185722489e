#include "mapper/search/search.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "arch/load.hpp"
#include "mapper/search/buffer_hints.hpp"
#include "mapper/tile_mapper/stage_time.hpp"
#include "program/io/program_file.hpp"
#include "program/model/margins.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// A later plan must be this much better than an earlier one.
constexpr double kWorthwhile = 0.98;

struct Candidate {
  Stage stage;
  Floor floor;
  BufferNeeds buffers;
  /// Its pace or its latency, in cycles.
  double score = 0;
};

/// For one of several stages, which may use only that many tiles: those nearest to where weights come from.
Floor shared_floor(Floor floor, const TileCounts& tiles) {
  std::vector<int32_t> places(floor.mesh.routers());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater<>(), [&](int32_t place) {
    return distance(floor.topology.spot(floor.mesh.position(place)),
                    floor.topology.spot(floor.weight_ports.front().router));
  });
  for (const int32_t place : places) {
    const int32_t type = floor.types[place];
    if (floor.dead[place] || floor.living[type] == tiles[type]) continue;
    floor.dead[place] = true;
    --floor.living[type];
  }
  floor.is_shared = true;
  return floor;
}

class ModelMapper {
 public:
  ModelMapper(const Model& model, const Arch& arch, const BufferHints& hints, const SearchTools& tools,
              double enough)
      : arch_(arch),
        hints_(hints),
        tools_(tools),
        enough_(enough),
        largest_(choose_floor(arch, kMaxMeshSide * kMaxMeshSide)),
        cut_model_(cut_model_of(model, arch, hints, choose_types(model, arch, largest_.living))) {}

  Program run(std::vector<BufferNeeds>& buffers) const {
    const Model& model = cut_model_.model;
    Program program{.arch = arch_,
                    .host = model.host,
                    .host_macs = model.host_macs,
                    .no_values_reason = model.no_values_reason,
                    .fidelity = model.fidelity,
                    .has_made_up_weights = model.has_made_up_weights};
    for (const CutLayer& cut : cut_model_.layers)
      program.layers.push_back({cut.layer->operators, cut.layer->absorbed, cut.layer->macs});
    const Staging staging = cut_into_stages(cut_model_, largest_.living);
    const auto& [stages, later_tiles] = staging;
    for (const Portions& portions : stages) {
      const double enough = std::max(enough_ / static_cast<double>(stages.size()),
                                     hidden_pace(cut_model_, staging, &portions - stages.data()));
      // A mesh of `auto` grows for the layers themselves, not for their replicas.
      std::optional<Floor> floor;
      if (stages.size() > 1)
        floor = shared_floor(largest_, &portions == stages.data() ? largest_.living : later_tiles);
      if (!floor && arch_.mapping.replicate)
        floor = choose_floor(arch_, plain_plan(cut_model_, portions, enough).packed.packing.tiles_of(0));
      Candidate best = best_plan(portions, floor, program, enough);
      program.mesh = best.floor.mesh;
      program.host_ports = best.floor.host_ports;
      if (best.stage.outputs.empty()) continue;
      buffers.push_back(std::move(best.buffers));
      program.stages.push_back(std::move(best.stage));
    }
    return program;
  }

 private:
  /// The first plan most often wins, so the others get only a quick look unless they beat it.
  Candidate best_plan(const Portions& portions, const std::optional<Floor>& floor, const Program& program,
                      double enough) const {
    const std::vector<Plan> plans = plan_stage(cut_model_, portions, floor.value_or(largest_).living, enough);
    const bool by_latency = arch_.mapping.objective == Objective::kLatency && plans.size() > 1;
    const auto try_out = [&](const Plan& plan, Effort effort) {
      Candidate tried{
          tools_.stages(hints_, portions, plan, [&] { return build_stage(cut_model_, portions, plan); }),
          floor ? *floor : choose_floor(arch_, plan.packed.packing.tiles_of(0))};
      const StageLoad load =
          place_and_route(tried.stage, plan.packed.packing, tried.floor, arch_, effort, tools_.placements);
      tried.score = std::max(load.engines, load.links / kLinkUse);
      if (by_latency) {
        tried.buffers = size_buffers(tried.stage, arch_, tried.floor.topology);
        tried.score = static_cast<double>(tools_.latency({.arch = arch_,
                                                          .mesh = tried.floor.mesh,
                                                          .host_ports = tried.floor.host_ports,
                                                          .layers = program.layers,
                                                          .stages = {tried.stage}}));
      }
      return tried;
    };
    Candidate best = try_out(plans.front(), Effort::kFull);
    size_t winner = 0;
    for (size_t index = 1; index < plans.size(); ++index) {
      if (!by_latency && best.score <= enough) break;
      if (plans[index].least_pace >= kWorthwhile * best.score) continue;
      Candidate tried = try_out(plans[index], Effort::kQuick);
      if (tried.score >= kWorthwhile * best.score) continue;
      best = std::move(tried);
      winner = index;
    }
    if (winner > 0 && arch_.mapping.placement == Placement::kAnneal) {
      Candidate again = try_out(plans[winner], Effort::kFull);
      if (again.score <= best.score) best = std::move(again);
    }
    if (!by_latency) best.buffers = size_buffers(best.stage, arch_, best.floor.topology);
    return best;
  }

  const Arch& arch_;
  const BufferHints& hints_;
  const SearchTools& tools_;
  double enough_;
  Floor largest_;
  CutModel cut_model_;
};

void require_pinned_tiles(const Program& program) {
  std::set<std::string> keys;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) keys.insert(unit.key.text());
  }
  for (const auto& [key, at] : program.arch.mapping.places) {
    require(keys.contains(key),
            "mapping.places: the mapping has no tile '{}'; map without it, and take a key of map_dict in "
            "mapping.json",
            key);
  }
}

}  // namespace

Program search_mapping(const Model& model, const Arch& arch, std::vector<std::string>& notes,
                       const SearchTools& tools, double enough) {
  require_room_for_payload(arch.noc);
  BufferHints hints;
  std::vector<BufferNeeds> buffers;
  Program program = ModelMapper(model, arch, hints, tools, enough).run(buffers);
  // What the model needs with no layer split is the figure that a user can act on.
  std::string shortage;
  while (improve_hints(hints, program, buffers, shortage)) {
    buffers.clear();
    program = ModelMapper(model, arch, hints, tools, enough).run(buffers);
  }
  require_pinned_tiles(program);
  require_parts(program);
  const auto is_split = [](const auto& hint) { return hint.second.most_columns.has_value(); };
  if (const auto first = std::ranges::find_if(hints, is_split); first != hints.end()) {
    notes.push_back(fmt::format("layers split over more tiles to fit tile.buffer_kib: {} (the first is '{}')",
                                std::ranges::count_if(hints, is_split),
                                program.layers[first->first].operators.front().name));
  }
  return program;
}

}  // namespace tilecast
