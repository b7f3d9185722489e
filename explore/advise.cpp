// run --advise: simulates the likely remedies and savings, and keeps those that come true.
#include "driver/commands/advise.hpp"

#include <cmath>
#include <set>

#include "arch/load.hpp"
#include "arch/soundness.hpp"
#include "explore/sweep/point.hpp"
#include "explore/sweep/workers.hpp"
#include "program/model/pacing.hpp"
#include "report/advice/remedies.hpp"

namespace tilecast {
namespace {

/// Less than this is within the mapper's noise, as a gain and as a loss.
constexpr double kNoise = 1.02;
/// If no remedy gains this much, another part is nearly as busy, and pairs of remedies are tried.
constexpr double kGoodGain = 1.1;
constexpr size_t kMostPairs = 3;
/// A saving must take this share off the area or the energy.
constexpr double kLeastSaving = 0.005;

struct Trial {
  TriedRemedy tried;
  /// Why it cannot be advised, whatever its figures.
  std::string fault;
  /// The likeliest remedy for its own bottleneck.
  Remedy next;
};

/// The later one's value wins where both set a key.
Remedy both(Remedy first, const Remedy& second, const std::string& what) {
  for (const std::string& setting : second.settings) {
    const std::string key = setting.substr(0, setting.find('=') + 1);
    std::erase_if(first.settings, [&](const std::string& other) { return other.starts_with(key); });
    first.settings.push_back(setting);
  }
  return {what, first.settings};
}

class Adviser {
 public:
  Adviser(const Request& request, const Workload& workload, const Analysis& analysis)
      : request_(request), workload_(workload), analysis_(analysis), measured_(*analysis.measured) {}

  Advice run() const {
    Advice advice;
    if (measured_.steady.interval_cycles == 0) return advice;
    for (const Trial& trial : try_remedies()) {
      if (trial.fault.empty() && trial.tried.gain >= kNoise) {
        advice.faster.push_back(trial.tried);
      } else {
        advice.rejected.push_back(fmt::format(
            "{}: {}", remedy_text(trial.tried.remedy),
            trial.fault.empty() ? fmt::format("it is {:.2f} times as fast", trial.tried.gain) : trial.fault));
      }
    }
    // Of those that gain the same to a percent, the smallest chip is the best.
    std::ranges::stable_sort(advice.faster, {}, [](const TriedRemedy& tried) {
      return std::pair(-std::round(100 * std::log(tried.gain)), tried.area_mm2);
    });
    advice.smaller = try_savings();
    return advice;
  }

 private:
  PointResult simulate(const Remedy& remedy, Cache& cache) const {
    Arch arch = analysis_.program.arch;
    for (const std::string& setting : remedy.settings) apply_setting(arch, setting);
    // This is the one key of a chip that the converter reads.
    std::optional<Workload> again;
    if (arch.mapping.host_operators != analysis_.program.arch.mapping.host_operators) {
      Request request = request_;
      extend(request.settings, remedy.settings);
      request.progress = {};
      again = convert_request(request, Purpose::kTimingOnly);
    }
    std::vector<std::string> notes;
    std::optional<SteadyRun> trial;
    const Program program = map_workload(again ? *again : workload_, arch, notes, cache, &trial);
    const Measurements measured = run_program(program, 1, std::nullopt, {}, nullptr, trial);
    const Analysis analysis(program, &measured);
    const RunFacts facts{.problems = faults_of(analysis)};
    PointResult result = PointResult::of(analysis, facts);
    result.figures["faults"] = std::to_string(facts.problems.size());
    if (const std::vector<Remedy> next = likely_remedies(analysis); !next.empty())
      result.figures["next"] = next[0].what + "\n" + join(next[0].settings, "\n");
    return result;
  }

  /// The problems that come of the chip's keys, and not of the model's values.
  static std::vector<Problem> faults_of(const Analysis& analysis) {
    std::vector<Problem> problems = chip_problems(analysis.program.arch, analysis.hardware);
    extend(problems, target_problems(analysis.program, *analysis.measured));
    return problems;
  }

