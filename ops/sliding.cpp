#include "ops/sliding.hpp"

#include <algorithm>

namespace tilecast {
namespace {

Shape per_axis(const NodeView& node, const char* attribute, size_t count, int64_t least) {
  Shape values = node.integers(attribute, Shape(count, least));
  require(values.size() == count, "{} has {} numbers, but needs {}", attribute, values.size(), count);
  require(std::ranges::all_of(values, [=](int64_t value) { return value >= least && value <= kMaxElements; }),
          "{} {} are out of range", attribute, shape_text(values));
  return values;
}

/// Everything but the output sizes.
std::vector<WindowAxis> read_axes(const NodeView& node, const Shape& kernel) {
  const size_t count = kernel.size();
  require(count >= 1 && node.shape(0).size() == count + 2,
          "an input of shape {} does not suit a kernel of shape {}", shape_text(node.shape(0)),
          shape_text(kernel));
  require(element_count(kernel) > 0 && node.type(0).count() > 0, "its kernel or its input is empty");
  require(node.integers("kernel_shape", kernel) == kernel, "kernel_shape is not that of the weights, {}",
          shape_text(kernel));
  const Shape strides = per_axis(node, "strides", count, 1);
  const Shape dilations = per_axis(node, "dilations", count, 1);
  const Shape pads = per_axis(node, "pads", 2 * count, 0);
  std::vector<WindowAxis> axes;
  for (size_t i = 0; i < count; ++i)
    axes.push_back({.input = node.shape(0)[i + 2],
                    .output = 1,
                    .kernel = kernel[i],
                    .stride = strides[i],
                    .dilation = dilations[i],
                    .pad_before = pads[i],
                    .pad_after = pads[i + count]});
  return axes;
}

std::string auto_pad(const NodeView& node) {
  return node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

int64_t product_of(const std::vector<WindowAxis>& axes, int64_t WindowAxis::*field) {
  Shape sizes;
  for (const WindowAxis& axis : axes) sizes.push_back(axis.*field);
  return element_count(sizes);
}

}  // namespace

Sliding Sliding::of(const NodeView& node, const Shape& kernel) {
  Sliding sliding{read_axes(node, kernel)};
  const std::string padding = auto_pad(node);
  for (WindowAxis& axis : sliding.axes) {
    if (padding != "NOTSET") {
      const int64_t wanted = (ceil_div(axis.input, axis.stride) - 1) * axis.stride + axis.span() - axis.input;
      const int64_t total = padding == "VALID" ? 0 : std::max<int64_t>(0, wanted);
      axis.pad_before = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.pad_after = total - axis.pad_before;
    }
    const int64_t room = axis.input + axis.pad_before + axis.pad_after - axis.span() +
                         (node.flag("ceil_mode") ? axis.stride - 1 : 0);
    require(room >= 0, "its kernel spans {}, which is more than the padded input of {}", axis.span(),
            axis.input + axis.pad_before + axis.pad_after);
    axis.output = room / axis.stride + 1;
    // ceil_mode adds no window that would start past the input.
    if (node.flag("ceil_mode") && (axis.output - 1) * axis.stride >= axis.input + axis.pad_before)
      --axis.output;
  }
  return sliding;
}

Sliding Sliding::of_transposed(const NodeView& node, const Shape& kernel) {
  Sliding sliding{read_axes(node, kernel)};
  const std::string padding = auto_pad(node);
  const Shape extra = per_axis(node, "output_padding", kernel.size(), 0);
  Shape sizes = node.integers("output_shape");
  if (sizes.size() == kernel.size() + 2) sizes.erase(sizes.begin(), sizes.begin() + 2);
  require(sizes.empty() || (sizes.size() == kernel.size() && element_count(sizes) > 0),
          "output_shape does not suit the kernel");
  for (size_t i = 0; i < kernel.size(); ++i) {
    WindowAxis& axis = sliding.axes[i];
    const int64_t full = (axis.input - 1) * axis.stride + extra[i] + axis.span();
    if (padding == "VALID") axis.pad_before = axis.pad_after = 0;
    axis.output = full - axis.pad_before - axis.pad_after;
    if (!sizes.empty() || padding.starts_with("SAME")) {
      axis.output = sizes.empty() ? std::min(full, axis.input * axis.stride) : sizes[i];
      const int64_t total = std::max<int64_t>(0, full - axis.output);
      axis.pad_before = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
    }
    require(axis.output > 0, "its pads leave no output");
    axis.pad_before = axis.span() - 1 - axis.pad_before;
    axis.pad_after = 0;
    axis.spread = std::exchange(axis.stride, 1);
  }
  return sliding;
}

Shape Sliding::output_shape(int64_t batch, int64_t channels) const {
  Shape shape = {batch, channels};
  for (const WindowAxis& axis : axes) shape.push_back(axis.output);
  return shape;
}

int64_t Sliding::input_pixels() const { return product_of(axes, &WindowAxis::input); }
int64_t Sliding::output_pixels() const { return product_of(axes, &WindowAxis::output); }
int64_t Sliding::taps() const { return product_of(axes, &WindowAxis::kernel); }

std::vector<int32_t> Sliding::sources(int64_t tap) const {
  std::vector<int32_t> pixels = {0};
  int64_t later_taps = taps();
  for (const WindowAxis& axis : axes) {
    later_taps /= axis.kernel;
    std::vector<int64_t> places(axis.output);
    for (int64_t at = 0; at < axis.output; ++at) places[at] = axis.source(at, tap / later_taps % axis.kernel);
    std::vector<int32_t> finer;
    finer.reserve(pixels.size() * places.size());
    for (const int32_t pixel : pixels) {
      for (const int64_t place : places) {
        finer.push_back(static_cast<int32_t>(
            pixel == kPadding || place == kPadding ? kPadding : pixel * axis.input + place));
      }
    }
    pixels = std::move(finer);
  }
  return pixels;
}

std::optional<Window> Sliding::window(int64_t batch) const {
  return axes.size() > 3 ? std::nullopt : std::optional(Window::over(batch, axes));
}

}  // namespace tilecast
