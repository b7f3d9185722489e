#pragma once

#include <array>
#include <bit>
#include <queue>
#include <vector>

#include "sim/network/terminal.hpp"

namespace tilecast {

/// Numbers that fall due in given cycles. Most are near, and take a few instructions in a wheel; the rest
/// wait in a heap.
class Calendar {
 public:
  /// kNever if it is empty.
  Cycle next() const { return next_; }

  /// `cycle` must not be before that of the last item taken.
  void add(Cycle cycle, uint32_t item) {
    next_ = std::min(next_, cycle);
    if (cycle - taken_ >= kWheelCycles) return add_late(cycle, item);
    const uint64_t slot = static_cast<uint64_t>(cycle) % kWheelCycles;
    if (spare_ == kNone) grow();
    const uint32_t index = std::exchange(spare_, entries_[spare_].next);
    entries_[index] = {.item = item, .next = std::exchange(first_[slot], index)};
    used_[slot / 64] |= uint64_t{1} << slot % 64;
  }

  /// Removes one of the items that are due at next().
  uint32_t take() {
    taken_ = next_;
    const uint64_t slot = static_cast<uint64_t>(taken_) % kWheelCycles;
    const uint32_t index = first_[slot];
    if (index == kNone) return take_late();
    Entry& entry = entries_[index];
    first_[slot] = std::exchange(entry.next, std::exchange(spare_, index));
    used_[slot / 64] ^= static_cast<uint64_t>(first_[slot] == kNone) << slot % 64;
    find_next();
    return entry.item;
  }

 private:
  static constexpr Cycle kWheelCycles = 256;
  static constexpr uint32_t kNone = 0;

  struct Entry {
    uint32_t item = 0;
    uint32_t next = kNone;
  };
  using Late = std::pair<Cycle, uint32_t>;

  void find_next() {
    next_ = late_.empty() ? kNever : late_.top().first;
    for (uint64_t cycle = taken_; cycle < static_cast<uint64_t>(taken_ + kWheelCycles);
         cycle = (cycle | 63) + 1) {
      const uint64_t ahead = used_[cycle % kWheelCycles / 64] >> cycle % 64;
      if (ahead == 0) continue;
      next_ = std::min(next_, static_cast<Cycle>(cycle) + std::countr_zero(ahead));
      return;
    }
  }
  __attribute__((noinline)) void grow() {
    spare_ = entries_.size();
    entries_.emplace_back();
  }
  __attribute__((noinline)) void add_late(Cycle cycle, uint32_t item) { late_.emplace(cycle, item); }
  __attribute__((noinline)) uint32_t take_late() {
    const uint32_t item = late_.top().second;
    late_.pop();
    find_next();
    return item;
  }

  Cycle next_ = kNever;
  /// The wheel holds cycles from this one on.
  Cycle taken_ = 0;
  uint32_t spare_ = kNone;
  /// Each slot of the wheel is a chain of entries, and has a bit that says whether there are any.
  std::vector<Entry> entries_ = std::vector<Entry>(1);
  std::array<uint64_t, kWheelCycles / 64> used_{};
  std::priority_queue<Late, std::vector<Late>, std::greater<>> late_;
  std::array<uint32_t, kWheelCycles> first_{};
};

}  // namespace tilecast
