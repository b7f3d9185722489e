#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tilecast {

/// The text that a decoder is to go on with, a token at a time.
struct Prompt {
  std::vector<int64_t> tokens;
  int64_t new_tokens = 1;
  /// It ends early with any of these tokens.
  std::vector<int64_t> stops;
  /// Lengths at which one more token is timed, without running those before it.
  std::vector<int64_t> contexts;

  /// The last new token is not fed back.
  int64_t fed_tokens() const { return std::ssize(tokens) + new_tokens - 1; }
  int64_t cache_tokens() const {
    return std::max(fed_tokens(), contexts.empty() ? 0 : std::ranges::max(contexts));
  }

  static constexpr int64_t kMostTokens = 1 << 20;
};

}  // namespace tilecast
