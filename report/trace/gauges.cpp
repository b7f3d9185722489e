#include "report/trace/gauges.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "program/model/loads.hpp"

namespace tilecast {
namespace {

/// A short range of cycles gets about kWindows windows.
constexpr Cycle kLongestWindow = 1000;
constexpr Cycle kShortestWindow = 20;
constexpr int64_t kWindows = 200;
/// Stalls are looked for at most this often.
constexpr Cycle kLookCycles = 7;

}  // namespace

Gauges::Gauges(EventTrace& events, Waveform& waves, Range cycles)
    : events_(events),
      waves_(waves),
      cycles_(cycles),
      window_cycles_(std::clamp(cycles.size() / kWindows, kShortestWindow, kLongestWindow)) {}

size_t Gauges::add_share(int64_t process, const std::string& name) {
  gauges_.push_back({.process = process, .name = name, .signal = waves_.declare(name, 10)});
  return gauges_.size() - 1;
}

void Gauges::add_power(int64_t process) {
  power_ = {.process = process, .name = "power_w", .signal = waves_.declare("power_uw", 32)};
}

void Gauges::add_routers(const Program& program, const Schedule& schedule, const TraceLimits& limits,
                         int64_t& last_id) {
  const MeshSize mesh = program.mesh;
  std::map<Position, std::set<std::pair<int32_t, Attachment>>> routers;
  for (size_t index = 0; index < program.stages.size(); ++index) {
    for (const Stage* stage : {&program.stages[index], &schedule.loadings[index].stage}) {
      for (const LinkLoad& load : link_loads(*stage, program.arch.noc)) {
        if (!load.is_injection) routers[mesh.router_of(load.at.router)].emplace(load.mesh, load.at);
      }
    }
  }
  for (const auto& [router, outputs] : routers) {
    const auto is_here = [&, own = router](Position tile) { return mesh.router_of(tile) == own; };
    if (!limits.tiles.empty() && std::ranges::none_of(limits.tiles, is_here)) continue;
    events_.name_process(++last_id, "router " + position_text(router));
    waves_.begin_scope(fmt::format("router_{}_{}", router.x, router.y));
    for (const auto& [number, at] : outputs) {
      const std::string name = (number == 0 ? "" : "sums_") +
                               (at.side == kLocal ? fmt::format("tile_{}_{}", at.router.x, at.router.y)
                                                  : std::string(side_name(at.side)));
      ports_[number * mesh.routers() * kSides + mesh.port_index(at.router, at.side)] = {
          .load = add_share(last_id, name + "_load"),
          .stalls = add_share(last_id, name + "_stalls"),
          .flit_cycles = schedule.floor.topology.link(at).flit_cycles};
    }
    waves_.end_scope();
  }
}

void Gauges::show(Gauge& gauge, Cycle cycle, int64_t level, double value) {
  if (level == gauge.shown) return;
  waves_.change(gauge.signal, cycle, level - std::exchange(gauge.shown, level));
  if (cycle < cycles_.end)
    events_.add_level(gauge.process, gauge.name, std::max(cycle, cycles_.begin), value);
}

void Gauges::show_window(Range window) {
  for (Gauge& gauge : gauges_) {
    const Cycle busy = std::min(gauge.owed, window.size());
    gauge.owed -= busy;
    const int64_t per_mille = (2000 * busy + window.size()) / (2 * window.size());
    if (window.end > cycles_.begin) show(gauge, window.begin, per_mille, static_cast<double>(per_mille) / 10);
  }
}

Cycle Gauges::pass_to(Cycle now, bool ends_window) {
  if (!probe_.flits || window_start_ >= cycles_.end) return now;
  if (now - looked_at_ >= kLookCycles) {
    for (const int32_t port :
         now + window_cycles_ > cycles_.begin ? probe_.stalled_ports() : std::vector<int32_t>()) {
      if (const auto found = ports_.find(port); found != ports_.end())
        add_work(found->second.stalls, now - looked_at_);
    }
    looked_at_ = now;
  }
  if (now - window_start_ < (ends_window ? 1 : window_cycles_)) return window_start_;
  const PortFlits flits = probe_.flits();
  for (auto& [number, port] : ports_)
    add_work(port.load,
             (flits.out[number] - std::exchange(port.flits, flits.out[number])) * port.flit_cycles);
  // After a quiet time, what was counted belongs to its start.
  if (now - window_start_ >= 2 * window_cycles_) {
    show_window({window_start_, window_start_ + window_cycles_});
    window_start_ += window_cycles_;
  }
  show_window({window_start_, now});
  return window_start_ = now;
}

void Gauges::show_power(Cycle cycle, double watts) {
  show(power_, cycle, std::llround(std::min<double>(watts * 1e6, UINT32_MAX)), watts);
}

}  // namespace tilecast
