// PNG and JPEG.
#pragma once

#include <optional>
#include <string_view>

#include "ir/tensor.hpp"

namespace tilecast {

bool is_image(std::string_view start);

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;

  bool operator==(const ImageSize&) const = default;
};

struct ImageFacts {
  /// Once it is upright.
  ImageSize size;
  bool has_16_bits = false;
  /// As EXIF numbers it. 1 is upright.
  int orientation = 1;
};

ImageFacts image_facts(std::string_view file);
/// Height x width x channels, upright: uint16 if it has 16 bits that are to be kept, or else uint8. It is
/// stretched to `size`, and made grey (1), RGB (3) or RGBA (4).
Tensor decode_image(std::string_view file, ImageSize size, bool keeps_16_bits = true);

}  // namespace tilecast
