#include "program/model/power_meter.hpp"

#include <algorithm>

#include "program/model/energy.hpp"
#include "program/model/work.hpp"

namespace tilecast {

/// Prices the events of one stage, or of its loading.
class PowerMeter::StageMeter final : public Observer {
 public:
  StageMeter(PowerMeter& meter, const Extents& extents, const Loading* loading)
      : meter_(meter), extents_(extents), loading_(loading) {}

  void begin_stage(const Stage& stage, const Dataflow& dataflow, Range /*reload*/) override {
    double pj = 0;
    const EventPricer pricer(meter_.program_, meter_.hardware_,
                             [&](Owner, Spent, double more) { pj += more; });
    for (const UnitId id : stage.units.ids()) {
      const Unit& unit = stage.units[id];
      UnitEnergy& own = units_.emplace_back();
      if (loading_ != nullptr) {
        pricer.rows(*loading_, id, 1);
        own.row_pj = std::exchange(pj, 0);
        continue;
      }
      pricer.windows(unit, 1);
      own.window_pj = std::exchange(pj, 0);
      pricer.passes(unit, 1);
      own.vector_cycle_pj =
          std::exchange(pj, 0) / static_cast<double>(pass_cycles(unit, meter_.program_.arch));
    }
    const Topology& topology = meter_.schedule_.floor.topology;
    for (const FlowId id : stage.flows.ids()) {
      const int64_t bytes = stage.flows[id].pixel_bytes();
      pricer.carry(stage, dataflow, extents_, id, {.bytes = bytes, .flits = 0}, topology);
      const double byte_pj = std::exchange(pj, 0) / static_cast<double>(bytes);
      pricer.carry(stage, dataflow, extents_, id, {.bytes = 0, .flits = 1}, topology);
      flows_.push_back({.byte_pj = byte_pj, .flit_pj = std::exchange(pj, 0)});
    }
  }

  void work(UnitId unit, Engine engine, Range cycles, int64_t /*frame*/, Cycle now) override {
    if (engine == Engine::kVector)
      meter_.add(units_[unit].vector_cycle_pj * static_cast<double>(cycles.size()), cycles, now);
    if (engine == Engine::kWriter)
      meter_.add(units_[unit].row_pj, {cycles.begin, std::max(cycles.end, cycles.begin + 1)}, now);
  }
  void multiply(UnitId unit, Range cycles, Cycle now) override {
    meter_.add(units_[unit].window_pj, cycles, now);
  }
  void carry(FlowId flow, int64_t bytes, Range cycles) override {
    meter_.add(flows_[flow].byte_pj * static_cast<double>(bytes) +
                   flows_[flow].flit_pj * static_cast<double>(cycles.size()),
               cycles, cycles.begin);
  }

 private:
  struct UnitEnergy {
    double window_pj = 0;
    double vector_cycle_pj = 0;
    double row_pj = 0;
  };
  struct FlowEnergy {
    double byte_pj;
    double flit_pj;
  };

  PowerMeter& meter_;
  const Extents& extents_;
  const Loading* loading_;
  IdVector<UnitId, UnitEnergy> units_;
  IdVector<FlowId, FlowEnergy> flows_;
};

PowerMeter::PowerMeter(const Program& program, const Schedule& schedule, Listener listener)
    : program_(program),
      schedule_(schedule),
      hardware_(hardware_of(program)),
      listener_(std::move(listener)) {}

std::unique_ptr<Observer> PowerMeter::follow(size_t stage, bool is_loading, int64_t /*first_frame*/) {
  if (is_loading)
    return std::make_unique<StageMeter>(*this, schedule_.map.of_loadings[stage], &schedule_.loadings[stage]);
  return std::make_unique<StageMeter>(*this, schedule_.map.of_stages[stage], nullptr);
}

void PowerMeter::host_work(const Node& /*node*/, int64_t operations, Range cycles, int64_t /*frame*/) {
  add(total_pj(program_, hardware_, [&](const EventPricer& pricer) { pricer.host_work(operations); }), cycles,
      cycles.begin);
}

void PowerMeter::record(Range stretches, double pj) {
  constexpr int64_t kMostBins = 1024;
  if (listener_) listener_({stretches.begin * kStretchCycles, stretches.end * kStretchCycles}, pj);
  std::vector<double>& bins = curve_.pj;
  for (; stretches.end > kMostBins * (curve_.bin_cycles / kStretchCycles); curve_.bin_cycles *= 2) {
    for (size_t bin = 1; bin < bins.size(); ++bin) bins[bin / 2] += std::exchange(bins[bin], 0);
    bins.resize((bins.size() + 1) / 2);
  }
  const int64_t width = curve_.bin_cycles / kStretchCycles;
  bins.resize(ceil_div(stretches.end, width));
  for (int64_t bin = stretches.begin / width; bin < std::ssize(bins); ++bin)
    bins[bin] += pj * static_cast<double>(stretches.overlap({bin * width, (bin + 1) * width}).size());
}

void PowerMeter::close_before(int64_t stretch) {
  while (first_ < stretch) {
    if (const auto rise = rises_pj_.extract(first_)) level_pj_ += rise.mapped();
    const double pj = level_pj_ + (open_pj_.empty() ? 0 : open_pj_.front());
    most_pj_ = std::max(most_pj_, pj);
    const int64_t from = first_;
    if (open_pj_.empty()) {
      first_ = std::min(stretch, rises_pj_.empty() ? stretch : rises_pj_.begin()->first);
    } else {
      open_pj_.pop_front();
      ++first_;
    }
    if (first_ != INT64_MAX) record({from, first_}, pj);
  }
}

void PowerMeter::add(double pj, Range cycles, Cycle now) {
  constexpr int64_t kMostOpen = 64;
  seen_ = now;
  if (now >= (first_ + 1) * kStretchCycles) pass_to(now);
  // Nearly all events lie within the present stretch.
  if (cycles.begin >= first_ * kStretchCycles && cycles.end <= (first_ + 1) * kStretchCycles &&
      !cycles.empty() && !open_pj_.empty()) {
    open_pj_.front() += pj;
    return;
  }
  const bool is_far = cycles.end / kStretchCycles - first_ >= kMostOpen;
  for (Cycle from = cycles.begin; from < cycles.end;) {
    const int64_t stretch = from / kStretchCycles;
    const Cycle to = std::min(cycles.end, (stretch + 1) * kStretchCycles);
    const double share = pj * static_cast<double>(to - from) / static_cast<double>(cycles.size());
    int64_t count = 1;
    if (is_far) {
      if (to - from == kStretchCycles) count = (cycles.end - from) / kStretchCycles;
      rises_pj_[stretch] += share;
      rises_pj_[stretch + count] -= share;
    } else {
      if (stretch - first_ >= std::ssize(open_pj_)) open_pj_.resize(stretch - first_ + 1);
      open_pj_[stretch - first_] += share;
    }
    from += (to - from) * count;
  }
}

EnergyCurve PowerMeter::curve() const {
  EnergyCurve curve = curve_;
  curve.pj.resize(seen_ / curve.bin_cycles);
  return curve;
}

double PowerMeter::peak_cycle_pj() {
  close_before(INT64_MAX);
  return most_pj_ / kStretchCycles;
}

}  // namespace tilecast
