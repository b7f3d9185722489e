#include "frontend/quantizer/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tilecast {

void Histogram::add(std::span<const float> values) {
  const double per_unit = whole_.high > whole_.low ? kBins / (double{whole_.high} - whole_.low) : 0;
  for (const float value : values) {
    const auto bin =
        static_cast<int64_t>(std::clamp((double{value} - whole_.low) * per_unit, 0.0, kBins - 1.0));
    zeros_ += value == 0 ? 1 : 0;
    counts_[bin] += value == 0 ? 0 : 1;
  }
}

Interval Histogram::by_percentile(double percent) const {
  const double spare =
      static_cast<double>(std::accumulate(counts_.begin(), counts_.end(), zeros_)) * (1 - percent / 100);
  const auto bins_within = [&](auto first, auto end) {
    int64_t sum = 0;
    return static_cast<double>(
        std::find_if(first, end, [&](int64_t count) { return static_cast<double>(sum += count) > spare; }) -
        first);
  };
  const Interval kept{
      static_cast<float>(std::min(0.0, place(bins_within(counts_.begin(), counts_.end())))),
      static_cast<float>(std::max(0.0, place(kBins - bins_within(counts_.rbegin(), counts_.rend()))))};
  // A tensor that is nearly all zeros must not lose the rest.
  return kept.high > kept.low ? kept : whole_;
}

double Histogram::squared_error(const Quantization& grid) const {
  const Interval reach = interval_of(grid);
  const double scale = grid.scales[0];
  double sum = 0;
  for (int64_t bin = 0; bin < kBins; ++bin) {
    if (counts_[bin] == 0) continue;
    const double value = place(static_cast<double>(bin) + 0.5);
    const double error =
        value - std::clamp<double>(std::nearbyint(value / scale) * scale, reach.low, reach.high);
    sum += static_cast<double>(counts_[bin]) * error * error;
  }
  return sum;
}

/// Of the values as clipped, from the same with each code's count spread evenly over its bins that have any.
double Histogram::divergence(const Quantization& grid) const {
  const CodeRange codes = grid.codes();
  std::vector<std::vector<double>> by_code(codes.high - codes.low + 1);
  double below = 0;
  double above = 0;
  double inside = 0;
  for (int64_t bin = 0; bin < kBins; ++bin) {
    const auto count = static_cast<double>(counts_[bin]);
    const double code =
        std::nearbyint(place(static_cast<double>(bin) + 0.5) / grid.scales[0]) + grid.zero_points[0];
    (code < codes.low ? below : code > codes.high ? above : inside) += count;
    if (count > 0 && code >= codes.low && code <= codes.high)
      by_code[static_cast<size_t>(code - codes.low)].push_back(count);
  }
  if (inside == 0) return HUGE_VAL;
  const double total = below + inside + above;
  double sum = 0;
  for (std::vector<double>& bins : by_code) {
    constexpr double kNearlyNone = 1e-4;
    const double mean =
        bins.empty() ? kNearlyNone
                     : std::accumulate(bins.begin(), bins.end(), 0.0) / static_cast<double>(bins.size());
    bins.resize(std::max<size_t>(1, bins.size()));
    if (&bins == &by_code.front()) bins.front() += below;
    if (&bins == &by_code.back()) bins.back() += above;
    for (const double count : bins)
      sum += count > 0 ? count / total * std::log(count / total * inside / mean) : 0;
  }
  return sum;
}

/// Draws in one end at a time; both together if the grid is symmetric.
Interval Histogram::search(Encoding encoding, double (Histogram::*cost)(const Quantization&) const) const {
  constexpr int kSteps = 100;
  constexpr int kFewest = 4;
  Interval best = whole_;
  encoding.interval = best;
  double least = (this->*cost)(activation_grid(encoding));
  const float peak = std::max(-whole_.low, whole_.high);
  for (int round = 0; round < (encoding.symmetric || whole_.low == 0 ? 1 : 4); ++round) {
    for (int kept = kSteps; kept >= kFewest; --kept) {
      const float share = static_cast<float>(kept) / kSteps;
      encoding.interval = encoding.symmetric ? Interval{std::max(whole_.low, -peak * share),
                                                        std::min(whole_.high, peak * share)}
                          : round % 2 == 0   ? Interval{best.low, whole_.high * share}
                                             : Interval{whole_.low * share, best.high};
      const double tried = (this->*cost)(activation_grid(encoding));
      if (tried >= least) continue;
      least = tried;
      best = *encoding.interval;
    }
  }
  return best;
}

Interval Histogram::by_least_error(const Encoding& encoding) const {
  return search(encoding, &Histogram::squared_error);
}

Interval Histogram::by_entropy(const Encoding& encoding) const {
  return search(encoding, &Histogram::divergence);
}

}  // namespace tilecast
