#pragma once

#include <cstdint>
#include <string>

namespace tilecast {

/// Text for $readmemh: words of `bits` bits in two's complement, `per_line` to a line.
template <class Numbers>
std::string hex_text(const Numbers& numbers, int bits, int64_t per_line = 1) {
  std::string text;
  int64_t count = 0;
  for (const auto number : numbers) {
    for (int shift = bits - 4; shift >= 0; shift -= 4)
      text += "0123456789abcdef"[static_cast<int64_t>(number) >> shift & 15];
    text += ++count % per_line == 0 ? '\n' : ' ';
  }
  return text;
}

}  // namespace tilecast
