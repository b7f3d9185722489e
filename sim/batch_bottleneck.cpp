#include "sim/batch_bottleneck.hpp"

#include <fmt/core.h>

#include "program/model/loads.hpp"
#include "sim/busiest_part.hpp"

namespace tilecast {
namespace {

void offer_memories(const Schedule& schedule, const std::vector<double>& cycles, double frames,
                    BusiestPart& busiest) {
  for (size_t index = 0; index < cycles.size(); ++index)
    busiest.offer({.part = Culprit::Part::kMemory, .number = static_cast<int32_t>(index)},
                  cycles[index] / frames,
                  [&] { return fmt::format("the memory '{}'", schedule.map.memories[index].name); });
}

/// The least time in which a stage's weights can cross the host's ports and the mesh.
double least_transfer_cycles(const Program& program, const Topology& topology, const Loading& loading,
                             const PortFlits& flits) {
  double cycles = busiest_link_cycles(flits, topology);
  if (store_of(program.arch, Contents::kWeights).is_memory) return cycles;
  for (const auto& [at, port] : host_loads(loading.stage, program.arch))
    cycles = std::max(cycles, port.sending);
  return cycles;
}

}  // namespace

Bottleneck stage_bottleneck(const Program& program, const Schedule& schedule, const StageResult& stage) {
  const Stage& own = program.stages[stage.stage];
  BusiestPart busiest(program, stage.counters, stage.stage);
  offer_memories(schedule, memory_cycles(schedule.map, own, schedule.map.of_stages[stage.stage]), 1, busiest);
  busiest.offer_stage(own);
  busiest.offer_links(own, schedule.floor.topology);
  return busiest.best();
}

SteadyState batch_pace(const Program& program, const Schedule& schedule,
                       const std::vector<StageResult>& stages, const Measurements& measured, Cycle cycles) {
  const auto frames = static_cast<double>(measured.sample.frames);
  BusiestPart busiest(program, measured.sample);
  offer_memories(schedule, memory_cycles(program, schedule), frames, busiest);
  busiest.offer_host_work();
  // Those two can lag behind the stages for a while, but not for ever.
  SteadyState steady{.interval_cycles = std::max<Cycle>({1, ceil_div(cycles, measured.sample.frames),
                                                         rounded_up(busiest.best().cycles_per_frame)})};

  double transfer = 0;
  double writing = 0;
  double working = 0;
  size_t slowest = 0;
  for (size_t index = 0; index < stages.size(); ++index) {
    const Loading& loading = schedule.loadings[index];
    const double moving =
        least_transfer_cycles(program, schedule.floor.topology, loading, stages[index].weight_flits);
    // Rows are written as they come, so the slower of the two sets a stage's time.
    (moving >= loading.write_cycles() ? transfer : writing) +=
        std::max(moving, loading.write_cycles()) / frames;
    working += measured.stages[index].bottleneck.cycles_per_frame;
    if (measured.stages[index].bottleneck.cycles_per_frame >
        measured.stages[slowest].bottleneck.cycles_per_frame)
      slowest = index;
  }
  busiest.offer({.part = transfer >= writing ? Culprit::Part::kWeightTransfer : Culprit::Part::kWeightWrites},
                transfer + writing, [] { return "programming the weights of each stage"; });
  const Bottleneck& own = measured.stages[slowest].bottleneck;
  busiest.offer(own.culprit, working, [&] {
    return fmt::format("the busiest part of each stage in turn, most of all {}, in stage {}", own.name,
                       slowest);
  });
  steady.bottleneck = busiest.best();
  steady.bottleneck.cycles_per_frame =
      std::min(steady.bottleneck.cycles_per_frame, static_cast<double>(steady.interval_cycles));
  steady.bottleneck.utilization =
      steady.bottleneck.cycles_per_frame / static_cast<double>(steady.interval_cycles);
  return steady;
}

}  // namespace tilecast
