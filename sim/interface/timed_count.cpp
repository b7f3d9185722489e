#include "sim/interface/timed_count.hpp"

#include <algorithm>
#include <utility>

namespace tilecast {

void TimedCount::insert(int64_t more, Cycle cycle) {
  if (size_ == room_) {
    std::rotate(rises_.begin(), rises_.begin() + std::exchange(first_, 0), rises_.end());
    room_ = std::max(4U, 2 * room_);
    rises_.resize(room_);
  }
  uint32_t place = size_++;
  for (; place > 0 && rise(place - 1).cycle > cycle; --place)
    rise(place) = {rise(place - 1).count + more, rise(place - 1).cycle};
  rise(place) = {(place > 0 ? rise(place - 1).count : count_) + more, cycle};
  total_ += more;
  next_cycle_ = std::min(next_cycle_, cycle);
  last_cycle_ = std::max(last_cycle_, cycle);
}

void TimedCount::pass_to(Cycle now) {
  if (last_cycle_ <= now) {
    count_ = total_;
    next_cycle_ = kNever;
    first_ = size_ = 0;
    return;
  }
  for (; rise(0).cycle <= now; --size_) {
    count_ = rise(0).count;
    first_ = (first_ + 1) & (room_ - 1);
  }
  next_cycle_ = rise(0).cycle;
}

}  // namespace tilecast
