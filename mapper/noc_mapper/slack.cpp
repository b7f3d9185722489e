// Buffer sizes for throughput, from a run in which nothing ever waits for room.
#include <algorithm>

#include "mapper/noc_mapper/buffers.hpp"
#include "mapper/noc_mapper/contention.hpp"
#include "program/model/firing.hpp"

namespace tilecast {
namespace {

using Times = std::vector<double>;

/// Two frames show the turn from one to the next. Small frames overlap many at a time, so more of them are
/// run.
constexpr int64_t kLeastFrames = 2;
constexpr int64_t kMostFrames = 64;
constexpr int64_t kPixelsToRun = 4096;
/// The run has no contention. This factor on delays, and these spare pixels, stand in for the briefest.
constexpr double kDelayMargin = 2;
constexpr int64_t kSparePixels = 2;

/// When each firing of an actor starts and ends.
struct FiringTimes {
  Times starts;
  Times ends;
};

/// Says yes to all that the firing rule asks, and keeps the time from which all of it is true.
struct EarliestGate {
  /// For each inlet: when its pixels are sent, and how long they are under way.
  std::vector<std::pair<const Times*, double>> inlets;
  const FiringTimes* previous = nullptr;
  const FiringTimes* next = nullptr;
  double earliest = 0;

  bool wait_for(const Times& times, int64_t count, double delay = 0) {
    if (count > 0) earliest = std::max(earliest, times[count - 1] + delay);
    return true;
  }
  bool has_made(int64_t count) { return wait_for(previous->ends, count); }
  bool has_taken(int64_t count) { return wait_for(next->starts, count); }
  bool has_arrived(size_t inlet, int64_t pixels) {
    return wait_for(*inlets[inlet].first, pixels, inlets[inlet].second);
  }
  static bool has_sent(size_t /*outlet*/, int64_t /*pixels*/) { return true; }
};

/// A unit's engines, on a tile that it may share.
struct EnginePace {
  /// A read's own time, the time from one read to the next, and the wait for a turn or for more windows.
  double read = 0;
  double gap = 0;
  double wait = 0;
  double pass = 0;
};

class UnblockedRun {
 public:
  UnblockedRun(const Stage& stage, const Dataflow& dataflow, const Arch& arch, const Topology& topology,
               double rival_wait)
      : stage_(stage),
        dataflow_(dataflow),
        rule_{stage, dataflow},
        arch_(arch),
        topology_(topology),
        tiles_(tile_loads(stage, arch)),
        sharers_(sum_by_tile(stage, IdVector<UnitId, int64_t>(stage.units.size(), 1))),
        pace_(stage_load(stage, arch, topology).pace()),
        rival_wait_(rival_wait),
        rivals_(rival_cycles(stage, topology)),
        sent_(stage.flows.size()),
        sizes_{IdVector<ReceiverId, int64_t>(dataflow.receivers.size()),
               IdVector<FlowId, int64_t>(stage.flows.size())} {
    int64_t pixels = 1;
    for (const Flow& flow : stage.flows) pixels = std::max(pixels, flow.frame_pixels);
    frames_ = std::clamp(kPixelsToRun / pixels, kLeastFrames, kMostFrames);
  }

  BufferSizes run() {
    for (const UnitId id : stage_.units.ids()) {
      const auto is_merge = [&](FlowId flow) { return stage_.flows[flow].kind == FlowKind::kMerge; };
      if (std::ranges::none_of(dataflow_.units[id].outlets, is_merge)) run_cluster(id);
    }
    return std::move(sizes_);
  }

 private:
  /// The link's time for one pixel, in packets that are as full as they can be.
  double pixel_cycles(const Flow& flow) const { return link_cycles(flow.pixel_bytes(), flow, arch_.noc); }

  Way way_to(const Receiver& receiver) const {
    return topology_.shortest_way(stage_.flows[receiver.flow].route.front().router,
                                  attachment_of(receiver, stage_).router);
  }

  double delay_to(const Receiver& receiver) const {
    const NocConfig& noc = arch_.noc;
    const Way way = way_to(receiver);
    const Flow& flow = stage_.flows[receiver.flow];
    const int64_t gap = topology_.flit_gap(way);
    return kDelayMargin * (static_cast<double>(topology_.header_cycles(way) + 2 + gap * noc.packet_flits) +
                           static_cast<double>(gap) * pixel_cycles(flow)) +
           static_cast<double>(flow.source ? flow.hold_cycles : 0) +
           rival_wait_ * std::max(rivals_[receiver.flow], tile_rivals(receiver));
  }

