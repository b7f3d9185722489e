// The chip, from the first frame of a run to the last. It works through the stages of each batch in turn.
#pragma once

#include "sim/host/host.hpp"
#include "sim/network/network.hpp"
#include "sim/stage_run.hpp"

namespace tilecast {

/// What the kernel of the simulation gives a chip.
struct Surroundings {
  Network& network;
  PartAlarm& host_alarm;
  /// For each tile that is used, and each memory.
  std::map<Position, PartAlarm*> tile_alarms;
  std::vector<PartAlarm*> memory_alarms;
  /// Where the user's own models take a part's place.
  std::map<size_t, MemoryModel*> memory_models;
  std::map<Position, StandInSlot*> stand_ins;
  /// Called once, when all is done or an option ends the run.
  std::function<void()> end;
};

/// It is woken by the host's alarm.
class RunningChip final : public Part {
 public:
  RunningChip(const Program& program, const Schedule& schedule, SimulationOptions options,
              const Surroundings& around);
  RunningChip(const RunningChip&) = delete;
  ~RunningChip() override { parts_.messages.work().abandon(); }

  void advance(Cycle now) override;
  bool has_ended() const { return has_ended_; }
  const Counters& counters();
  /// Throws CheckError, with who waits for whom.
  [[noreturn]] void report_stall() const;

 private:
  /// Each is false if an option ends the run.
  bool end_frames(Cycle now);
  bool retire_runs();
  void add_runs(Cycle now);
  void open_runs(Cycle now);
  void raise_frames_in_flight();
  /// The host takes up as many as may be in flight, and offers the inputs that are ready.
  void start_frames(Cycle now);
  void add_result(const StageResult& result);
  void report_progress(const StageRun& run, double frames) const;

  SimulationOptions options_;
  const Surroundings& around_;
  ChipParts parts_;
  int64_t batch_;
  Host host_;
  /// How many stages may work at once.
  size_t most_open_ = 1;
  std::deque<StageRun> runs_;
  int64_t runs_made_ = 0;
  /// Those of the latest run.
  Range batch_frames_;
  bool tells_observer_ = true;
  Counters counters_;
  bool has_ended_ = false;
};

}  // namespace tilecast
