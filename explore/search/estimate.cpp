#include "explore/search/estimate.hpp"

#include <array>
#include <cmath>

#include "program/model/dataflow.hpp"
#include "program/model/loads.hpp"
#include "program/model/pacing.hpp"
#include "program/model/schedule.hpp"

namespace tilecast {
namespace {

/// When each unit has done its first window, and each sixteenth of the rest, if nothing is ever short of
/// room.
class FillTimes {
 public:
  FillTimes(const Stage& stage, const Arch& arch)
      : stage_(stage),
        arch_(arch),
        dataflow_(stage),
        times_(stage.units.size()),
        is_begun_(stage.units.size()) {}

  double last_output() {
    double last = 0;
    for (const FlowId id : stage_.flows.ids()) {
      if (dataflow_.reaches_host(id)) last = std::max(last, arrival(id, stage_.flows[id].pixels_per_frame()));
    }
    return last;
  }

 private:
  static constexpr int64_t kParts = 16;
  using Times = std::array<double, kParts + 1>;

  const Times& times_of(UnitId id) {
    Times& times = times_[id];
    if (std::exchange(is_begun_[id], 1) != 0) return times;
    const UnitPlan& plan = dataflow_.units[id];
    const double each = static_cast<double>(work_per_frame(stage_.units[id], arch_).busy_cycles()) /
                        static_cast<double>(plan.firings);
    double done = 0;
    for (int64_t part = 0, before = -1; part <= kParts; ++part) {
      const int64_t firing = (plan.firings - 1) * part / kParts;
      done += each * static_cast<double>(firing - std::exchange(before, firing));
      for (const Actor& actor : plan.actors) {
        for (const ReceiverId to : actor.inlets) {
          const Receiver& receiver = dataflow_.receivers[to];
          done = std::max(done, arrival(receiver.flow, receiver.demand.needed.at(0, firing)) + each);
        }
      }
      times.at(part) = done;
    }
    return times;
  }

  double arrival(FlowId id, int64_t pixels) {
    if (pixels <= 0) return 0;
    const Flow& flow = stage_.flows[id];
    const double byte_cycles =
        std::max(link_cycles(int64_t{1}, flow, arch_.noc), flow.source ? 0 : 1 / arch_.host.bytes_per_cycle);
    const double pixel_cycles = byte_cycles * static_cast<double>(flow.pixel_bytes());
    const double way = std::sqrt(static_cast<double>(flow.route.size())) *
                       static_cast<double>(arch_.noc.router_cycles + arch_.noc.link_cycles);
    const double streamed = pixel_cycles * static_cast<double>(pixels) + way;
    if (!flow.source) return streamed;
    const int64_t last = dataflow_.units[*flow.source].firings - 1;
    int64_t firing = 0;
    for (int64_t high = last; firing < high;) {
      const int64_t middle = (firing + high) / 2;
      if (dataflow_.flows[id].emitted.at(0, middle) >= pixels) {
        high = middle;
      } else {
        firing = middle + 1;
      }
    }
    const Times& times = times_of(*flow.source);
    const double place =
        static_cast<double>(firing * kParts) / static_cast<double>(std::max<int64_t>(1, last));
    const int64_t part = std::min(static_cast<int64_t>(place), kParts - 1);
    const double made = std::lerp(times.at(part), times.at(part + 1), place - static_cast<double>(part));
    return std::max(made + pixel_cycles + way, times.front() + streamed);
  }

  const Stage& stage_;
  const Arch& arch_;
  Dataflow dataflow_;
  IdVector<UnitId, Times> times_;
  IdVector<UnitId, uint8_t> is_begun_;
};

FlowCounters in_full_packets(const Flow& flow, const NocConfig& noc, int64_t frames) {
  const int64_t bytes = frames * flow.bytes_per_frame();
  return {.bytes = bytes, .flits = std::llround(link_cycles(bytes, flow, noc))};
}

Counters counted_events(const Program& program, const Schedule& schedule, int64_t frames) {
  Counters events{.frames = frames};
  for (size_t index = 0; index < program.stages.size(); ++index) {
    for (const Unit& unit : program.stages[index].units) {
      const UnitShape shape = UnitShape::of(unit);
      events.units.push_back({.windows = frames * std::llround(shape.windows),
                              .passes = frames * std::llround(passes_per_frame(shape))});
    }
    for (const Flow& flow : program.stages[index].flows)
      events.flows.push_back(in_full_packets(flow, program.arch.noc, frames));
    for (const Flow& flow : schedule.loadings[index].stage.flows)
      events.loads.push_back(in_full_packets(flow, program.arch.noc, 1));
  }
  return events;
}

double loading_cycles(const Program& program, const Schedule& schedule, const Loading& loading) {
  double cycles =
      std::max(loading.write_cycles(),
               static_cast<double>(loading.bytes()) * store_of(program.arch, Contents::kWeights).byte_cycles);
  for (const LinkLoad& link : link_loads(loading.stage, program.arch.noc))
    cycles =
        std::max(cycles, link.flits * static_cast<double>(schedule.floor.topology.link(link.at).flit_cycles));
  return cycles;
}

}  // namespace

Measurements estimate_run(const Program& program) {
  const Arch& arch = program.arch;
  const Schedule schedule(program);
  const bool is_staged = takes_turns(program);
  const int64_t batch = is_staged ? arch.mapping.batch : 1;
  // With a spare bank, a stage is loaded while the one before it works.
  const auto in_turn = [&](double loading, double working) {
    return arch.tile.weight_banks > 1 ? std::max(loading, working) : loading + working;
  };
  const auto host = static_cast<double>(host_cycles(program));
  double latency = host;
  double interval = 0;
  for (size_t index = 0; index < program.stages.size(); ++index) {
    const Stage& stage = program.stages[index];
    const double pace = stage_load(stage, arch, schedule.floor.topology).pace();
    const double alone = std::max(pace, FillTimes(stage, arch).last_output());
    const double loading = loading_cycles(program, schedule, schedule.loadings[index]);
    latency += in_turn(loading, alone);
    interval += is_staged ? in_turn(loading, alone + pace * static_cast<double>(batch - 1)) /
                                static_cast<double>(batch)
                          : pace;
  }
  for (const double cycles : memory_cycles(program, schedule))
    interval = std::max(interval, cycles / static_cast<double>(arch.mapping.batch));
  // A token waits for the one before it.
  if (program.prompt) interval = std::max(interval, latency);
  Measurements estimated{.latency_cycles = std::llround(latency),
                         .steady = {.interval_cycles = std::llround(std::max(interval, host))},
                         .sample = counted_events(program, schedule, batch)};
  if (is_staged) estimated.stages.resize(program.stages.size());
  estimated.steady.interval_cycles =
      std::max(estimated.steady.interval_cycles, paced_cycles(program, estimated.sample));
  return estimated;
}

}  // namespace tilecast
