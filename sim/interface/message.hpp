// What packets carry.
#pragma once

#include <utility>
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
  int64_t offset = 0;
  int32_t size = 0;
  FlowId flow;
  /// Receivers that have yet to read it.
  int32_t readers = 0;
  /// Once there are none, the next slot that is spare.
  int32_t next_spare = 0;
};

/// The messages that are under way, by their packets' tags. Slots are used again.
class Messages {
 public:
  int64_t open() {
    if (spare_ == kNone) [[unlikely]] {
      slots_.emplace_back();
      return std::ssize(slots_) - 1;
    }
    return std::exchange(spare_, slots_[spare_].next_spare);
  }
  /// Valid until the next `open`.
  Message& operator[](int64_t tag) { return slots_[tag]; }
  void release(int64_t tag) {
    Message& message = slots_[tag];
    message.next_spare = spare_;
    spare_ = --message.readers == 0 ? static_cast<int32_t>(tag) : spare_;
  }

  ByteWork& work() { return work_; }

 private:
  static constexpr int32_t kNone = -1;

  std::vector<Message> slots_;
  int32_t spare_ = kNone;
  ByteWork work_;
};

}  // namespace tilecast
