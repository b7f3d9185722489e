// A change of the chip's keys, and what it was found to give.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilecast {

struct Remedy {
  /// As in "widen the links".
  std::string what;
  /// "KEY=VALUE", as --set takes them.
  std::vector<std::string> settings;
};

struct TriedRemedy {
  Remedy remedy;
  int64_t interval_cycles = 0;
  int64_t latency_cycles = 0;
  double energy_uj = 0;
  double area_mm2 = 0;
  double power_w = 0;
  /// How many times as fast it is, by mapping.objective.
  double gain = 1;
  std::string bottleneck;
};

/// What --advise found. Each list has its best first.
struct Advice {
  std::vector<TriedRemedy> faster;
  std::vector<TriedRemedy> smaller;
  /// The remedies that gained nothing, could not run or brought a problem, each with that reason.
  std::vector<std::string> rejected;
};

}  // namespace tilecast
