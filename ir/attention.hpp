#pragma once

#include <algorithm>
#include <cstdint>

#include "support/basics.hpp"

namespace tilecast {

/// softmax(queries x keys * scale + bias) x values, for each head. A token is a pixel, and heads are ranges
/// of its channels. Neighbouring heads may share keys and values.
struct Attention {
  /// Sequences in a frame, and the queries and the keys of each.
  int64_t batch = 1;
  int64_t queries = 1;
  int64_t keys = 1;
  int64_t heads = 1;
  int64_t key_heads = 1;
  int64_t key_width = 1;
  int64_t value_width = 1;
  float scale = 1;
  /// The last query sees every key, and each before it one fewer.
  bool is_causal = false;
  /// Each key comes with one more number, which hides it if it is 0.
  bool has_mask = false;
  /// Each query comes with this many rows of `bias_width` numbers: none, one for all heads, or one for each.
  int64_t bias_heads = 0;
  int64_t bias_width = 0;
  /// If above 0, a frame is one token, whose key and value join those of earlier frames in a cache of this
  /// size. `keys` then counts the new one too.
  int64_t cache_tokens = 0;
  /// The cache is too large for its tile's buffers, so each query reads all of it from a memory.
  bool streams_cache = false;

  bool is_cached() const { return cache_tokens > 0; }
  int64_t group() const { return heads / key_heads; }
  /// The keys that arrive for each sequence.
  int64_t new_keys() const { return is_cached() ? 1 : keys; }
  int64_t keys_seen(int64_t query) const { return is_causal ? query + 1 + keys - queries : keys; }
  /// Over the queries of one sequence.
  int64_t all_keys_seen() const { return queries * (keys_seen(0) + keys) / 2; }
  int64_t macs() const { return batch * heads * all_keys_seen() * (key_width + value_width); }
  /// What is kept of a token: for each head, 8-bit codes and a float32 scale, for the key and for the value.
  int64_t token_bytes() const { return key_heads * (key_width + value_width + 2 * kScaleBytes); }

  /// The part that has one head of keys.
  Attention one_group() const {
    Attention part = *this;
    part.heads = group();
    part.key_heads = 1;
    part.bias_heads = std::min(bias_heads, part.heads);
    return part;
  }

  static constexpr int64_t kScaleBytes = 4;
};

}  // namespace tilecast
