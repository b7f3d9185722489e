#include "frontend/quantizer/scale_axis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tilecast {
namespace {

struct Fit {
  int64_t axis = 0;
  bool is_on_grid = true;
  /// Every channel uses at least half of its codes and no more than all, as a scale from its peak gives, even
  /// one that is rounded up to a power of two.
  bool is_in_range = true;
  /// The deviation of the logarithm of that share, from channel to channel.
  double scatter = 0;
};

Fit fit_along(const Quantization& grid, const std::vector<float>& numbers, const Shape& shape, int64_t axis) {
  const AroundAxis around(shape, axis);
  const CodeRange codes = grid.codes();
  Fit fit{axis};
  std::vector<double> shares(around.size);
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    const int64_t channel = i / around.inner % around.size;
    const double steps = numbers[i] / grid.scales[channel];
    fit.is_on_grid = fit.is_on_grid && std::abs(steps - std::nearbyint(steps)) < 1e-3;
    const int32_t zero = grid.zero_points[channel];
    shares[channel] = std::max(
        shares[channel], std::abs(steps) / std::max(1, steps < 0 ? zero - codes.low : codes.high - zero));
  }
  std::erase(shares, 0);
  fit.is_in_range = std::ranges::all_of(shares, [](double share) { return share > 0.45 && share < 1.1; });
  for (double& share : shares) share = std::log(share);
  const auto count = static_cast<double>(std::max<size_t>(1, shares.size()));
  const double mean = std::accumulate(shares.begin(), shares.end(), 0.0) / count;
  for (const double share : shares) fit.scatter += (share - mean) * (share - mean) / count;
  fit.scatter = std::sqrt(fit.scatter);
  return fit;
}

}  // namespace

std::optional<int64_t> find_scale_axis(const Quantization& grid, const Tensor& numbers,
                                       std::vector<int64_t> axes) {
  constexpr double kClearlyLess = 1.0 / 3;
  std::erase_if(axes, [&](int64_t axis) { return numbers.shape()[axis] != std::ssize(grid.scales); });
  if (axes.empty()) return std::nullopt;
  const auto is_even = [](const auto& list) { return std::ranges::count(list, list[0]) == std::ssize(list); };
  if (axes.size() == 1 || (is_even(grid.scales) && is_even(grid.zero_points))) return axes[0];
  const std::vector<float> values = numbers.to<float>();
  std::vector<Fit> fits;
  for (const int64_t axis : axes) fits.push_back(fit_along(grid, values, numbers.shape(), axis));
  for (const auto holds : {&Fit::is_on_grid, &Fit::is_in_range}) {
    if (std::ranges::count(fits, true, holds) == 1) return std::ranges::find(fits, true, holds)->axis;
  }
  std::ranges::sort(fits, {}, &Fit::scatter);
  return fits[0].scatter < kClearlyLess * fits[1].scatter ? std::optional(fits[0].axis) : std::nullopt;
}

}  // namespace tilecast
