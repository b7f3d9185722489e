#include "frontend/image.hpp"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <memory>

#include "ir/error.hpp"

namespace tilecast {
namespace {

constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

const stbi_uc* bytes_of(std::string_view file) { return reinterpret_cast<const stbi_uc*>(file.data()); }

}  // namespace

bool is_image(std::string_view start) {
  return start.starts_with("\x89PNG") || start.starts_with("\xFF\xD8\xFF");
}

ImageSize image_size(std::string_view file) {
  int width = 0;
  int height = 0;
  int channels = 0;
  // stb would fill in the missing part of a JPEG.
  const bool is_whole = file.starts_with("\x89PNG") || (file.rfind("\xFF\xD9") != std::string_view::npos &&
                                                        file.rfind("\xFF\xD9") > file.rfind("\xFF\xDA"));
  require(is_whole && stbi_info_from_memory(bytes_of(file), static_cast<int>(file.size()), &width, &height,
                                            &channels) != 0,
          "the image is cut off or damaged");
  require(int64_t{width} * height <= kMaxImagePixels, "the image is {}x{}; the limit is {} pixels", width,
          height, kMaxImagePixels);
  return {height, width, channels};
}

Tensor decode_image(std::string_view file, ImageSize size) {
  image_size(file);
  int width = 0;
  int height = 0;
  const auto channels = static_cast<int>(size.channels);
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(bytes_of(file), static_cast<int>(file.size()), &width, &height, nullptr,
                            channels),
      stbi_image_free);
  require(pixels != nullptr, "the image is cut off or damaged");
  Tensor image(DType::kUint8, {size.height, size.width, size.channels});
  if (size.height == height && size.width == width) {
    std::copy_n(pixels.get(), image.count(), image.writable<uint8_t>());
    return image;
  }
  const int done = stbir_resize_uint8_generic(pixels.get(), width, height, 0, image.writable<uint8_t>(),
                                              static_cast<int>(size.width), static_cast<int>(size.height), 0,
                                              channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                              STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  require(done != 0, "the image cannot be resized to {}x{}", size.width, size.height);
  return image;
}

}  // namespace tilecast
