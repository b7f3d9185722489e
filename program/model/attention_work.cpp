#include "program/model/attention_work.hpp"

#include "arch/following.hpp"

namespace tilecast {

Query Query::of(const Attention& attention, int64_t number) {
  const int64_t query = number % attention.queries;
  const int64_t seen = attention.keys_seen(query);
  if (attention.is_cached()) return {.seen = seen, .fresh = 1};
  return {.seen = seen, .fresh = query == 0 ? seen : seen - attention.keys_seen(query - 1)};
}

// A key is a column, and keys that pass the last column go on below. A value is a row, and values that are
// narrow lie side by side.
AttentionWork::AttentionWork(const Attention& attention, TileView view, bool is_engine)
    : attention_(attention), view_(view), is_engine_(is_engine) {
  const int64_t most = std::max(attention.keys, attention.cache_tokens);
  const int64_t cols = view.tile.cols;
  key_rows_ = ceil_div(most, cols) * attention.key_width;
  value_rows_ = ceil_div(most, std::max<int64_t>(1, cols / attention.value_width)) *
                ceil_div(attention.value_width, cols);
}

int64_t AttentionWork::crossbar_cycles(int64_t rows, int64_t columns, int64_t most_rows) const {
  const int64_t width = std::min(columns, view_.tile.cols);
  return ceil_div(rows, most_rows) * ceil_div(columns, width) *
         read_cycles(view_, {.rows = std::min(rows, most_rows), .columns = width, .row_width = width});
}

int64_t AttentionWork::product_cycles(Query query) const {
  const TileConfig& tile = view_.tile;
  const int64_t key_width = attention_.key_width;
  const int64_t value_width = attention_.value_width;
  if (is_engine_)
    return attention_.heads * (ceil_div(query.seen * key_width, tile.matrix_macs) +
                               ceil_div(query.seen * value_width, tile.matrix_macs));
  const int64_t lines = ceil_div(key_width, tile.rows) + ceil_div(value_width, tile.cols);
  return written(query) * lines * write_cycles(view_) +
         attention_.heads * (crossbar_cycles(key_width, query.seen, tile.rows) +
                             crossbar_cycles(query.seen, value_width, std::min(value_rows_, tile.rows)));
}

int64_t AttentionWork::vector_cycles(Query query) const {
  // A rounding takes a pass for the greatest and one for the codes. Scores take one for the greatest, one for
  // the exponentials and their sum, and one for the codes.
  const auto pass = [&](int64_t lanes) { return ceil_div(lanes, view_.tile.vector_lanes); };
  return 2 * query.fresh * (pass(attention_.key_width) + pass(attention_.value_width)) +
         attention_.heads * (2 * pass(attention_.key_width) + 3 * pass(query.seen));
}

int64_t attention_bytes(const Attention& attention) {
  // A cache that streams by is scored a piece at a time, with a running greatest and sum.
  if (attention.streams_cache) return 0;
  return attention.heads * std::max(attention.keys, attention.cache_tokens) * 4 +
         attention.cache_tokens * attention.token_bytes();
}

int64_t cache_rows(const Attention& attention, Range frames) {
  return attention.streams_cache ? frames.size() * (frames.begin + 1 + frames.end) / 2 : frames.end;
}

}  // namespace tilecast
