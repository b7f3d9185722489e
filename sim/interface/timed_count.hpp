#pragma once

#include <boost/container/small_vector.hpp>

#include "sim/network/terminal.hpp"

namespace tilecast {

/// A count whose coming rises are already known.
// NOLINTNEXTLINE(bugprone-exception-escape): a small_vector is moved into room that is already there
class TimedCount {
 public:
  explicit TimedCount(int64_t count = 0) : count_(count) {}

  void add(int64_t more, Cycle cycle);
  /// `now` must never fall.
  int64_t at(Cycle now);
  /// What `at` last gave.
  int64_t latest() const { return count_; }
  /// When it will have reached `count`; kNever if that is not known yet.
  Cycle reaches(int64_t count) const;

 private:
  struct Rise {
    int64_t count;
    Cycle cycle;
  };
  int64_t count_;
  size_t next_ = 0;
  /// Few are pending at once, and a list of their own would miss the cache.
  boost::container::small_vector<Rise, 4> rises_;
};

}  // namespace tilecast
