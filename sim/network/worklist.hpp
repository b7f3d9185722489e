#pragma once

#include <algorithm>
#include <memory>

namespace tilecast::mesh {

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

/// Fills a Worklist that has room for one more item than can ever be added. It stays in registers.
template <class Item>
class Filler {
 public:
  Filler(Worklist<Item>& list, Item* from) : list_(list), first_(from) {}
  explicit Filler(Worklist<Item>& list) : Filler(list, list.end()) {}
  Filler(const Filler&) = delete;
  ~Filler() { list_.close(first_ + count_); }

  void add(Item item) { first_[count_++] = item; }
  void add_if(bool wanted, Item item) {
    first_[count_] = item;
    count_ += wanted ? 1 : 0;
  }

 private:
  Worklist<Item>& list_;
  Item* first_;
  size_t count_ = 0;
};

}  // namespace tilecast::mesh
