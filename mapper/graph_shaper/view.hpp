// Operators that only move data cost nothing on the chip: they change which streams a layer reads. A view
// keeps track of where each element of such an operator's result is, by running the operator on element
// numbers.
#pragma once

#include <optional>
#include <vector>

#include "ir/device_graph.hpp"
#include "ops/operator.hpp"

namespace tilecast {

/// A matrix product's input as a window over whole feature maps.
struct Flattening {
  Operand operand;
  Window window;
  /// For each (tap, channel) of the window, the product's input column that it is.
  std::vector<int32_t> columns;
};

class View {
 public:
  /// A layer's output, which is `stream` with its channels along `channel_axis`.
  View(StreamId id, const Stream& stream, Shape shape, int64_t channel_axis);

  /// The views of a Rearrange's outputs. `inputs` are those of its data; `others` has its constant inputs in
  /// place. Empty if there are too many elements to number.
  static std::vector<View> rearranged(const Operator& op, const std::vector<View>& inputs, Tensors others);
  /// The same elements, taken from one grid to another.
  View requantized(const Value& from, const Value& to) const;

  /// Absent once it has been rearranged.
  std::optional<int64_t> channel_axis() const { return channel_axis_; }
  /// The boxes that give the tensor with its channels along `axis`. Absent if its pixels are not the streams'
  /// pixels.
  std::optional<Operand> boxes(int64_t axis) const;
  /// For a matrix product over `axis`, if each of its rows is a whole run of pixels.
  std::optional<Flattening> flattening(int64_t axis) const;

 private:
  struct Source {
    StreamId stream;
    int64_t pixels;
    int64_t channels;
    /// The number of its first element.
    int64_t base;
    std::vector<int8_t> table;
  };
  /// A source and one of its channels.
  using Channel = std::pair<size_t, int64_t>;

  Tensor numbers() const;
  size_t source_of(int64_t number) const;
  /// Whether each column of `numbers` steps down one source by 1 / rows of its pixels from row to row.
  bool steps_evenly(const Tensor& numbers) const;
  Operand operand_of(const std::vector<Channel>& channels) const;

  std::vector<Source> sources_;
  Shape shape_;
  std::optional<int64_t> channel_axis_;
  Tensor numbers_;
};

}  // namespace tilecast
