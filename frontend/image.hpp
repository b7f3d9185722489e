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

ImageSize image_size(std::string_view file);
/// uint8, height x width x channels. It is stretched to `size`, and made grey (1), RGB (3) or RGBA (4).
Tensor decode_image(std::string_view file, ImageSize size);

}  // namespace tilecast
