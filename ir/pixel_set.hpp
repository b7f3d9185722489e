#pragma once

#include "support/basics.hpp"

namespace tilecast {

/// The pixels of a frame whose number modulo `period` is in `phases`. By default, all.
struct PixelSet {
  int64_t period = 1;
  Range phases = {0, 1};

  bool has(int64_t pixel) const {
    return period == 1 || phases.contains({pixel % period, pixel % period + 1});
  }
  /// How many members are below `pixel`.
  int64_t below(int64_t pixel) const {
    return pixel / period * phases.size() +
           std::clamp<int64_t>(pixel % period - phases.begin, 0, phases.size());
  }
  int64_t member(int64_t index) const {
    return period == 1 ? index : index / phases.size() * period + phases.begin + index % phases.size();
  }
  bool is_all() const { return phases.size() == period; }
  auto operator<=>(const PixelSet&) const = default;
};

}  // namespace tilecast
