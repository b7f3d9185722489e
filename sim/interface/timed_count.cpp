#include "sim/interface/timed_count.hpp"

namespace tilecast {

void TimedCount::add(int64_t more, Cycle cycle) {
  size_t place = rises_.size();
  if (place == next_ || rises_.back().cycle <= cycle)
    return rises_.push_back({(place > next_ ? rises_.back().count : count_) + more, cycle});
  for (; place > next_ && rises_[place - 1].cycle > cycle; --place) rises_[place - 1].count += more;
  const int64_t before = place > next_ ? rises_[place - 1].count : count_;
  rises_.insert(rises_.begin() + static_cast<ptrdiff_t>(place), {before + more, cycle});
}

int64_t TimedCount::at(Cycle now) {
  for (; next_ < rises_.size() && rises_[next_].cycle <= now; ++next_) count_ = rises_[next_].count;
  if (next_ == rises_.size()) {
    rises_.clear();
    next_ = 0;
  } else if (2 * next_ >= rises_.size()) {
    rises_.erase(rises_.begin(), rises_.begin() + static_cast<ptrdiff_t>(next_));
    next_ = 0;
  }
  return count_;
}

Cycle TimedCount::reaches(int64_t count) const {
  if (count_ >= count) return 0;
  for (size_t i = next_; i < rises_.size(); ++i) {
    if (rises_[i].count >= count) return rises_[i].cycle;
  }
  return kNever;
}

}  // namespace tilecast
