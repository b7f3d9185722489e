#include "mapper/search/model_mapper.hpp"

#include <algorithm>
#include <numeric>

#include "mapper/tile_mapper/stage_time.hpp"
#include "program/model/margins.hpp"
#include "support/random.hpp"

namespace tilecast {
namespace {

/// A later plan must be this much better than an earlier one.
constexpr double kWorthwhile = 0.98;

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

}  // namespace

struct ModelMapper::Candidate {
  Stage stage;
  Floor floor;
  size_t plan = 0;
  StageLoad load;
  BufferNeeds buffers;
  /// Its pace or its latency, in cycles.
  double score = 0;
};

struct ModelMapper::StageTask {
  const Portions& portions;
  const MappingChoices& choices;
  const Program& program;
  /// Absent if each plan has the mesh that it needs.
  std::optional<Floor> floor;
  double enough = 0;
  std::vector<Plan> plans;
  /// For each plan, the cycles of its loading that each frame bears.
  std::vector<double> loadings;
  bool by_latency = false;
  double rival_wait = 0;
};

ModelMapper::ModelMapper(const Model& model, const Arch& arch, const BufferHints& hints,
                         const SearchTools& tools, double enough)
    : arch_(arch),
      hints_(hints),
      tools_(tools),
      enough_(enough),
      largest_(choose_floor(arch, kMaxMeshSide * kMaxMeshSide)),
      cut_model_(cut_model_of(model, arch, hints, choose_types(model, arch, largest_.living))),
      stagings_(cut_into_stages(cut_model_, largest_.living)) {}

Mapping ModelMapper::run(const MappingChoices& choices) const {
  const Model& model = cut_model_.model;
  Mapping mapping{.program = {.arch = arch_,
                              .host = model.host,
                              .host_macs = model.host_macs,
                              .no_values_reason = model.no_values_reason,
                              .fidelity = model.fidelity,
                              .has_made_up_weights = model.has_made_up_weights},
                  .choices = choices};
  Program& program = mapping.program;
  for (const CutLayer& cut : cut_model_.layers)
    program.layers.push_back({cut.layer->operators, cut.layer->absorbed, cut.layer->macs});
  const Staging& staging = stagings_[choices.staging];
  const auto& [stages, later_tiles] = staging;
  for (const Portions& portions : stages) {
    StageTask task{.portions = portions, .choices = choices, .program = program};
    task.enough = std::max(enough_ / static_cast<double>(stages.size()),
                           hidden_pace(cut_model_, staging, &portions - stages.data()));
    if (stages.size() > 1)
      task.floor = shared_floor(largest_, &portions == stages.data() ? largest_.living : later_tiles);
    // A mesh of `auto` grows for the layers themselves, not for their replicas.
    if (!task.floor && arch_.mapping.replicate)
      task.floor =
          choose_floor(arch_, plain_plan(cut_model_, portions, task.enough).packed.packing.tiles_of(0));
    task.plans = plan_stage(cut_model_, portions, (task.floor ? *task.floor : largest_).living, task.enough);
    task.by_latency = arch_.mapping.objective == Objective::kLatency && task.plans.size() > 1;
    const bool weighs_loading =
        stages.size() > 1 && !task.by_latency && arch_.mapping.effort != MappingEffort::kBasic;
    // A stage that runs one frame at a time has no pace to keep up.
    if (arch_.mapping.effort != MappingEffort::kBasic && (stages.size() == 1 || arch_.mapping.batch > 1))
      task.rival_wait = choices.rival_wait;
    mapping.plan_paces.clear();
    for (const Plan& plan : task.plans) {
      task.loadings.push_back(weighs_loading ? loading_per_frame(arch_, plan, std::ssize(stages)) : 0);
      mapping.plan_paces.push_back(plan.least_pace);
    }
    Candidate best = best_plan(task);
    program.mesh = best.floor.mesh;
    program.host_ports = best.floor.host_ports;
    if (stages.size() == 1) mapping.choices.plan = best.plan;
    if (best.stage.outputs.empty()) continue;
    mapping.load = best.load;
    mapping.buffers.push_back(std::move(best.buffers));
    program.stages.push_back(std::move(best.stage));
  }
  return mapping;
}

ModelMapper::Candidate ModelMapper::try_out(const StageTask& task, size_t plan, Effort effort) const {
  const Plan& own = task.plans[plan];
  Candidate tried{.stage = tools_.stages(hints_, task.portions, own,
                                         [&] { return build_stage(cut_model_, task.portions, own); }),
                  .floor = task.floor ? *task.floor : choose_floor(arch_, own.packed.packing.tiles_of(0)),
                  .plan = plan};
  auto seed = static_cast<uint64_t>(arch_.mapping.seed);
  if (task.choices.attempt > 0) seed = Random(seed).branch(task.choices.attempt).next();
  tried.load = place_and_route(tried.stage, own.packed.packing, tried.floor, arch_,
                               {.effort = effort, .seed = seed, .memo = tools_.placements});
  tried.score = std::max(tried.load.engines, tried.load.links / kLinkUse) + task.loadings[plan];
  if (task.by_latency) {
    tried.buffers = size_buffers(tried.stage, arch_, tried.floor.topology, task.rival_wait);
    tried.score = static_cast<double>(tools_.latency({.arch = arch_,
                                                      .mesh = tried.floor.mesh,
                                                      .host_ports = tried.floor.host_ports,
                                                      .layers = task.program.layers,
                                                      .stages = {tried.stage}}));
  }
  return tried;
}

/// The first plan most often wins, so the others get only a quick look unless they beat it.
ModelMapper::Candidate ModelMapper::best_plan(const StageTask& task) const {
  const Effort thorough = arch_.mapping.effort == MappingEffort::kHigh ? Effort::kLong : Effort::kFull;
  Candidate best = try_out(task, task.choices.plan.value_or(0), thorough);
  for (size_t plan = 1; plan < task.plans.size() && !task.choices.plan; ++plan) {
    if (!task.by_latency && best.score - task.loadings[best.plan] <= task.enough) break;
    if (task.plans[plan].least_pace + task.loadings[plan] >= kWorthwhile * best.score) continue;
    // Ports are as busy wherever their tiles are, so a plan with the same pace can only relieve other links.
    if (!task.by_latency && arch_.mapping.effort != MappingEffort::kBasic &&
        task.plans[plan].least_pace >= best.load.pace() &&
        best.load.between_routers <= kLinkUse * best.load.pace() &&
        task.loadings[plan] >= task.loadings[best.plan])
      continue;
    Candidate tried = try_out(task, plan, Effort::kQuick);
    if (tried.score < kWorthwhile * best.score) best = std::move(tried);
  }
  if (best.plan > 0 && !task.choices.plan && arch_.mapping.placement == Placement::kAnneal) {
    Candidate again = try_out(task, best.plan, thorough);
    if (again.score <= best.score) best = std::move(again);
  }
  if (!task.by_latency) best.buffers = size_buffers(best.stage, arch_, best.floor.topology, task.rival_wait);
  return best;
}

}  // namespace tilecast
