#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "ir/device_graph.hpp"
#include "kernels/lanes.hpp"

namespace tilecast {

/// Pixels of one width, addressed by their number in a stream. Only the latest few need be held.
class PixelRing {
 public:
  PixelRing(int64_t channels, Element element, int64_t pixels = 1)
      : channels_(channels), element_(element), stride_(channels * element_bytes(element)), bytes_(stride_) {
    hold({0, pixels});
  }

  /// Makes room for all of `live` at once, and keeps those of its pixels that were held.
  void hold(Range live) {
    if (live.size() > slots_) grow(live);
  }
  std::byte* at(int64_t pixel) { return bytes_.data() + (pixel & (slots_ - 1)) * stride_; }
  const std::byte* at(int64_t pixel) const { return bytes_.data() + (pixel & (slots_ - 1)) * stride_; }

  /// Copies `count` channels from `from` to channel `first` on, through `table` unless it is empty.
  void write(int64_t pixel, int64_t first, const std::byte* from, int64_t count,
             const std::vector<int8_t>& table) {
    std::byte* to = at(pixel) + first * element_bytes(element_);
    if (table.empty()) {
      std::memcpy(to, from, count * element_bytes(element_));
      return;
    }
    const int8_t* codes = table.data();
    for (int64_t i = 0; i < count; ++i)
      to[i] = static_cast<std::byte>(codes[static_cast<uint8_t>(from[i]) ^ 0x80U]);
  }

  int64_t channels() const { return channels_; }
  void read_lanes(int64_t pixel, int32_t* to) const {
    if (element_ == Element::kInt8)
      return lanes::widen(to, reinterpret_cast<const int8_t*>(at(pixel)), channels_);
    if (element_ == Element::kBfloat16) {
      const auto* halves = reinterpret_cast<const uint16_t*>(at(pixel));
      for (int64_t i = 0, count = channels_; i < count; ++i) to[i] = halves[i] << 16;
      return;
    }
    std::memcpy(to, at(pixel), stride_);
  }

 private:
  void grow(Range live) {
    const std::vector<std::byte> old = std::move(bytes_);
    const int64_t old_slots = slots_;
    while (slots_ < live.size()) slots_ *= 2;
    bytes_.assign(slots_ * stride_, std::byte{0});
    for (int64_t pixel = live.begin; pixel < live.begin + old_slots; ++pixel) {
      std::memcpy(at(pixel), old.data() + (pixel & (old_slots - 1)) * stride_, stride_);
    }
  }

  int64_t channels_;
  Element element_;
  int64_t stride_;
  int64_t slots_ = 1;
  std::vector<std::byte> bytes_;
};

/// Stores lanes as elements. Lanes that go to int8 are already within its range.
inline void store_lanes(std::byte* to, const int32_t* from, int64_t count, Element element) {
  if (element == Element::kInt8) return lanes::narrow(reinterpret_cast<int8_t*>(to), from, count);
  if (element == Element::kBfloat16) {
    for (int64_t i = 0; i < count; ++i) {
      const uint16_t half = bfloat_bits(std::bit_cast<float>(from[i]));
      std::memcpy(to + 2 * i, &half, sizeof(half));
    }
    return;
  }
  std::memcpy(to, from, count * sizeof(int32_t));
}

}  // namespace tilecast
