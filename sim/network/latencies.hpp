#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "program/measurements.hpp"

namespace tilecast {

/// A histogram of fixed size: exact below 1,024 cycles, and within 0.2% above.
class Latencies {
 public:
  void add(Cycle latency, int64_t packets = 1) {
    const int shift = std::max<int>(0, static_cast<int>(std::bit_width<uint64_t>(latency)) - kBits);
    buckets_[(Cycle{shift} << kBits) + (latency >> shift)] += packets;
    count_ += packets;
    sum_ += static_cast<double>(latency) * static_cast<double>(packets);
    max_ = std::max(max_, latency);
  }

  int64_t count() const { return count_; }
  Cycle max() const { return max_; }
  double mean() const { return count_ == 0 ? 0 : sum_ / static_cast<double>(count_); }
  /// The least latency that this share of the packets do not pass.
  Cycle percentile(double share) const {
    auto wanted = static_cast<int64_t>(std::ceil(share * static_cast<double>(count_)));
    Cycle bucket = 0;
    while ((wanted -= buckets_[bucket]) > 0) ++bucket;
    return (bucket & ((1 << kBits) - 1)) << (bucket >> kBits);
  }

 private:
  static constexpr int kBits = 10;

  std::vector<int64_t> buckets_ = std::vector<int64_t>((64 - kBits) << kBits);
  int64_t count_ = 0;
  double sum_ = 0;
  Cycle max_ = 0;
};

}  // namespace tilecast
