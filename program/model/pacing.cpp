#include "program/model/pacing.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tilecast {
namespace {

/// As slow as mapping.frames_per_second can be.
constexpr double kLongestGapUs = 1e8;

Cycle cycles_for_rate(const Arch& arch) {
  const std::optional<double> rate = arch.mapping.frames_per_second;
  return rate ? static_cast<Cycle>(arch.clock_mhz * 1e6 / *rate * (1 + 1e-12)) : 0;
}

/// Absent if no rate is slow enough.
std::optional<Cycle> cycles_for_cap(const Arch& arch, const PowerLaw& law) {
  if (!arch.mapping.power_w) return 0;
  const double spare_w = *arch.mapping.power_w - law.idle_w;
  if (spare_w <= 0 || law.frame_uj / spare_w > kLongestGapUs) return std::nullopt;
  return static_cast<Cycle>(law.frame_uj / spare_w * arch.clock_mhz) + 1;
}

}  // namespace

Cycle paced_cycles(const Arch& arch, const PowerLaw& law) {
  return std::max(cycles_for_rate(arch), cycles_for_cap(arch, law).value_or(0));
}

Cycle paced_cycles(const Program& program, const Counters& sample) {
  return program.arch.mapping.has_target() ? paced_cycles(program.arch, power_law(program, sample)) : 0;
}

void hold_to_pace(SteadyState& steady, const Arch& arch, Cycle paced) {
  // Frames that start evenly still end with some jitter, but the busiest part's work is exact.
  constexpr double kJitter = 1.005;
  steady.paced_cycles = paced;
  const auto pace = static_cast<double>(paced);
  if (static_cast<double>(steady.interval_cycles) > kJitter * pace ||
      steady.bottleneck.cycles_per_frame > pace)
    return;
  const bool is_rate = paced == cycles_for_rate(arch);
  steady.interval_cycles = paced;
  steady.bottleneck = {
      .kind = BottleneckKind::kHost,
      .name = fmt::format("the pace that mapping.{} sets", is_rate ? "frames_per_second" : "power_w"),
      .utilization = 1,
      .cycles_per_frame = pace,
      .advice = is_rate ? "Raise mapping.frames_per_second."
                        : "Raise mapping.power_w, or lower the energy of a frame."};
}

std::vector<Problem> target_problems(const Program& program, const Measurements& measured) {
  const Arch& arch = program.arch;
  if (!arch.mapping.has_target() || measured.steady.interval_cycles == 0) return {};
  const PowerLaw law = power_law(program, measured.sample);
  const std::optional<Cycle> capped = cycles_for_cap(arch, law);
  const Cycle wanted = cycles_for_rate(arch);
  std::vector<std::string> messages;
  if (!capped)
    messages.push_back(fmt::format(
        "mapping.power_w is {}, but the chip draws {:.4g} W while it does nothing; raise it, or choose a "
        "smaller mesh, clock_mhz or technology.volts",
        arch.mapping.power_w.value_or(0), law.idle_w));
  const double rate = arch.clock_mhz * 1e6 / static_cast<double>(measured.steady.interval_cycles);
  if (arch.mapping.frames_per_second && measured.steady.interval_cycles > wanted) {
    const std::string cause =
        measured.steady.interval_cycles == capped
            ? fmt::format("mapping.power_w allows {:.6g}; lower it, or raise that to {:.4g}", rate,
                          law.watts(std::max<Cycle>(1, wanted), arch.clock_mhz) * 1.001)
            : fmt::format("the chip reaches {:.6g}; lower it, or relieve {}{}", rate,
                          measured.steady.bottleneck.name,
                          arch.mapping.replicate ? "" : ", as mapping.replicate may");
    messages.push_back(
        fmt::format("mapping.frames_per_second is {}, but {}", *arch.mapping.frames_per_second, cause));
  }
  std::vector<Problem> problems(messages.size());
  std::ranges::transform(messages, problems.begin(), [](const std::string& message) {
    return Problem{"contradiction", message};
  });
  return problems;
}

}  // namespace tilecast
