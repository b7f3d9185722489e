#include "program/model/dataflow.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "support/error.hpp"

namespace tilecast {
namespace {

using Counts = std::vector<int32_t>;

/// No firing comes before `first_pixel`, even if it reads only padding: there may be no such frame.
Demand demand_of(const WindowReach& reach, const Flow& flow, int64_t first_pixel) {
  require(std::ssize(reach.read) == flow.frame_pixels,
          "a flow of '{}' has {} pixels, but its reader expects {}", flow.tensor, flow.frame_pixels,
          reach.read.size());
  const int64_t pixels = flow.pixels_per_frame();
  Counts unread(pixels);
  int32_t unread_count = 0;
  for (int64_t i = 0; i < pixels; ++i) unread[i] = unread_count += reach.read[flow.pixels.member(i)] ? 0 : 1;
  Counts needed(reach.needed.size());
  Counts freed(reach.needed.size());
  for (size_t i = 0; i < needed.size(); ++i) {
    needed[i] = static_cast<int32_t>(flow.pixels.below(std::max<int64_t>(reach.needed[i], first_pixel + 1)));
    const auto passed = static_cast<int32_t>(flow.pixels.below(reach.oldest[i + 1]));
    freed[i] = passed - (passed == 0 ? 0 : unread[passed - 1]);
  }
  return {.needed = {std::move(needed), pixels},
          .freed = {std::move(freed), pixels - unread_count},
          .unread = {std::move(unread), unread_count},
          .oldest = {Counts(reach.oldest.begin() + 1, reach.oldest.end()), flow.frame_pixels}};
}

/// The pixels that pass one point of a vector pipeline.
struct Passage {
  int64_t frame_pixels;
  /// By firing: the number of the first pixel to pass in it, and one more than that of the last.
  Counts first;
  Counts end;

  /// How an operand is read here, if pixel p meets its pixel p / `repeat`.
  WindowReach reach(int64_t repeat) const {
    const auto pixels = static_cast<int32_t>(ceil_div(frame_pixels, repeat));
    WindowReach result{Counts(first.size()), Counts(first.size() + 1, pixels), std::vector<bool>(pixels)};
    for (size_t i = 0; i < first.size(); ++i) {
      result.needed[i] = static_cast<int32_t>(ceil_div(end[i], repeat));
      result.oldest[i] = first[i] == frame_pixels ? pixels : static_cast<int32_t>(first[i] / repeat);
      for (int64_t pixel = first[i]; pixel < end[i]; ++pixel) result.read[pixel / repeat] = true;
    }
    return result;
  }

  /// Adds `each` for each of the pool's results to the count of `passes` after each firing.
  void pass_through(const Pool& pool, int64_t each, Counts& passes) {
    const Counts needed = reach_of(pool.window, pool.outputs).needed;
    const auto passed = [&](int32_t count) {
      return static_cast<int32_t>(count == 0 ? 0 : pool.outputs.member(count - 1) + 1);
    };
    int32_t done = 0;
    for (size_t i = 0; i < first.size(); ++i) {
      const int32_t before = done;
      while (done < std::ssize(needed) && needed[done] <= end[i]) ++done;
      end[i] = passed(done);
      first[i] = done == before ? end[i] : static_cast<int32_t>(pool.outputs.member(before));
      passes[i] += static_cast<int32_t>(done * each);
    }
    frame_pixels = pool.window.output_pixels();
  }
};

/// A sequence's keys stay until its last query is done.
WindowReach reach_of_keys(const Attention& attention) {
  const int64_t each = attention.new_keys();
  WindowReach reach{.read = std::vector<bool>(attention.batch * each, true)};
  for (int64_t query = 0; query < attention.batch * attention.queries; ++query) {
    const int64_t first = query / attention.queries * each;
    reach.oldest.push_back(static_cast<int32_t>(first));
    reach.needed.push_back(
        static_cast<int32_t>(first + std::min(each, attention.keys_seen(query % attention.queries))));
  }
  reach.oldest.push_back(static_cast<int32_t>(reach.read.size()));
  return reach;
}

class DataflowBuilder {
 public:
  DataflowBuilder(const Stage& stage, Dataflow& dataflow) : stage_(stage), dataflow_(dataflow) {}

