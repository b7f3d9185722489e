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

/// Pixels of one stream, copied in their order to some of the pixels of a new one.
struct PixelCopy {
  Operand input;
  Pool pick;
  /// The node that first dropped or joined elements of that stream.
  size_t mover = 0;
};

/// An operand that needs new streams: a box of stream number -1 - i reads what `streams[i]` make together.
struct Gathering {
  Operand operand;
  int64_t pixels = 0;
  std::vector<std::vector<PixelCopy>> streams;
  /// For a matrix product that reads the operand as whole maps. Its own operand is not set.
  std::optional<Flattening> flattening;
};

/// The size of the last axis that is not that of the channels.
int64_t row_pixels(const Shape& shape, int64_t channel_axis);

class View {
 public:
  /// A layer's output, which is `stream` with its channels along `channel_axis`.
  View(StreamId id, const Stream& stream, Shape shape, int64_t channel_axis);

  /// The views of a Rearrange's outputs. `inputs` are those of its data; `others` has its constant inputs in
  /// place. Empty if there are too many elements to number.
  static std::vector<View> rearranged(const Operator& op, const std::vector<View>& inputs, Tensors others,
                                      size_t node);
  /// The same elements, taken from one grid to another.
  View requantized(const Value& from, const Value& to) const;

  /// Absent once it has been rearranged.
  std::optional<int64_t> channel_axis() const { return channel_axis_; }
  /// The boxes that give the tensor with its channels along `axis`. Absent if its pixels are not the streams'
  /// pixels.
  std::optional<Operand> boxes(int64_t axis) const;
  /// For a matrix product over `axis`, if each of its rows is a whole run of pixels.
  std::optional<Flattening> flattening(int64_t axis) const;

  /// For where those two fail: a crop, or a Concat along rows or columns. Absent if it changes the order of
  /// pixels, or moves values between pixels and channels.
  std::optional<Gathering> gathering(int64_t axis) const;
  std::optional<Gathering> flattened_gathering(int64_t axis) const;

 private:
  struct Source {
    StreamId stream;
    int64_t pixels;
    int64_t channels;
    /// The number of its first element.
    int64_t base;
    std::vector<int8_t> table;
    /// Pixels in a row.
    int64_t width;
    std::optional<size_t> mover;
  };
  /// A source and one of its channels.
  using Channel = std::pair<size_t, int64_t>;

  Tensor numbers() const;
  size_t source_of(int64_t number) const;
  /// Whether each column of `numbers` steps down one source by 1 / rows of its pixels from row to row.
  bool steps_evenly(const Tensor& numbers) const;
  Operand operand_of(const std::vector<Channel>& channels) const;

  /// `numbers` is channels x pixels, and `width` of those are a row.
  std::optional<Gathering> gather(const Tensor& numbers, int64_t width) const;
  /// `places` has the number of the first channel of each pixel that is copied.
  std::optional<PixelCopy> copy_from(size_t source, const std::vector<int32_t>& places, int64_t width) const;

  std::vector<Source> sources_;
  /// The node that made this view.
  size_t mover_ = 0;
  Shape shape_;
  std::optional<int64_t> channel_axis_;
  Tensor numbers_;
};

}  // namespace tilecast
