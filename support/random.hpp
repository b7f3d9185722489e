#pragma once

#include <cstdint>

namespace tilecast {

/// SplitMix64 (Steele, Lea and Flood, 2014). The standard distributions differ between libraries;
/// these draws are the same on every machine.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15ULL;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9ULL;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebULL;
    return mixed ^ (mixed >> 31);
  }
  /// From 0 to `count` - 1, for a count below 2^32.
  int64_t below(int64_t count) { return static_cast<int64_t>(((next() >> 32) * count) >> 32); }
  /// Both ends included.
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  /// In [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  /// A mean of 0 and a variance of 1, as the sum of twelve uniform draws. Logarithms would differ between
  /// libraries.
  double normal() {
    int64_t sum = 0;
    for (int draw = 0; draw < 3; ++draw) {
      const uint64_t bits = next();
      sum += static_cast<int64_t>((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) +
                                  (bits >> 48));
    }
    return static_cast<double>(sum - 6 * 0xffff) * 0x1p-16;
  }
  /// Draws of their own for part `number` of what this one is for.
  Random branch(uint64_t number) const { return Random(Random(state_ ^ Random(number).next()).next()); }

 private:
  uint64_t state_;
};

}  // namespace tilecast
