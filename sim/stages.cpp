#include "sim/stages.hpp"

#include <cmath>

#include "program/model/pacing.hpp"
#include "program/model/power_meter.hpp"
#include "sim/batch_bottleneck.hpp"

namespace tilecast {

namespace {

/// Runs batches until the time from one to the next is known, and gives it. `stages` are those of the first.
Cycle run_batches(const Program& program, SimulationOptions options, std::vector<StageResult>& stages) {
  // The first batch starts on an empty chip, but tiles are loaded for at most two stages ahead. So from its
  // third stage on it is like any other, and the time from there to the same point of the next is a batch's.
  const size_t mark = std::min<size_t>(program.stages.size() - 1, 2);
  Cycle cycles = 0;
  options.frames = std::numeric_limits<int64_t>::max();
  options.all_stages = true;
  options.after_stage = [&](const StageResult& result) {
    if (result.first_frame == 0) stages.push_back(result);
    if (result.first_frame == 0 || result.stage != mark) return true;
    cycles = result.working.end - stages[mark].working.end;
    return false;
  };
  simulate(program, options);
  return cycles;
}

}  // namespace

Cycle unpaced_batch_cycles(const Program& program) {
  std::vector<StageResult> stages;
  return run_batches(program, {}, stages);
}

Measurements measure_batches(const Program& program, const Progress& progress) {
  const int64_t size = program.arch.mapping.batch;
  const Schedule schedule(program);
  const auto report = [&](double sent) {
    if (progress) progress("interval", sent, 2 * size);
  };
  PowerMeter meter(program, schedule);
  std::vector<StageResult> stages;
  const Cycle cycles =
      run_batches(program, {.while_sending = report, .watch_inlets = true, .observer = &meter}, stages);

  Measurements measured;
  measured.sample = {.frames = size, .cycles = stages.back().working.end};
  for (const StageResult& stage : stages) {
    append_stage(measured.sample, stage.counters);
    (measured.sample.flits += stage.counters.flits) += stage.weight_flits;
    measured.busy_runs.push_back(stage.counters);
    measured.stages.push_back({.reload_cycles = stage.loading.size(),
                               .batch_cycles = stage.working.size(),
                               .bottleneck = stage_bottleneck(program, schedule, stage),
                               .reload_start = stage.loading.begin,
                               .batch_start = stage.working.begin});
  }
  measured.steady = batch_pace(program, schedule, stages, measured, cycles);
  measured.steady.peak_cycle_pj = meter.peak_cycle_pj();
  measured.steady.energy_curve = meter.curve();
  const Cycle paced = measured.steady.paced_cycles = paced_cycles(program, measured.sample);
  // No jitter is allowed for.
  if (paced >= measured.steady.interval_cycles) hold_to_pace(measured.steady, program.arch, paced);
  return measured;
}

}  // namespace tilecast