  void add_unit(UnitId id) {
    const Unit& unit = stage_.units[id];
    UnitPlan& plan = dataflow_.units[id];
    plan.firings = unit.windows.below(unit.window.output_pixels());

    Passage passage{unit.window.output_pixels(), Counts(plan.firings), Counts(plan.firings)};
    for (int64_t i = 0; i < plan.firings; ++i) {
      passage.first[i] = static_cast<int32_t>(unit.windows.member(i));
      passage.end[i] = passage.first[i] + 1;
    }
    if (unit.multiplies()) plan.actors.push_back({.engine = Engine::kCrossbar, .slots = unit.sums_slots()});
    if (unit.matrix) add_port(id, 0, reach_of(unit.window, unit.matrix->taps(), unit.windows));
    for (size_t port = 0; unit.attention && port < unit.ports.size(); ++port) {
      const bool is_by_query = port == 0 || unit.ports[port].role == PortRole::kBias;
      add_port(id, port, is_by_query ? passage.reach(1) : reach_of_keys(*unit.attention));
    }
    plan.actors.push_back(
        {.engine = Engine::kVector, .outlets = plan.outlets, .has_previous = !plan.actors.empty()});
    if (!unit.multiplies()) add_port(id, 0, passage.reach(1));
    std::vector<size_t> side_ports;
    for (size_t port = 1; port < unit.ports.size(); ++port) {
      if (unit.ports[port].role == PortRole::kSide) side_ports.push_back(port);
      if (unit.ports[port].role == PortRole::kSums) add_port(id, port, passage.reach(1));
    }
    Counts passes(plan.firings);
    std::iota(passes.begin(), passes.end(), 1);
    for (const Step& step : unit.steps) {
      if (const SideRead* read = side_read(step))
        add_port(id, side_ports[read->side], passage.reach(read->repeat));
      const ExtraPasses extra = extra_passes(step);
      if (const auto* pool = std::get_if<Pool>(&step)) passage.pass_through(*pool, extra.per_result, passes);
      for (int64_t i = 0; i < plan.firings; ++i)
        passes[i] += static_cast<int32_t>((i + 1) * extra.per_window);
    }
    const int64_t all_passes = passes.back();
    plan.passes = {std::move(passes), all_passes};
    for (const FlowId flow : plan.outlets) add_outlet(flow, passage);
  }

  void add_host_output(size_t output) {
    const std::vector<Inlet>& inlets = stage_.outputs[output].port.inlets;
    for (size_t inlet = 0; inlet < inlets.size(); ++inlet)
      add({.flow = inlets[inlet].flow, .port = output, .inlet = inlet});
  }

 private:
  /// To the unit's latest actor.
  void add_port(UnitId unit, size_t port, const WindowReach& reach) {
    const std::vector<Inlet>& inlets = stage_.units[unit].ports[port].inlets;
    UnitPlan& plan = dataflow_.units[unit];
    Actor& actor = plan.actors.back();
    std::map<std::pair<int64_t, PixelSet>, Demand> demands;
    int64_t first_pixel = INT64_MAX;
    for (const Inlet& inlet : inlets)
      first_pixel = std::min(first_pixel, stage_.flows[inlet.flow].pixels.member(0));
    for (size_t inlet = 0; inlet < inlets.size(); ++inlet) {
      const Flow& flow = stage_.flows[inlets[inlet].flow];
      const auto [demand, is_new] = demands.try_emplace({flow.frame_pixels, flow.pixels});
      if (is_new) demand->second = demand_of(reach, flow, first_pixel);
      actor.inlets.push_back(add({.flow = inlets[inlet].flow,
                                  .unit = unit,
                                  .port = port,
                                  .inlet = inlet,
                                  .engine = actor.engine,
                                  .demand = demand->second,
                                  .actor = plan.actors.size() - 1}));
    }
    if (actor.engine == Engine::kCrossbar) {
      plan.crossbar_inlets = actor.inlets;
    } else {
      plan.vector_inlets = actor.inlets;
    }
  }

