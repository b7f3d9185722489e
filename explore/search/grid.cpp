#include "explore/search/grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/text.hpp"

namespace tilecast {

Grid::Grid(const std::vector<std::vector<std::string>>& values) {
  for (const std::vector<std::string>& words : values) {
    Order& order = orders_.emplace_back();
    std::vector<double> sizes(words.size(), 1);
    for (size_t index = 0; index < words.size(); ++index) {
      for (const std::string& side : split(words[index], 'x')) {
        const double number = parse_real(side).value_or(NAN);
        order.is_numeric &= std::isfinite(number);
        sizes[index] *= number;
      }
    }
    order.sorted.resize(words.size());
    std::iota(order.sorted.begin(), order.sorted.end(), 0);
    if (order.is_numeric)
      std::ranges::stable_sort(order.sorted, {}, [&](int64_t index) { return sizes[index]; });
    order.ranks.resize(words.size());
    for (int64_t rank = 0; rank < std::ssize(words); ++rank) order.ranks[order.sorted[rank]] = rank;
  }
}

double Grid::size() const {
  double size = 1;
  for (const Order& order : orders_) size *= static_cast<double>(order.sorted.size());
  return size;
}

std::vector<Picks> Grid::all() const {
  std::vector<Picks> chips(static_cast<size_t>(size()));
  for (int64_t number = 0; number < std::ssize(chips); ++number) {
    int64_t rest = number;
    for (const Order& order : orders_) {
      chips[number].push_back(rest % std::ssize(order.sorted));
      rest /= std::ssize(order.sorted);
    }
  }
  return chips;
}

std::vector<Picks> Grid::spread(int64_t count, Random& random) const {
  std::vector<Picks> chips(count);
  for (const Order& order : orders_) {
    for (int64_t index = 0; index < count; ++index) {
      const double place = (static_cast<double>(index) + random.unit()) / static_cast<double>(count);
      const auto rank = static_cast<int64_t>(place * static_cast<double>(order.sorted.size()));
      chips[index].push_back(order.sorted[std::min(rank, std::ssize(order.sorted) - 1)]);
      std::swap(chips[index].back(), chips[random.below(index + 1)].back());
    }
  }
  return chips;
}

void Grid::move(Picks& picks, size_t axis, Random& random) const {
  constexpr double kJumpShare = 0.2;
  const Order& order = orders_[axis];
  const int64_t size = std::ssize(order.sorted);
  if (!order.is_numeric || random.unit() < kJumpShare) {
    picks[axis] = random.below(size);
    return;
  }
  const int64_t step = random.between(1, std::max<int64_t>(1, size / 8)) * (random.below(2) == 0 ? -1 : 1);
  picks[axis] = order.sorted[std::clamp<int64_t>(order.ranks[picks[axis]] + step, 0, size - 1)];
}

Features Grid::features(const Picks& picks) const {
  constexpr size_t kMostKinds = 16;
  Features features;
  for (size_t axis = 0; axis < axes(); ++axis) {
    const Order& order = orders_[axis];
    const size_t size = order.sorted.size();
    if (order.is_numeric || size <= 2 || size > kMostKinds) {
      features.push_back(static_cast<double>(order.ranks[picks[axis]]) /
                         std::max(1.0, static_cast<double>(size) - 1));
    } else {
      for (int64_t value = 0; value < std::ssize(order.sorted); ++value)
        features.push_back(value == picks[axis] ? 1 : 0);
    }
  }
  return features;
}

}  // namespace tilecast
