#include "kernels/narrow_sums.hpp"

#include <algorithm>
#include <bit>

namespace tilecast {
namespace {

template <class T>
void pack(std::byte* to, std::span<const T> values, int64_t bits) {
  uint64_t pending = 0;
  int64_t held = 0;
  for (const T value : values) {
    pending |= (static_cast<uint64_t>(value) & (UINT32_MAX >> (32 - bits))) << held;
    for (held += bits; held >= 8; held -= 8, pending >>= 8) *to++ = static_cast<std::byte>(pending);
  }
  if (held > 0) *to = static_cast<std::byte>(pending);
}

/// Each value is the least from `low` on that has those low bits.
template <class T>
void unpack(std::span<T> values, const std::byte* from, int64_t bits, int32_t low) {
  uint64_t pending = 0;
  int64_t held = 0;
  for (T& value : values) {
    for (; held < bits; held += 8) pending |= static_cast<uint64_t>(*from++) << held;
    value = static_cast<T>(low + ((pending - low) & (UINT32_MAX >> (32 - bits))));
    pending >>= bits;
    held -= bits;
  }
}

}  // namespace

void saturate_sums(std::span<int32_t> sums, int64_t bits, Overflows& overflows) {
  const int32_t most = INT32_MAX >> (32 - bits);
  uint32_t magnitudes = 0;
  int32_t count = 0;
  for (int32_t& sum : sums) {
    const int32_t magnitude = sum < 0 ? ~sum : sum;
    magnitudes |= magnitude;
    count += magnitude > most ? 1 : 0;
    sum = std::clamp(sum, ~most, most);
  }
  overflows.count += count;
  overflows.widest_bits = std::max<int64_t>(overflows.widest_bits, std::bit_width(magnitudes) + 1);
}

void pack_sums(std::byte* to, std::span<const int32_t> sums, int64_t bits) { pack(to, sums, bits); }

void unpack_sums(std::span<int32_t> sums, const std::byte* from, int64_t bits) {
  unpack(sums, from, bits, ~(INT32_MAX >> (32 - bits)));
}

void pack_codes(std::byte* to, std::span<const int8_t> codes, CodeRange range) {
  pack(to, codes, range.bits());
}

void unpack_codes(std::span<int8_t> codes, const std::byte* from, CodeRange range) {
  unpack(codes, from, range.bits(), range.low);
}

}  // namespace tilecast
