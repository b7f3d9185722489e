#pragma once

#include <vector>

#include "sim/network/terminal.hpp"

namespace tilecast {

/// A count whose coming rises are already known. Most questions are answered without reading those.
class TimedCount {
 public:
  explicit TimedCount(int64_t count = 0) : count_(count), total_(count) {}

  void add(int64_t more, Cycle cycle) {
    if (cycle < last_cycle_ || size_ == room_) [[unlikely]]
      return insert(more, cycle);
    rise(size_++) = {total_ += more, cycle};
    last_cycle_ = cycle;
    next_cycle_ = std::min(next_cycle_, cycle);
  }
  /// `now` must never fall.
  int64_t at(Cycle now) {
    if (next_cycle_ <= now) pass_to(now);
    return count_;
  }
  /// When it will have reached `count`: 0 if `at` has given as much, and kNever if that is not known yet.
  Cycle reaches(int64_t count) const {
    if (total_ < count) return kNever;
    if (count_ >= count) return 0;
    uint32_t index = 0;
    while (rises_[(first_ + index) & (room_ - 1)].count < count) ++index;
    return rises_[(first_ + index) & (room_ - 1)].cycle;
  }

 private:
  struct Rise {
    int64_t count;
    Cycle cycle;
  };

  Rise& rise(uint32_t index) { return rises_[(first_ + index) & (room_ - 1)]; }
  void insert(int64_t more, Cycle cycle);
  void pass_to(Cycle now);

  /// Before the first rise, and after the last.
  int64_t count_;
  int64_t total_;
  Cycle next_cycle_ = kNever;
  Cycle last_cycle_ = 0;
  /// The rises are a ring, whose room is a power of two.
  uint32_t first_ = 0;
  uint32_t size_ = 0;
  uint32_t room_ = 0;
  std::vector<Rise> rises_;
};

}  // namespace tilecast
