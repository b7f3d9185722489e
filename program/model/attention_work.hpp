// What attention takes of one tile. docs/transformers.md gives the formulas.
#pragma once

#include "arch/arch.hpp"
#include "arch/cost/crossbar.hpp"
#include "ir/attention.hpp"

namespace tilecast {

/// One query: the keys that it sees, and how many of those the query before it did not.
struct Query {
  int64_t seen = 0;
  int64_t fresh = 0;

  /// Of that number in its frame.
  static Query of(const Attention& attention, int64_t number);
};

/// The work of a unit with one head of keys.
class AttentionWork {
 public:
  AttentionWork(const Attention& attention, TileView view, bool is_engine);

  /// Of the matrix engine, or of the crossbar, with the writing of its keys and values.
  int64_t product_cycles(Query query) const;
  /// Of the vector unit, to round the factors and for the Softmax. The pass over the result is not among
  /// them.
  int64_t vector_cycles(Query query) const;

  /// The crossbar's rows that it takes.
  int64_t rows() const { return is_engine_ ? 0 : std::min(view_.tile.rows, key_rows_ + value_rows_); }
  /// If a crossbar cannot hold all keys and values, they are written again for each query.
  bool is_rewritten() const { return !is_engine_ && key_rows_ + value_rows_ > view_.tile.rows; }
  /// The keys that are written for the query, each with its value.
  int64_t written(Query query) const { return is_engine_ ? 0 : (is_rewritten() ? query.seen : query.fresh); }

 private:
  /// A matrix that is read in pieces of at most `most_rows` and of the crossbar's width.
  int64_t crossbar_cycles(int64_t rows, int64_t columns, int64_t most_rows) const;

  const Attention& attention_;
  TileView view_;
  bool is_engine_;
  int64_t key_rows_;
  int64_t value_rows_;
};

/// A unit's buffers for one query's scores, and for its cache if it holds one.
int64_t attention_bytes(const Attention& attention);
/// The tokens of its cache that are moved for these frames, when it is not kept on the tile. The frames count
/// from the first token. A new token counts too, since it is written back.
int64_t cache_rows(const Attention& attention, Range frames);

}  // namespace tilecast
