#include "sim/batch_bottleneck.hpp"

#include <fmt/core.h>

#include "program/model/loads.hpp"
#include "sim/advice.hpp"
#include "sim/busiest_part.hpp"

namespace tilecast {
namespace {

void offer_memories(const Schedule& schedule, const std::vector<double>& cycles, double frames,
                    BusiestPart& busiest) {
  for (size_t index = 0; index < cycles.size(); ++index)
    busiest.offer(BottleneckKind::kMemory, kMemoryAdvice, cycles[index] / frames,
                  [&] { return fmt::format("the memory '{}'", schedule.map.memories[index].name); });
}

/// The least time in which a stage's weights can cross the host's ports and the mesh, and be written.
double least_loading_cycles(const Program& program, const Topology& topology, const Loading& loading,
                            const PortFlits& flits) {
  double cycles = std::max(loading.write_cycles(), busiest_link_cycles(flits, topology));
  if (store_of(program.arch, Contents::kWeights).is_memory) return cycles;
  for (const auto& [at, port] : host_loads(loading.stage, program.arch))
    cycles = std::max(cycles, port.sending);
  return cycles;
}

}  // namespace

Bottleneck stage_bottleneck(const Program& program, const Schedule& schedule, const StageResult& stage) {
  const Stage& own = program.stages[stage.stage];
  BusiestPart busiest(program, stage.counters);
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

  double loading = 0;
  double working = 0;
  size_t slowest = 0;
  for (size_t index = 0; index < stages.size(); ++index) {
    loading += least_loading_cycles(program, schedule.floor.topology, schedule.loadings[index],
                                    stages[index].weight_flits) /
               frames;
    working += measured.stages[index].bottleneck.cycles_per_frame;
    if (measured.stages[index].bottleneck.cycles_per_frame >
        measured.stages[slowest].bottleneck.cycles_per_frame)
      slowest = index;
  }
  busiest.offer(BottleneckKind::kHost, loading_advice(program.arch), loading,
                [] { return "programming the weights of each stage"; });
  const Bottleneck& own = measured.stages[slowest].bottleneck;
  busiest.offer(own.kind, own.advice, working, [&] {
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
