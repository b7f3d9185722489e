#include "kernels/narrow_sums.hpp"

#include <algorithm>
#include <bit>

namespace tilecast {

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

void pack_sums(std::byte* to, std::span<const int32_t> sums, int64_t bits) {
  uint64_t pending = 0;
  int64_t held = 0;
  for (const int32_t sum : sums) {
    pending |= uint64_t{static_cast<uint32_t>(sum) & (UINT32_MAX >> (32 - bits))} << held;
    for (held += bits; held >= 8; held -= 8, pending >>= 8) *to++ = static_cast<std::byte>(pending);
  }
  if (held > 0) *to = static_cast<std::byte>(pending);
}

void unpack_sums(std::span<int32_t> sums, const std::byte* from, int64_t bits) {
  uint64_t pending = 0;
  int64_t held = 0;
  for (int32_t& sum : sums) {
    for (; held < bits; held += 8) pending |= static_cast<uint64_t>(*from++) << held;
    sum = static_cast<int32_t>(pending << (32 - bits)) >> (32 - bits);
    pending >>= bits;
    held -= bits;
  }
}

}  // namespace tilecast
