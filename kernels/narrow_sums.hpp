// Sums of fewer than 32 bits, in two's complement, and codes of fewer than 8.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ir/quantization.hpp"

namespace tilecast {

struct Overflows {
  int64_t count = 0;
  /// The width that the widest sum needed.
  int64_t widest_bits = 0;
};

void saturate_sums(std::span<int32_t> sums, int64_t bits, Overflows& overflows);
/// End to end, lowest bit first. The last byte is filled with zeros.
void pack_sums(std::byte* to, std::span<const int32_t> sums, int64_t bits);
void unpack_sums(std::span<int32_t> sums, const std::byte* from, int64_t bits);

/// Codes are packed as sums are. Their low bits tell them apart, wherever their range lies.
void pack_codes(std::byte* to, std::span<const int8_t> codes, CodeRange range);
void unpack_codes(std::span<int8_t> codes, const std::byte* from, CodeRange range);

}  // namespace tilecast
