// Small vocabulary types that every stage shares.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <utility>
#include <vector>

namespace tilecast {

/// An index that cannot be mixed up with an index of another kind.
template <class Tag>
struct Id {
  int32_t value = 0;

  Id() = default;
  explicit Id(int64_t index) : value(static_cast<int32_t>(index)) {}
  auto operator<=>(const Id&) const = default;
};

/// A vector that is indexed by one kind of id.
template <class Key, class T>
class IdVector : public std::vector<T> {
  using Base = std::vector<T>;

 public:
  struct Cursor {
    int32_t index;
    Key operator*() const { return Key(index); }
    void operator++() { ++index; }
    bool operator==(const Cursor&) const = default;
  };
  struct Keys {
    int32_t count;
    Cursor begin() const { return {0}; }
    Cursor end() const { return {count}; }
  };

  using Base::Base;
  T& operator[](Key id) { return Base::operator[](id.value); }
  const T& operator[](Key id) const { return Base::operator[](id.value); }
  Key add(T item) {
    Base::push_back(std::move(item));
    return Key(std::ssize(*this) - 1);
  }
  bool has(Key id) const { return id.value >= 0 && id.value < std::ssize(*this); }
  Keys ids() const { return {static_cast<int32_t>(this->size())}; }
};

/// A half-open range of indices.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool contains(Range inner) const { return begin <= inner.begin && inner.end <= end; }
  Range overlap(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  Range hull(Range other) const { return {std::min(begin, other.begin), std::max(end, other.end)}; }
  auto operator<=>(const Range&) const = default;
};

/// A count that is whole on paper is not rounded up for its last bit, and a vast one does not overflow.
constexpr int64_t rounded_up(double count) {
  const double held = count < 1e18 ? count * (1 - 1e-12) : 1e18;
  const auto whole = static_cast<int64_t>(held);
  return static_cast<double>(whole) < held ? whole + 1 : whole;
}

/// For a numerator of zero or more and a positive denominator.
constexpr int64_t ceil_div(int64_t numerator, int64_t denominator) {
  return (numerator + denominator - 1) / denominator;
}

/// Cuts `whole` into pieces of `most`; the last may be shorter.
inline std::vector<Range> pieces(Range whole, int64_t most) {
  std::vector<Range> result;
  for (int64_t at = whole.begin; at < whole.end; at += most)
    result.push_back({at, std::min(at + most, whole.end)});
  return result;
}

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

template <class T>
void extend(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace tilecast