  /// The work of the other units on the receiver's tile.
  double tile_rivals(const Receiver& receiver) const {
    if (!receiver.unit) return 0;
    const Unit& unit = stage_.units[*receiver.unit];
    const UnitWork own = work_per_frame(unit, arch_);
    const UnitWork& all = tiles_.at(unit.position);
    return static_cast<double>(
        std::max(own.crossbar_cycles > 0 ? all.crossbar_cycles - own.crossbar_cycles : 0,
                 all.vector_cycles - own.vector_cycles));
  }

  /// When each pixel of a flow is sent. A unit's flows are known by the time that anyone asks.
  const Times& sent(FlowId id) {
    const Flow& flow = stage_.flows[id];
    if (flow.source && !sent_[id].empty()) return sent_[id];
    // A flow that closes a loop is asked for before its sender has run, and is taken to keep the host's pace.
    Times& times = flow.source ? looped_[id] : sent_[id];
    if (!times.empty()) return times;
    const int64_t pixels = flow.pixels_per_frame();
    double start = -pace_;
    for (int64_t frame = 0; frame < frames_; ++frame) {
      start += pace_;
      for (const int64_t output :
           flow.source ? std::vector<int64_t>() : stage_.inputs[flow.host_input].after) {
        for (const Inlet& inlet : stage_.outputs[output].port.inlets) {
          start = std::max(start,
                           sent(inlet.flow)[(frame + 1) * stage_.flows[inlet.flow].pixels_per_frame() - 1] +
                               2 * static_cast<double>(arch_.host.latency_cycles));
        }
      }
      for (int64_t pixel = 0; pixel < pixels; ++pixel)
        times.push_back(start + pace_ * static_cast<double>(flow.pixels.member(pixel)) /
                                    static_cast<double>(flow.frame_pixels));
    }
    return times;
  }

  EarliestGate gate_of(const Actor& actor) {
    EarliestGate gate;
    for (const ReceiverId id : actor.inlets)
      gate.inlets.emplace_back(&sent(dataflow_.receivers[id].flow), delay_to(dataflow_.receivers[id]));
    return gate;
  }

  /// Puts off each firing until the unit's crossbar has its pixels.
  void wait_for_windows(const UnitPlan& plan, Times& ready) {
    const Actor& first = plan.actors.front();
    if (first.engine != Engine::kCrossbar) return;
    EarliestGate gate = gate_of(first);
    for (Firing firing; firing.count < std::ssize(ready); firing.advance(plan.firings)) {
      gate.earliest = ready[firing.count];
      rule_.has_inputs(first, firing, gate);
      ready[firing.count] = gate.earliest;
    }
  }

  /// A cluster's crossbars start together, so that a tile that could run ahead holds int8 inputs, not int32
  /// sums.
  void run_cluster(UnitId root) {
    Times ready(frames_ * dataflow_.units[root].firings);
    std::vector<UnitId> order = {root};
    for (size_t next = 0; next < order.size(); ++next) {
      wait_for_windows(dataflow_.units[order[next]], ready);
      for (const Port& port : stage_.units[order[next]].ports) {
        const Flow& flow = stage_.flows[port.inlets.front().flow];
        if (flow.kind == FlowKind::kMerge) order.push_back(flow.source.value_or(root));
      }
    }
    std::for_each(order.rbegin(), order.rend(), [&](UnitId unit) { run_unit(unit, ready); });
  }

  /// The units of a tile tend to be busy together. Each then has its turn, or else its share of the work.
  EnginePace pace_of(const Unit& unit) const {
    const UnitWork own = work_per_frame(unit, arch_);
    const UnitWork& all = tiles_.at(unit.position);
    const auto stretch = [&](int64_t mine, int64_t total) {
      return std::min(static_cast<double>(sharers_.at(unit.position)),
                      static_cast<double>(total) / static_cast<double>(std::max<int64_t>(1, mine)));
    };
    const auto read = static_cast<double>(read_cycles(unit, arch_));
    return {.read = read,
            .gap = read * stretch(own.crossbar_cycles, all.crossbar_cycles),
            .wait = static_cast<double>(sharers_.at(unit.position) - (unit.copies > 1 ? 0 : 1)) * read,
            .pass = static_cast<double>(pass_cycles(unit, arch_)) *
                    stretch(own.vector_cycles, all.vector_cycles)};
  }

