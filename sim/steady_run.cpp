#include "sim/steady_run.hpp"

#include <cmath>
#include <numeric>

#include "program/model/loads.hpp"
#include "program/model/pacing.hpp"
#include "program/model/power_meter.hpp"
#include "sim/chip_core.hpp"
#include "sim/interval.hpp"

namespace tilecast {
namespace {

/// The run ends when the interval's uncertainty is this small a share of it.
constexpr double kCertain = 0.005;
constexpr double kCertainEnoughToChoose = 0.01;
/// Nothing can beat the busiest part, so the first gaps are enough if they are this near to its work and
/// frames hardly overlap.
constexpr double kAtBound = 0.001;
constexpr int64_t kFewFrames = 6;
/// On a crowded mesh the gaps jitter for ever, so after this much work a rougher figure will do.
constexpr int64_t kRoughFlitHops = 20'000'000;
constexpr double kRoughlyCertain = 0.01;
/// It is given up after at least this many frames and four times as many as can be in flight, or sooner after
/// this much work. The interval then counts as unsettled if it is less certain than the last.
constexpr int64_t kPatienceFrames = 256;
constexpr int64_t kPatienceFlitHops = 100'000'000;
constexpr double kSettled = 0.02;

/// A packet may hold the end of one frame and the start of the next, so short frames end unevenly, and more
/// are run.
constexpr double kLeastCycles = 100000;
constexpr double kMostShortFrames = 64;

/// The work of so many frames at that interval, if all parts are as busy as they were between the two.
Counters since(const Counters& before, Counters after, double interval) {
  after.frames -= before.frames;
  const double cycles = interval * static_cast<double>(after.frames);
  const double scale =
      after.cycles > before.cycles ? cycles / static_cast<double>(after.cycles - before.cycles) : 1;
  after.cycles = std::llround(cycles);
  const auto more = [&](int64_t now, int64_t then) -> int64_t {
    return std::llround(scale * static_cast<double>(now - then));
  };
  std::ranges::transform(after.flits.out, before.flits.out, after.flits.out.begin(), more);
  std::ranges::transform(after.flits.injected, before.flits.injected, after.flits.injected.begin(), more);
  for (const UnitId id : after.units.ids()) {
    after.units[id].busy_cycles = more(after.units[id].busy_cycles, before.units[id].busy_cycles);
    after.units[id].blocked_cycles = more(after.units[id].blocked_cycles, before.units[id].blocked_cycles);
  }
  return after;
}

int64_t flits_moved(const PortFlits& flits) {
  return std::accumulate(flits.out.begin(), flits.out.end(), int64_t{0});
}

/// A mapping that is far from its busiest part's work need be known only to a fifth of what it loses beyond
/// 5%.
double trial_certainty(double interval, double busiest) { return (1 - busiest / interval - 0.05) / 5; }

/// Before the pipeline has filled, frames meet less traffic than they will later.
int64_t frames_to_fill(const LoneFrame& lone) {
  const double short_frames =
      std::min(kMostShortFrames, kLeastCycles * lone.overlap / static_cast<double>(lone.counters.cycles));
  return static_cast<int64_t>(
      std::ceil(std::max({static_cast<double>(kFewFrames), lone.overlap, short_frames})));
}

struct EndlessRun {
  IntervalEstimate interval;
  /// After 1, 2, 4, 8... frames, and at the end.
  std::vector<Counters> marks;
  /// With the usual patience, it would have ended there too.
  bool is_full = false;
  double peak_cycle_pj = 0;
  EnergyCurve energy_curve;
};

struct Patience {
  double certain = kCertain;
  int64_t most_flits = std::numeric_limits<int64_t>::max();
  /// A poor mapping takes longest to settle, and waiting for that would leave no time to try others.
  bool is_trial = false;
};

struct EndlessSetup {
  std::function<const LoneFrame&()> lone;
  Patience patience;
  Cycle paced = 0;
  Progress progress;
  /// Set if it runs on another thread, beside the lone frame.
  std::function<void()> poll_aside;
};

/// Offers frames without end, until their interval is known.
EndlessRun run_until_certain(const Program& program, const Schedule& schedule, const EndlessSetup& setup) {
  PowerMeter power(program, schedule);
  SimulationOptions options{.watch_inlets = true, .observer = &power, .paced_cycles = setup.paced};
  IdVector<FlowId, int64_t> frame_bytes;
  for (const Flow& flow : program.stages.front().flows) frame_bytes.push_back(flow.bytes_per_frame());
  IntervalMeter meter(std::move(frame_bytes));
  EndlessRun run;
  const auto is_known = [&](const Counters& counters, Patience with) {
    const LoneFrame& lone = setup.lone();
    const double overlap = lone.overlap;
    const double busiest = static_cast<double>(lone.counters.cycles) / overlap;
    IntervalEstimate& interval = run.interval = meter.estimate(with.is_trial);
    if (counters.frames < kFewFrames && overlap <= 1.5 && 3 * busiest >= kLeastCycles &&
        std::abs(interval.cycles - busiest) <= kAtBound * interval.cycles) {
      interval.uncertainty = std::abs(interval.cycles - busiest);
      return true;
    }
    if (interval.is_exact && static_cast<double>(counters.frames) >= 2 * overlap) return true;
    const int64_t hops = counters.flits.hops(program.mesh);
    const double certain = std::max({with.certain, hops > kRoughFlitHops ? kRoughlyCertain : 0,
                                     with.is_trial ? trial_certainty(interval.cycles, busiest) : 0});
    if (counters.frames >= frames_to_fill(lone) && interval.uncertainty <= certain * interval.cycles)
      return true;
    return (counters.frames >= kFewFrames &&
            (hops > kPatienceFlitHops || flits_moved(counters.flits) > with.most_flits)) ||
           counters.frames >= std::max(kPatienceFrames, 4 * frames_in_flight(overlap));
  };
  options.frames = std::numeric_limits<int64_t>::max();
  options.all_stages = true;
  options.after_frame = [&](const Counters& counters) {
    if (setup.progress)
      setup.progress("interval", static_cast<double>(counters.frames),
                     std::max(frames_to_fill(setup.lone()),
                              static_cast<int64_t>(std::bit_ceil<uint64_t>(counters.frames))));
    meter.add(counters);
    const bool is_last = counters.frames > 1 && is_known(counters, setup.patience);
    const IntervalEstimate own = run.interval;
    run.is_full = is_last && is_known(counters, {});
    if (!run.is_full) run.interval = own;
    if (is_last || std::has_single_bit<uint64_t>(counters.frames)) run.marks.push_back(counters);
    return !is_last;
  };
  if (setup.poll_aside) {
    options.frames_in_flight = frames_in_flight(1);
    options.later_frames_in_flight = [&] { return frames_in_flight(setup.lone().overlap); };
    simulate_aside(program, options, setup.poll_aside);
  } else {
    options.frames_in_flight = frames_in_flight(setup.lone().overlap);
    simulate(program, options);
  }
  run.peak_cycle_pj = power.peak_cycle_pj();
  run.energy_curve = power.curve();
  return run;
}

SteadyRun steady_run_of(const Program& program, const Schedule& schedule, const EndlessRun& run,
                        const EndlessSetup& setup) {
  IntervalEstimate interval = run.interval;
  const std::vector<Counters>& marks = run.marks;
  SteadyState steady;
  steady.settled = interval.uncertainty <= kSettled * interval.cycles;
  steady.uncertainty_cycles = std::llround(interval.uncertainty);
  steady.peak_cycle_pj = run.peak_cycle_pj;
  steady.energy_curve = run.energy_curve;
  // Full packets are a limit too, so an estimate that is just below them is low by chance.
  const Stage& stage = program.stages.front();
  const double links = stage_load(stage, program.arch, schedule.floor.topology).links;
  if (links <= interval.cycles + std::max(interval.uncertainty, kCertain * interval.cycles))
    interval.cycles = std::max(interval.cycles, links);
  const auto is_early = [last = marks.back().frames](const Counters& mark) {
    return 2 * mark.frames <= last;
  };
  Counters busy_run =
      since(*std::find_if(marks.rbegin(), marks.rend(), is_early), marks.back(), interval.cycles);
  steady.bottleneck = find_bottleneck(program, stage, busy_run);
  // Frames that are catching up end closer together than the busiest part can keep up for long.
  steady.interval_cycles =
      std::max<Cycle>({1, std::llround(interval.cycles), std::llround(steady.bottleneck.cycles_per_frame)});
  hold_to_pace(steady, program.arch, setup.paced);
  return {std::move(steady), std::move(busy_run), setup.lone().counters};
}

SteadyRun run_in_full(const Program& program, const EndlessSetup& setup) {
  const Schedule schedule(program);
  return steady_run_of(program, schedule, run_until_certain(program, schedule, setup), setup);
}

}  // namespace

LoneFrame::LoneFrame(const Program& program, Counters of_frame)
    : counters(std::move(of_frame)),
      overlap(1 / find_bottleneck(program, program.stages.front(), counters).utilization) {}

int64_t frames_in_flight(double overlap) { return 3 * static_cast<int64_t>(std::ceil(overlap)) + 2; }

SteadyRun find_steady_state(const Program& program, const LoneFrame& lone, Cycle paced,
                            const Progress& progress) {
  return run_in_full(
      program, {.lone = [&]() -> const LoneFrame& { return lone; }, .paced = paced, .progress = progress});
}

BriefRun find_steady_state_briefly(const Program& program, const Schedule& schedule, const LoneFrame& lone,
                                   int64_t most_flits) {
  const EndlessSetup setup{
      .lone = [&]() -> const LoneFrame& { return lone; },
      .patience = {.certain = kCertainEnoughToChoose, .most_flits = most_flits, .is_trial = true}};
  const EndlessRun run = run_until_certain(program, schedule, setup);
  return {std::max(run.interval.cycles,
                   stage_load(program.stages.front(), program.arch, schedule.floor.topology).pace()),
          flits_moved(lone.counters.flits) + flits_moved(run.marks.back().flits),
          run.is_full ? std::optional(steady_run_of(program, schedule, run, setup)) : std::nullopt};
}

SteadyRunAside::SteadyRunAside(const Program& program) {
  const std::shared_future<LoneFrame> lone = lone_.get_future();
  const EndlessSetup setup{.lone = [lone]() -> const LoneFrame& { return lone.get(); },
                           .progress =
                               [this](std::string_view /*task*/, double done, int64_t total) {
                                 total_ = total;
                                 done_ = done;
                               },
                           .poll_aside =
                               [this] {
                                 if (is_dropped_) throw Interrupted();
                               }};
  result_ = std::async(run_in_full, std::cref(program), setup);
}

SteadyRunAside::~SteadyRunAside() {
  is_dropped_ = true;
  // The run may be waiting for the lone frame.
  lone_ = {};
}

SteadyRun SteadyRunAside::wait(const Progress& progress) {
  for (bool is_over = false; !is_over;) {
    check_interrupt();
    is_over = result_.wait_for(std::chrono::milliseconds(20)) != std::future_status::timeout;
    if (const double done = done_; progress && done > 0) progress("interval", done, total_);
  }
  return result_.get();
}

}  // namespace tilecast
