// What a trace shows as levels over time: links' loads and stalls, memories' loads, and power.
#pragma once

#include "program/model/schedule.hpp"
#include "report/trace/trace.hpp"
#include "report/trace/trace_files.hpp"

namespace tilecast {

class Gauges {
 public:
  Gauges(EventTrace& events, Waveform& waves, Range cycles);

  /// These two declare signals in the waveform's open scope. A share of time is in tenths of a percent there,
  /// and in percent among the events.
  size_t add_share(int64_t process, const std::string& name);
  void add_power(int64_t process);
  /// A scope and a process for each router that is traced, with the outputs that any flow takes.
  void add_routers(const Program& program, const Schedule& schedule, const TraceLimits& limits,
                   int64_t& last_id);

  void watch(const MeshProbe& probe) { probe_ = probe; }
  /// To be called at each event. Gives the cycle before which no share will change any more.
  Cycle pass_to(Cycle now, bool ends_window = false);
  void add_work(size_t share, Cycle cycles) { gauges_[share].owed += cycles; }
  void show_power(Cycle cycle, double watts);

 private:
  struct Gauge {
    int64_t process = 0;
    std::string name;
    size_t signal = 0;
    /// Cycles that are not shown yet. A packet counts when its tail has left, so a window may get more than
    /// it holds, and the next one shows the rest.
    Cycle owed = 0;
    int64_t shown = 0;
  };
  struct Port {
    size_t load = 0;
    size_t stalls = 0;
    int64_t flit_cycles = 1;
    int64_t flits = 0;
  };

  void show(Gauge& gauge, Cycle cycle, int64_t level, double value);
  void show_window(Range window);

  EventTrace& events_;
  Waveform& waves_;
  Range cycles_;
  Cycle window_cycles_;
  MeshProbe probe_;
  std::vector<Gauge> gauges_;
  /// By their places in PortFlits.
  std::map<int32_t, Port> ports_;
  Gauge power_;
  Cycle window_start_ = 0;
  Cycle looked_at_ = 0;
};

}  // namespace tilecast