  Trial trial_of(const Remedy& remedy, PointResult result) const {
    Trial trial{.tried = {remedy}, .fault = result.error};
    if (!trial.fault.empty()) return trial;
    const auto number = [&](const char* name) { return result.number(name).value_or(0); };
    if (number("faults") > static_cast<double>(faults_of(analysis_).size()))
      trial.fault = result.figures["problems"];
    const bool by_latency = analysis_.program.arch.mapping.objective == Objective::kLatency;
    trial.tried = {.remedy = remedy,
                   .interval_cycles = std::llround(number("interval_cycles")),
                   .latency_cycles = std::llround(number("latency_cycles")),
                   .energy_uj = number("energy_uj"),
                   .area_mm2 = number("area_mm2"),
                   .power_w = number("power_w"),
                   .gain = static_cast<double>(by_latency ? measured_.latency_cycles
                                                          : measured_.steady.interval_cycles) /
                           std::max(1.0, number(by_latency ? "latency_cycles" : "interval_cycles")),
                   .bottleneck = result.figures["bottleneck.name"]};
    const std::vector<std::string> next = split(result.figures["next"], '\n');
    if (next.size() > 1) trial.next = {next[0], {next.begin() + 1, next.end()}};
    return trial;
  }

  std::vector<Trial> try_all(const char* task, const std::vector<Remedy>& remedies) const {
    Cache cache = cache_of(request_);
    cache.keeps_programs = false;
    std::vector<Trial> trials(remedies.size());
    double done = 0;
    run_in_workers(
        remedies.size(), usable_cores(),
        [&](size_t index) { return catching([&] { return simulate(remedies[index], cache); }); },
        [&](size_t index, const PointResult& result) {
          trials[index] = trial_of(remedies[index], result);
          if (request_.progress) request_.progress(task, ++done, std::ssize(remedies));
        });
    return trials;
  }

  std::vector<Trial> try_remedies() const {
    std::vector<Trial> trials = try_all("remedies", likely_remedies(analysis_));
    std::ranges::stable_sort(trials, std::greater<>(),
                             [](const Trial& trial) { return trial.fault.empty() ? trial.tried.gain : 0; });
    if (trials.empty() || trials.front().tried.gain >= kGoodGain) return trials;
    std::vector<Remedy> pairs;
    for (const Trial& trial : trials) {
      const Remedy& first = trial.tried.remedy;
      if (trial.fault.empty() && !trial.next.settings.empty() && trial.next.what != first.what &&
          pairs.size() < kMostPairs)
        pairs.push_back(both(first, trial.next, first.what + " and " + trial.next.what));
    }
    extend(trials, try_all("pairs of remedies", pairs));
    return trials;
  }

  bool saves_at_no_loss(const Trial& trial) const {
    const TriedRemedy& tried = trial.tried;
    const double area = tried.area_mm2 / analysis_.costs.area_mm2.total();
    const double energy = tried.energy_uj / analysis_.costs.energy_uj.total();
    const auto holds = [](int64_t after, int64_t before) {
      return static_cast<double>(after) <= kNoise * static_cast<double>(before);
    };
    return trial.fault.empty() && holds(tried.interval_cycles, measured_.steady.interval_cycles) &&
           holds(tried.latency_cycles, measured_.latency_cycles) && std::max(area, energy) <= kNoise &&
           std::min(area, energy) <= 1 - kLeastSaving;
  }

  /// The boldest step that holds for each part, and all of those at once if that holds too.
  std::vector<TriedRemedy> try_savings() const {
    std::vector<TriedRemedy> savings;
    for (std::vector<Remedy> left = likely_savings(analysis_); !left.empty();) {
      std::vector<Remedy> boldest;
      std::set<std::string> parts;
      std::erase_if(left, [&](const Remedy& remedy) {
        const bool is_first = parts.insert(remedy.what).second;
        if (is_first) boldest.push_back(remedy);
        return is_first;
      });
      for (const Trial& trial : try_all("savings", boldest)) {
        if (!saves_at_no_loss(trial)) continue;
        savings.push_back(trial.tried);
        std::erase_if(left, [&](const Remedy& remedy) { return remedy.what == trial.tried.remedy.what; });
      }
    }
    if (savings.size() > 1) {
      Remedy all;
      for (const TriedRemedy& saving : savings) all = both(all, saving.remedy, "all of these at once");
      if (const Trial trial = try_all("savings", {all}).front(); saves_at_no_loss(trial))
        savings.push_back(trial.tried);
    }
    std::ranges::stable_sort(savings, {}, &TriedRemedy::area_mm2);
    return savings;
  }

  const Request& request_;
  const Workload& workload_;
  const Analysis& analysis_;
  const Measurements& measured_;
};

}  // namespace

Advice advise(const Request& request, const Workload& workload, const Analysis& analysis) {
  return Adviser(request, workload, analysis).run();
}

}  // namespace tilecast
