// The shape of a design space, as far as a search needs it: no key's meaning, only its values' order.
#pragma once

#include <string>
#include <vector>

#include "explore/search/surrogate.hpp"

namespace tilecast {

/// A chip, as the number of a value of each axis.
using Picks = std::vector<int64_t>;

class Grid {
 public:
  /// The values of an axis have an order if all are numbers, or sizes such as 4x8.
  explicit Grid(const std::vector<std::vector<std::string>>& values);

  size_t axes() const { return orders_.size(); }
  double size() const;
  /// Only for a small grid.
  std::vector<Picks> all() const;
  /// A Latin hypercube: each axis has each part of its range equally often. Chips may repeat.
  std::vector<Picks> spread(int64_t count, Random& random) const;
  /// Another value of that axis: mostly a near one, if they have an order.
  void move(Picks& picks, size_t axis, Random& random) const;
  Features features(const Picks& picks) const;

 private:
  struct Order {
    /// The numbers of the values from the least up, and each value's place in that.
    std::vector<int64_t> sorted;
    std::vector<int64_t> ranks;
    bool is_numeric = true;
  };

  std::vector<Order> orders_;
};

}  // namespace tilecast
