#include "sim/power_meter.hpp"

#include <algorithm>

#include "program/model/energy.hpp"
#include "program/model/work.hpp"

namespace tilecast {

PowerMeter::PowerMeter(const Program& program) : program_(program), hardware_(hardware_of(program)) {}

void PowerMeter::begin_stage(const Stage& stage, const Dataflow& dataflow, Range reload) {
  most_pj_ = peak_cycle_pj() * kStretchCycles;
  open_pj_.clear();
  first_ = 0;
  window_pj_.clear();
  vector_cycle_pj_.clear();
  flows_.clear();
  double pj = 0;
  const EventPricer pricer(program_, hardware_,
                           [&](std::optional<LayerId>, Spent, double more) { pj += more; });
  for (const Unit& unit : stage.units) {
    pricer.windows(unit, 1);
    window_pj_.push_back(std::exchange(pj, 0));
    pricer.passes(unit, 1);
    vector_cycle_pj_.push_back(std::exchange(pj, 0) / static_cast<double>(pass_cycles(unit, program_.arch)));
  }
  for (const FlowId id : stage.flows.ids()) {
    const int64_t bytes = stage.flows[id].pixel_bytes();
    pricer.carry(stage, dataflow, id, {.bytes = bytes, .flits = 0});
    const double byte_pj = std::exchange(pj, 0) / static_cast<double>(bytes);
    pricer.carry(stage, dataflow, id, {.bytes = 0, .flits = 1});
    flows_.push_back({.byte_pj = byte_pj, .flit_pj = std::exchange(pj, 0)});
  }
  // Programming is not simulated, and is taken to draw evenly.
  const Reload loads = reload_of(program_, stage);
  for (const UnitId id : stage.units.ids()) pricer.reload(stage.units[id], loads.shares[id]);
  most_pj_ =
      std::max(most_pj_, pj * kStretchCycles / static_cast<double>(std::max(kStretchCycles, reload.size())));
}

void PowerMeter::work(UnitId unit, Engine engine, Range cycles, int64_t /*frame*/, Cycle now) {
  if (engine == Engine::kVector)
    add(vector_cycle_pj_[unit] * static_cast<double>(cycles.size()), cycles, now);
}

void PowerMeter::carry(FlowId flow, int64_t bytes, Range cycles) {
  add(flows_[flow].byte_pj * static_cast<double>(bytes) +
          flows_[flow].flit_pj * static_cast<double>(cycles.size()),
      cycles, cycles.begin);
}

void PowerMeter::add(double pj, Range cycles, Cycle now) {
  for (; first_ < now / kStretchCycles && !open_pj_.empty(); ++first_, open_pj_.pop_front())
    most_pj_ = std::max(most_pj_, open_pj_.front());
  first_ = std::max(first_, now / kStretchCycles);
  for (Cycle from = cycles.begin; from < cycles.end;) {
    const int64_t stretch = from / kStretchCycles;
    const Cycle to = std::min(cycles.end, (stretch + 1) * kStretchCycles);
    if (stretch - first_ >= std::ssize(open_pj_)) open_pj_.resize(stretch - first_ + 1);
    open_pj_[stretch - first_] += pj * static_cast<double>(to - from) / static_cast<double>(cycles.size());
    from = to;
  }
}

double PowerMeter::peak_cycle_pj() const {
  return std::max(most_pj_, open_pj_.empty() ? 0 : std::ranges::max(open_pj_)) / kStretchCycles;
}

}  // namespace tilecast
