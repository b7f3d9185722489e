#include "sim/tile/tile.hpp"

#include <algorithm>

namespace tilecast {
namespace {

/// Firings whose arithmetic is done together, unless a receiver needs their bytes sooner.
constexpr int64_t kBatch = 16;
/// A unit that catches up has its senders do so first, and a longer chain of those could overflow the stack.
constexpr int64_t kMostUnitsToBatch = 8192;

}  // namespace

RunningUnit::RunningUnit(UnitId id, const Fabric& fabric, std::deque<Endpoint>& endpoints, Engines& engines)
    : id_(id),
      unit_(fabric.stage.units[id]),
      plan_(fabric.dataflow.units[id]),
      engines_(engines),
      observer_(fabric.observer),
      mvm_cycles_(read_cycles(unit_, fabric.program.arch)),
      pass_cycles_(pass_cycles(unit_, fabric.program.arch.tile)),
      batch_(std::ssize(fabric.stage.units) <= kMostUnitsToBatch ? kBatch : 1),
      slots_(unit_.sums_slots()) {
  const auto endpoint_of = [&](FlowId flow) -> Endpoint& {
    return endpoints[fabric.stage.flows[flow].mesh_number(fabric.program.arch.noc)];
  };
  for (const Port& port : unit_.ports) ports_.emplace_back(port.channels, port.element);
  for (const Engine engine : {Engine::kCrossbar, Engine::kVector}) {
    for (const ReceiverId inlet : plan_.inlets(engine)) {
      const Receiver& receiver = fabric.dataflow.receivers[inlet];
      (engine == Engine::kCrossbar ? crossbar_ : vector_)
          .inflows.push_back(&endpoint_of(receiver.flow).add_inflow(inlet, ports_[receiver.port]));
    }
  }
  std::vector<Outflow*> outflows;
  for (const FlowId flow : plan_.outlets) {
    outlets_.push_back(
        {outflows.emplace_back(&endpoint_of(flow).add_outflow(flow)), &fabric.dataflow.flows[flow].emitted});
    outflows.back()->set_maker(*this);
  }
  if (fabric.with_values) datapath_.emplace(id, fabric, ports_, std::move(outflows));
}

bool RunningUnit::Cursor::has_inputs() const {
  return std::ranges::all_of(inflows, [&](Inflow* inflow) {
    return inflow->has(inflow->receiver().demand.needed.at(frame, firing));
  });
}

void RunningUnit::Cursor::fire(int64_t firings, size_t slots, Cycle frees_at) {
  for (Inflow* inflow : inflows) inflow->free(inflow->receiver().demand.freed.at(frame, firing), frees_at);
  ++count;
  slot = slot + 1 == slots ? 0 : slot + 1;
  if (++firing == firings) {
    firing = 0;
    ++frame;
  }
}

bool RunningUnit::advance(Cycle now) {
  const bool multiplied = unit_.matrix && fire_crossbar(now);
  return fire_vector(now) || multiplied;
}

bool RunningUnit::fire_crossbar(Cycle now) {
  if (crossbar_.count >= vector_.count + std::ssize(slots_) || !crossbar_.has_inputs()) return false;
  Slot& slot = slots_[crossbar_.slot];
  const Cycle earliest = std::max(now, slot.free);
  // A window joins a read that has not yet started. No read waits for more windows.
  if (read_room_ == 0 || earliest > read_start_) {
    const Cycle start = std::max(earliest, engines_.crossbar_free);
    if (engines_.must_wait(start, now)) return false;
    read_start_ = start;
    read_room_ = unit_.copies;
    engines_.crossbar_free = read_start_ + mvm_cycles_;
    work_.crossbar_cycles += mvm_cycles_;
    if (observer_ != nullptr)
      observer_->work(id_, Engine::kCrossbar, {start, start + mvm_cycles_}, crossbar_.frame, now);
  }
  --read_room_;
  slot.ready = read_start_ + mvm_cycles_;
  extend_frame(crossbar_.frame, {read_start_, slot.ready});
  crossbar_.fire(plan_.firings, slots_.size(), read_start_);
  return true;
}

void RunningUnit::extend_frame(int64_t frame, Range cycles) {
  if (frame >= kTimelineFrames) return;
  if (frame == std::ssize(frames_)) frames_.push_back(cycles);
  frames_[frame] = frames_[frame].hull(cycles);
}

bool RunningUnit::has_room() {
  return std::ranges::all_of(outlets_, [&](const Outlet& outlet) {
    return outlet.outflow->has_room(outlet.emitted->at(vector_.frame, vector_.firing));
  });
}

bool RunningUnit::fire_vector(Cycle now) {
  if ((unit_.matrix && vector_.count == crossbar_.count) || !vector_.has_inputs()) return false;
  Slot& slot = slots_[vector_.slot];
  const Cycle start = std::max({now, engines_.vector_free, slot.ready});
  if (engines_.must_wait(start, now)) return false;
  if (!has_room()) {
    if (!blocked_since_ && observer_ != nullptr) observer_->block(id_, start, now);
    blocked_since_ = blocked_since_.value_or(start);
    return false;
  }
  blocked_cycles_ += start - blocked_since_.value_or(start);
  blocked_since_.reset();

  const int64_t passes = plan_.passes.at(vector_.frame, vector_.firing);
  const Cycle cycles = (passes - std::exchange(passes_, passes)) * pass_cycles_;
  slot.free = start;
  engines_.vector_free = start + cycles;
  work_.vector_cycles += cycles;
  if (observer_ != nullptr)
    observer_->work(id_, Engine::kVector, {start, start + cycles}, vector_.frame, now);
  extend_frame(vector_.frame, {start, start + cycles});

  for (Outlet& outlet : outlets_) {
    const int64_t emitted = outlet.emitted->at(vector_.frame, vector_.firing);
    if (emitted > outlet.produced) outlet.outflow->produce(emitted - outlet.produced, engines_.vector_free);
    outlet.produced = emitted;
  }
  vector_.fire(plan_.firings, slots_.size(), engines_.vector_free);
  if (datapath_ && vector_.count - computed_ >= batch_) catch_up();
  return true;
}

void RunningUnit::catch_up() {
  if (!datapath_) return;
  for (const Cursor* engine : {&crossbar_, &vector_}) {
    for (Inflow* inflow : engine->inflows) inflow->unload();
  }
  while (computed_ < vector_.count) {
    const int64_t first = computed_ % plan_.firings;
    const int64_t count = std::min(vector_.count - computed_, plan_.firings - first);
    compute(*datapath_, computed_ / plan_.firings, {first, first + count});
    computed_ += count;
  }
  for (const Outlet& outlet : outlets_) outlet.outflow->fill_messages();
}

void RunningUnit::compute(Datapath& datapath, int64_t frame, Range firings) {
  if (unit_.matrix) datapath.multiply(frame, firings);
  for (int64_t firing = firings.begin; firing < firings.end; ++firing) datapath.finish(frame, firing);
  for (const Cursor* engine : {&crossbar_, &vector_}) {
    for (const Inflow* inflow : engine->inflows)
      ports_[inflow->receiver().port].oldest = inflow->receiver().demand.oldest.at(frame, firings.end - 1);
  }
}

UnitCounters RunningUnit::counters() const {
  const Overflows overflows = datapath_ ? datapath_->overflows() : Overflows();
  return {work_.busy_cycles(),
          blocked_cycles_,
          crossbar_.count,
          passes_,
          overflows.count,
          overflows.widest_bits,
          {frames_.begin(), frames_.begin() + std::min(vector_.frame, std::ssize(frames_))},
          datapath_ ? datapath_->analog_counts() : AnalogCounts()};
}

Tile::Tile(const Fabric& fabric, const std::vector<UnitId>& units) : alarm_(fabric.alarm) {
  engines_.shared = units.size() > 1;
  const Position at = fabric.at.router;
  for (int32_t mesh = 0; mesh < fabric.program.arch.noc.meshes(); ++mesh)
    endpoints_.emplace_back(fabric.moved_to({{at.x, at.y + mesh * fabric.program.mesh.height}, kLocal}));
  for (const UnitId unit : units) units_.emplace_back(unit, fabric, endpoints_, engines_);
}

void Tile::advance(Cycle now) {
  engines_.next_start = kNever;
  for (size_t tried = 0, next = turn_; tried < units_.size(); ++tried) {
    const Cycle was_free = engines_.crossbar_free;
    RunningUnit& unit = units_[next];
    while (unit.advance(now)) {
    }
    next = next + 1 == units_.size() ? 0 : next + 1;
    if (engines_.crossbar_free != was_free) turn_ = next;
  }
  if (engines_.next_start != kNever) alarm_.ring(engines_.next_start);
}

void Tile::catch_up() {
  for (RunningUnit& unit : units_) unit.catch_up();
}

void Tile::add_counters(Counters& counters) const {
  for (const RunningUnit& unit : units_) counters.units[unit.id()] = unit.counters();
  for (const Endpoint& endpoint : endpoints_) endpoint.add_counters(counters);
}

}  // namespace tilecast
