// What packets carry.
#pragma once

#include <vector>

#include "program/program.hpp"
#include "sim/interface/byte_work.hpp"

namespace tilecast {

/// Arithmetic is put off, so that each weight is fetched once for many windows. No cycle depends on it.
class Arithmetic {
 public:
  virtual ~Arithmetic() = default;
  /// Adds tasks for all that is owed.
  virtual void catch_up() = 0;
};

/// A stretch of a flow's stream of bytes. They stay in the sender's Outflow until each receiver has taken
/// them.
struct Message {
  int64_t turn = 0;
  FlowId flow;
  int64_t offset = 0;
  int64_t size = 0;
  /// Receivers that have yet to read it.
  int64_t readers = 0;
};

/// The messages that are under way, by their packets' tags. Slots are used again.
class Messages {
 public:
  int64_t open() {
    if (spare_.empty()) {
      slots_.emplace_back();
      return std::ssize(slots_) - 1;
    }
    const int64_t tag = spare_.back();
    spare_.pop_back();
    return tag;
  }
  /// Valid until the next `open`.
  Message& operator[](int64_t tag) { return slots_[tag]; }
  void release(int64_t tag) {
    if (--slots_[tag].readers == 0) spare_.push_back(tag);
  }

  ByteWork& work() { return work_; }

 private:
  std::vector<Message> slots_;
  std::vector<int64_t> spare_;
  ByteWork work_;
};

}  // namespace tilecast
