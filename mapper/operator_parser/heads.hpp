// The plain nodes from which the fused forms of attention are written. They take lengths from shapes, so that
// a model which is written again still takes any length. Heads are batch x heads x tokens x width.
#pragma once

#include <array>
#include <cmath>
#include "mapper/operator_parser/rewriter.hpp"

namespace tilecast {

class HeadWriter {
 public:
  explicit HeadWriter(Rewriter& node) : node_(node) {}

  /// From batch x tokens x channels, unless it has heads already; and back.
  ValueId split(ValueId x, int64_t heads);
  ValueId join(ValueId heads);
  ValueId slice(ValueId x, int64_t axis, Range range);
  ValueId unsqueeze(ValueId x, const Shape& axes) { return node_.add("Unsqueeze", {x, node_.list_of(axes)}); }
  ValueId cast(ValueId x, DType dtype) {
    return node_.add("Cast", {x}, {{"to", int_attribute(static_cast<int64_t>(dtype))}});
  }
  ValueId whole(int64_t number) { return node_.add_constant(Tensor::from(DType::kInt64, {}, Shape{number})); }
  ValueId length(ValueId x, int64_t axis) {
    return node_.add("Gather", {node_.add("Shape", {x}), whole(axis)});
  }
  /// 0, 1, 2... for each index of the axis.
  ValueId places(ValueId x, int64_t axis) {
    return node_.add("Range", {whole(0), length(x, axis), whole(1)});
  }
  /// With the node's input of that number before it, if it has that input.
  ValueId after_past(size_t input, ValueId heads);

  /// `cosines` and `sines` are batch x tokens x half of the width that turns.
  ValueId rotate(ValueId heads, ValueId cosines, ValueId sines, bool is_interleaved);

  /// Each of these changes the scores of the next `attend`.
  void add_bias(ValueId bias) { biases_.push_back(bias); }
  void show_only(ValueId shown);
  /// Query n sees the keys up to number n + `past`, and of those the last `window` if that is above 0.
  void look_back(ValueId queries, ValueId keys, ValueId past, int64_t window = 0);
  /// It reads the node's `scale` and `softcap`.
  ValueId attend(ValueId queries, ValueId keys, ValueId values);

  /// What a hidden key's score is raised by.
  double hiding = -HUGE_VAL;
  /// As the steps of the latest `attend` left them: the product, with its cap, with its bias, and the
  /// Softmax.
  std::array<ValueId, 4> scores;

 private:
  ValueId pick(ValueId x, int64_t axis, const Shape& picks);

  Rewriter& node_;
  std::vector<ValueId> biases_;
  std::vector<ValueId> shown_;
};

}  // namespace tilecast