  void run_unit(UnitId id, const Times& ready) {
    const Unit& unit = stage_.units[id];
    const UnitPlan& plan = dataflow_.units[id];
    const EnginePace pace = pace_of(unit);
    std::vector<FiringTimes> times(plan.actors.size(), {Times(ready.size()), Times(ready.size())});
    std::vector<EarliestGate> gates;
    for (size_t actor = 0; actor < times.size(); ++actor) {
      EarliestGate& gate = gates.emplace_back(gate_of(plan.actors[actor]));
      if (actor > 0) gate.previous = &times[actor - 1];
      if (actor + 1 < times.size()) gate.next = &times[actor + 1];
    }
    for (Firing firing; firing.count < std::ssize(ready); firing.advance(plan.firings)) {
      const int64_t i = firing.count;
      for (size_t actor = 0; actor < times.size(); ++actor) {
        EarliestGate& gate = gates[actor];
        gate.earliest = 0;
        rule_.may_fire(plan.actors[actor], firing, gate);
        auto& [starts, ends] = times[actor];
        if (plan.actors[actor].engine == Engine::kCrossbar) {
          starts[i] = std::max(gate.earliest, ready[i] + pace.wait);
          if (i >= unit.copies)
            starts[i] = std::max({starts[i], starts[i - 1], starts[i - unit.copies] + pace.gap});
          ends[i] = starts[i] + pace.read;
        } else {
          starts[i] = std::max(gate.earliest, i > 0 ? ends[i - 1] : 0);
          ends[i] =
              starts[i] + static_cast<double>(plan.passes.after(i + 1) - plan.passes.after(i)) * pace.pass;
        }
      }
    }
    for (size_t index = 0; index < times.size(); ++index) {
      const Actor& actor = plan.actors[index];
      for (const ReceiverId inlet : actor.inlets)
        size_inlet(inlet, frees_at_start(actor.engine) ? times[index].starts : times[index].ends);
      for (const FlowId flow : actor.outlets) send(flow, times[index].ends);
    }
  }

  void send(FlowId id, const Times& ends) {
    const Flow& flow = stage_.flows[id];
    const Staircase& emitted = dataflow_.flows[id].emitted;
    const double cycles = pixel_cycles(flow);
    const double stay = cycles + rival_wait_ * rivals_[id];
    Times& times = sent_[id];
    int64_t gone = 0;
    int64_t most = 0;
    for (int64_t firing = 0; firing < std::ssize(ends); ++firing) {
      while (gone < std::ssize(times) && times[gone] + stay <= ends[firing]) ++gone;
      for (const int64_t count = emitted.after(firing + 1); std::ssize(times) < count;) {
        times.push_back(std::max(ends[firing], times.empty() ? 0 : times.back() + cycles));
      }
      most = std::max(most, std::ssize(times) - gone);
    }
    // Room for two whole packets, so that a busy link is not spent on headers.
    const int64_t packets =
        std::min(flow.pixels_per_frame(), 2 * arch_.noc.payload_bytes(false) / flow.pixel_bytes());
    sizes_.queues[id] = std::max(most + kSparePixels, packets) + flow.gather_pixels - 1;
  }

  void size_inlet(ReceiverId id, const Times& frees) {
    const Receiver& receiver = dataflow_.receivers[id];
    const Flow& flow = stage_.flows[receiver.flow];
    const Times& times = sent(receiver.flow);
    const auto back = static_cast<double>(topology_.grant_cycles(way_to(receiver)));
    const double round_trip = delay_to(receiver) + back;
    int64_t fired = 0;
    int64_t arrived = 0;
    int64_t most = 0;
    for (int64_t pixel = 0; pixel < std::ssize(times); ++pixel) {
      while (fired < std::ssize(frees) && frees[fired] + back <= times[pixel]) ++fired;
      while (times[arrived] + round_trip <= times[pixel]) ++arrived;
      most = std::max(most, pixel + 1 - receiver.demand.released(fired, arrived));
    }
    sizes_.inlets[id] = most + flow.gather_pixels - 1 +

                        std::max(kSparePixels, std::min(flow.pixels_per_frame(),
                                                        arch_.noc.payload_bytes(false) / flow.pixel_bytes()));
  }

  const Stage& stage_;
  const Dataflow& dataflow_;
  FiringRule rule_;
  const Arch& arch_;
  const Topology& topology_;
  std::map<Position, UnitWork> tiles_;
  std::map<Position, int64_t> sharers_;

  /// Cycles from one frame to the next.
  double pace_;
  double rival_wait_;
  IdVector<FlowId, double> rivals_;
  int64_t frames_;
  IdVector<FlowId, Times> sent_;
  std::map<FlowId, Times> looped_;
  BufferSizes sizes_;
};

}  // namespace

BufferSizes sizes_for_throughput(const Stage& stage, const Dataflow& dataflow, const Arch& arch,
                                 const Topology& topology, double rival_wait) {
  return UnblockedRun(stage, dataflow, arch, topology, rival_wait).run();
}

}  // namespace tilecast
