#include "sim/generation.hpp"

#include "program/model/power_meter.hpp"

namespace tilecast {
namespace {

/// Where stages take turns, as much of the prompt as the memories have room for goes through each at once, so
/// that weights are loaded once for it.
Program with_prompt_batch(Program program, int64_t tokens) {
  for (int64_t& batch = program.arch.mapping.batch = tokens; batch > 1; batch = ceil_div(batch, 2)) {
    const Schedule schedule(program);
    const MemoryMap& map = schedule.map;
    if (std::ranges::equal(map.used_bytes, map.memories,
                           [](int64_t used, const Memory& memory) { return used <= memory.bytes(); }))
      break;
  }
  return program;
}

struct TextRun {
  Counters counters;
  /// Of each frame.
  std::vector<Cycle> ends;
};

TextRun run_text(const Program& program, SimulationOptions options, const std::function<bool()>& stops = {}) {
  TextRun run;
  bool has_stopped = false;
  const bool has_turns = takes_turns(program);
  options.all_stages = true;
  options.frames_in_flight = options.prompt_frames;
  options.after_frame = [&](const Counters& counters) {
    if (has_stopped) return true;
    run.ends.push_back(counters.cycles);
    has_stopped = stops && counters.frames >= options.prompt_frames && stops();
    // A stage's counts come only when it is over.
    return !has_stopped || has_turns;
  };
  options.after_stage = [&](const StageResult& result) {
    return !has_stopped || result.stage + 1 < program.stages.size();
  };
  run.counters = simulate(program, options);
  return run;
}

}  // namespace

Measurements measure_generation(const Program& program, HostValues* values,
                                const std::function<bool()>& stops, const Progress& progress,
                                Observer* observer) {
  const Prompt prompt = program.prompt.value_or(Prompt());
  const int64_t length = std::ssize(prompt.tokens);
  const Program batched = with_prompt_batch(program, takes_turns(program) ? length : 1);
  const Schedule schedule(batched);
  PowerMeter meter(batched, schedule);
  const auto report = [&](double frames) {
    if (progress) progress("tokens", frames, prompt.fed_tokens());
  };
  const TextRun run = run_text(batched,
                               {.frames = prompt.fed_tokens(),
                                .values = values,
                                .while_sending = report,
                                .observer = observer != nullptr ? observer : &meter,
                                .prompt_frames = length},
                               stops);
  if (observer != nullptr)
    run_text(batched, {.frames = std::ssize(run.ends), .observer = &meter, .prompt_frames = length});

  Generation generation{.prefill_cycles = run.ends[length - 1],
                        .prompt_batch = takes_turns(program) ? batched.arch.mapping.batch : length};
  for (size_t token = length; token < run.ends.size(); ++token)
    generation.token_cycles.push_back(run.ends[token] - run.ends[token - 1]);
  // The token before it is run too, since loading for one overlaps the work for that.
  for (const int64_t context : prompt.contexts) {
    const std::vector<Cycle> ends =
        run_text(program, {.frames = 2, .first_frame = context - 2, .prompt_frames = 1}).ends;
    generation.context_cycles.push_back(ends[1] - ends[0]);
  }

  Measurements measured = measure_one_by_one(program, progress);
  SteadyState& steady = measured.steady;
  const int64_t steps = std::ssize(generation.token_cycles);
  steady.interval_cycles =
      steps > 0 ? (run.ends.back() - generation.prefill_cycles + steps / 2) / steps : measured.latency_cycles;
  steady.bottleneck.utilization =
      std::min(1.0, steady.bottleneck.cycles_per_frame / static_cast<double>(steady.interval_cycles));
  steady.peak_cycle_pj = meter.peak_cycle_pj();
  steady.energy_curve = meter.curve();
  measured.run = run.counters;
  measured.run.frames = std::ssize(run.ends);
  measured.run.cycles = run.ends.back();
  measured.generation = std::move(generation);
  return measured;
}

}  // namespace tilecast
