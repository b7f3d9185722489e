#pragma once

#include <vector>

#include "ir/attention.hpp"
#include "kernels/pixels.hpp"

namespace tilecast {

/// Attention with 8-bit factors. Each head of a query, a key or a value has a scale of its own, and so has
/// each row of probabilities, into which the values' scales are folded. It holds the keys and the values.
class Attender {
 public:
  explicit Attender(const Attention& attention) : attention_(attention), heads_(attention.key_heads) {}

  /// `ports` are the queries, the keys, the values, and the mask and the bias if it has them. Queries come in
  /// order, and `pixel` counts them as its port does.
  void attend(const std::vector<const PixelRing*>& ports, int64_t pixel, int32_t* lanes);

 private:
  struct Rows {
    std::vector<int8_t> codes;
    std::vector<float> scales;
  };
  struct Head {
    Rows keys;
    Rows values;
  };

  void read(const PixelRing& port, int64_t pixel, std::vector<float>& reals);
  void keep(const PixelRing& port, int64_t pixel, Rows Head::*rows, int64_t width);
  void score(int64_t head);
  void weigh(const Rows& values, int32_t* lanes);

  Attention attention_;
  std::vector<Head> heads_;
  /// For each key: 0, or minus infinity if it is masked.
  std::vector<float> masks_;

  std::vector<float> query_;
  std::vector<float> bias_;
  std::vector<float> reals_;
  std::vector<float> scores_;
  std::vector<int32_t> codes_;
  std::vector<int16_t> factors_;
};

}  // namespace tilecast
