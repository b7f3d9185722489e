// Flits and credits that are on their way, as lists of the channels for which they are bound.
#pragma once

#include <cstdint>
#include <vector>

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
    if (most * sizeof(Item) > static_cast<size_t>(limit_ - end_) * sizeof(Item)) [[unlikely]]
      grow(most);
    return end_;
  }
  void reserve(size_t most) { open(most); }
  void close(Item* end) { end_ = end; }
  void add(Item item) {
    *open(1) = item;
    ++end_;
  }
  void clear() { end_ = begin(); }
  bool empty() const { return items_.data() == end_; }
  size_t size() const { return end_ - items_.data(); }
  Item* begin() { return items_.data(); }
  Item* end() { return end_; }

 private:
  __attribute__((noinline)) void grow(size_t most) {
    const size_t used = size();
    items_.resize(2 * (used + most));
    end_ = begin() + used;
    limit_ = begin() + items_.size();
  }

  Item* end_ = nullptr;
  Item* limit_ = nullptr;
  std::vector<Item> items_;
};

/// A packet whose tail leaves the mesh at that terminal.
struct Delivery {
  uint32_t terminal;
  int64_t tag;
};

/// What falls due in one cycle.
struct alignas(256) Slot {
  Worklist<Channel*> arrivals;
  Worklist<Channel*> credits;
  Worklist<Channel*> source_credits;
  Worklist<Delivery> deliveries;

  bool empty() const { return arrivals.empty() && credits.empty() && source_credits.empty() && deliveries.empty(); }
};

}  // namespace tilecast::mesh