  void add_outlet(FlowId id, const Passage& passage) {
    const Flow& flow = stage_.flows[id];
    Counts emitted(passage.end.size());
    int64_t count = 0;
    for (size_t i = 0; i < emitted.size(); ++i) {
      count += flow.pixels.below(passage.end[i]) - flow.pixels.below(passage.first[i]);
      emitted[i] = static_cast<int32_t>(count);
    }
    require(flow.frame_pixels == passage.frame_pixels && count == flow.pixels_per_frame(),
            "a flow of '{}' carries pixels that its sender does not make", flow.tensor);
    dataflow_.flows[id].emitted = {std::move(emitted), count};
  }

  ReceiverId add(const Receiver& receiver) {
    return dataflow_.flows[receiver.flow].receivers.emplace_back(dataflow_.receivers.add(receiver));
  }

  const Stage& stage_;
  Dataflow& dataflow_;
};

}  // namespace

std::string_view engine_name(Engine engine) {
  if (engine == Engine::kWriter) return "writer";
  return engine == Engine::kCrossbar ? "crossbar" : "vector unit";
}

Staircase::Staircase(std::vector<int32_t> counts, int64_t per_frame)
    : per_frame_(per_frame), length_(static_cast<int32_t>(counts.size())) {
  if (counts.empty()) return;
  const int32_t rise = counts.size() > 1 ? counts[1] - counts[0] : 0;
  if (std::ranges::adjacent_find(counts, [&](int32_t a, int32_t b) { return b - a != rise; }) ==
      counts.end()) {
    first_ = counts.front();
    rise_ = rise;
    return;
  }
  counts_ = std::make_shared<const std::vector<int32_t>>(std::move(counts));
  table_ = counts_->data();
  mask_ = -1;
}

int64_t Staircase::tallest_step() const {
  if (!counts_) return std::max(first_, rise_);
  int32_t tallest = counts_->front();
  for (size_t i = 1; i < counts_->size(); ++i) tallest = std::max(tallest, (*counts_)[i] - (*counts_)[i - 1]);
  return tallest;
}

Dataflow::Dataflow(const Stage& stage) : units(stage.units.size()), flows(stage.flows.size()) {
  for (const FlowId id : stage.flows.ids()) {
    if (const auto source = stage.flows[id].source) units[*source].outlets.push_back(id);
  }
  DataflowBuilder builder(stage, *this);
  for (const UnitId id : stage.units.ids()) builder.add_unit(id);
  for (size_t output = 0; output < stage.outputs.size(); ++output) builder.add_host_output(output);
}

const Inlet& inlet_of(const Stage& stage, const Receiver& receiver) {
  const Port& port =
      receiver.unit ? stage.units[*receiver.unit].ports[receiver.port] : stage.outputs[receiver.port].port;
  return port.inlets[receiver.inlet];
}

Inlet& inlet_of(Stage& stage, const Receiver& receiver) {
  return const_cast<Inlet&>(inlet_of(std::as_const(stage), receiver));
}

Attachment attachment_of(const Receiver& receiver, const Stage& stage) {
  return receiver.unit ? Attachment{stage.units[*receiver.unit].position, kLocal}
                       : stage.flows[receiver.flow].host_port;
}

std::vector<Attachment> ends_of(FlowId flow, const Dataflow& dataflow, const Stage& stage) {
  std::vector<Attachment> ends;
  for (const ReceiverId id : dataflow.flows[flow].receivers)
    ends.push_back(attachment_of(dataflow.receivers[id], stage));
  std::ranges::sort(ends);
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return ends;
}

}  // namespace tilecast
