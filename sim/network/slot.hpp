// Flits and credits that are on their way, as lists of the channels for which they are bound.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

namespace tilecast::mesh {

struct Channel;

/// A list that is filled through a bare pointer, without std::vector's checks on each item.
template <class Item>
class Worklist {
 public:
  Worklist() = default;
  Worklist(const Worklist&) = delete;

  /// Where to write up to `most` more items.
  Item* open(size_t most) {
    if (most > static_cast<size_t>(limit_ - end_)) [[unlikely]]
      grow(most);
    return end_;
  }
  void reserve(size_t most) { open(most); }
  void close(Item* end) { end_ = end; }
  void add(Item item) {
    *open(1) = item;
    ++end_;
  }
  template <class Test>
  void erase_if(const Test& test) {
    end_ = std::remove_if(begin(), end_, test);
  }
  void clear() { end_ = begin(); }
  bool empty() const { return items_.get() == end_; }
  size_t size() const { return end_ - items_.get(); }
  Item* begin() { return items_.get(); }
  Item* end() { return end_; }

 private:
  __attribute__((noinline)) void grow(size_t most) {
    const size_t room = 2 * (size() + most);
    auto items = std::make_unique_for_overwrite<Item[]>(room);
    end_ = std::copy(begin(), end_, items.get());
    items_ = std::move(items);
    limit_ = begin() + room;
  }

  std::unique_ptr<Item[]> items_;
  Item* end_ = nullptr;
  Item* limit_ = nullptr;
};

/// A packet whose tail leaves the mesh at that terminal.
struct Delivery {
  uint32_t terminal;
  int64_t tag;
};

/// The lists of later cycles, in which what is sent in one will be. A flit that leaves the mesh is only a
/// credit that comes back.
struct CycleSlots {
  Worklist<Channel*>* injections = nullptr;
  Worklist<Channel*>* arrivals = nullptr;
  Worklist<Channel*>* ejections = nullptr;
  Worklist<Channel*>* credits = nullptr;
  Worklist<Channel*>* source_credits = nullptr;
  Worklist<Delivery>* deliveries = nullptr;
};

/// What falls due in one cycle.
struct alignas(64) Slot {
  Worklist<Channel*> arrivals;
  Worklist<Channel*> credits;
  Worklist<Channel*> source_credits;
  Worklist<Delivery> deliveries;
  CycleSlots sent;

  bool empty() const {
    return arrivals.empty() && credits.empty() && source_credits.empty() && deliveries.empty();
  }
};

}  // namespace tilecast::mesh
