// What packets carry.
#pragma once

#include <deque>
#include <vector>

#include "program/program.hpp"
#include "sim/interface/byte_work.hpp"

namespace tilecast {

/// Arithmetic is put off, so that each weight is fetched once for many windows. No cycle depends on it.
class Arithmetic {
 public:
  virtual ~Arithmetic() = default;
  /// Adds tasks for all that is owed, and for filling in the messages that have been sent meanwhile.
  virtual void catch_up() = 0;
};

/// A stretch of a flow's stream of bytes.
struct Message {
  int64_t turn = 0;
  FlowId flow;
  int64_t offset = 0;
  int64_t size = 0;
  /// Empty in a run without values. They belong to the tasks of `Messages::work`.
  std::vector<std::byte>* bytes = nullptr;
  /// Receivers that have yet to read it.
  int64_t readers = 0;
  /// The sender, while it still owes the bytes.
  Arithmetic* owed_by = nullptr;
};

/// The messages that are under way, by their packets' tags. Slots and their memory are used again.
class Messages {
 public:
  int64_t open() {
    if (spare_.empty()) {
      slots_.emplace_back().bytes = &bytes_.emplace_back();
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
  std::deque<std::vector<std::byte>> bytes_;
  std::vector<Message> slots_;
  std::vector<int64_t> spare_;
  ByteWork work_;
};

}  // namespace tilecast
