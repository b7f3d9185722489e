#include "frontend/image.hpp"

#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <memory>

#include "support/error.hpp"

namespace tilecast {
namespace {

constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

const stbi_uc* bytes_of(std::string_view file) { return reinterpret_cast<const stbi_uc*>(file.data()); }
bool is_png(std::string_view file) { return file.starts_with("\x89PNG"); }

/// libexif finds the block in a JPEG by itself. A PNG has it in a chunk: a length, a name, the data and a
/// CRC.
std::string exif_block(std::string_view png) {
  for (size_t at = 8; at + 8 <= png.size();) {
    size_t length = 0;
    for (size_t i = 0; i < 4; ++i) length = length << 8 | bytes_of(png)[at + i];
    if (png.substr(at + 4, 4) == "eXIf") return std::string("Exif\0\0", 6).append(png.substr(at + 8, length));
    at += length + 12;
  }
  return "";
}

/// EXIF's number: 1 is upright, 2 to 4 are flipped, and 5 to 8 are those with rows and columns swapped.
int orientation_of(std::string_view file) {
  const std::string block = is_png(file) ? exif_block(file) : "";
  const std::string_view bytes = is_png(file) ? block : file;
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(bytes_of(bytes), bytes.size()), exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int number = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return number >= 1 && number <= 8 ? number : 1;
}

Tensor upright(const Tensor& stored, int orientation) {
  Shape shape = stored.shape();
  Shape strides = strides_of(shape);
  int64_t start = 0;
  const auto flip = [&](size_t axis) {
    start += (shape[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  };
  if (orientation > 4) {
    std::swap(shape[0], shape[1]);
    std::swap(strides[0], strides[1]);
  }
  const int flips = (orientation - 1) % 4;
  if (flips == 1 || flips == 2) flip(1);
  if (flips >= 2) flip(0);
  return orientation == 1 ? stored : stored.strided(shape, strides, start);
}

Tensor stretched(const Tensor& image, ImageSize size) {
  Tensor result(image.dtype(), {size.height, size.width, size.channels});
  const auto side = [](const Tensor& tensor, size_t axis) { return static_cast<int>(tensor.shape()[axis]); };
  const int done =
      stbir_resize(image.bytes().data(), side(image, 1), side(image, 0), 0, result.writable_bytes().data(),
                   side(result, 1), side(result, 0), 0,
                   image.dtype() == DType::kUint8 ? STBIR_TYPE_UINT8 : STBIR_TYPE_UINT16, side(image, 2),
                   STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE,
                   STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  require(done != 0, "the image cannot be resized to {}x{}", size.width, size.height);
  return result;
}

}  // namespace

bool is_image(std::string_view start) { return is_png(start) || start.starts_with("\xFF\xD8\xFF"); }

ImageFacts image_facts(std::string_view file) {
  int width = 0;
  int height = 0;
  int channels = 0;
  const auto length = static_cast<int>(file.size());
  // stb would fill in the missing part of a JPEG.
  const bool is_whole = is_png(file) || (file.rfind("\xFF\xD9") != std::string_view::npos &&
                                         file.rfind("\xFF\xD9") > file.rfind("\xFF\xDA"));
  require(is_whole && stbi_info_from_memory(bytes_of(file), length, &width, &height, &channels) != 0,
          "the image is cut off or damaged");
  require(int64_t{width} * height <= kMaxImagePixels, "the image is {}x{}; the limit is {} pixels", width,
          height, kMaxImagePixels);
  const int orientation = orientation_of(file);
  if (orientation > 4) std::swap(width, height);
  return {{height, width, channels}, stbi_is_16_bit_from_memory(bytes_of(file), length) != 0, orientation};
}

Tensor decode_image(std::string_view file, ImageSize size, bool keeps_16_bits) {
  const ImageFacts facts = image_facts(file);
  const bool is_deep = facts.has_16_bits && keeps_16_bits;
  int width = 0;
  int height = 0;
  const auto load = [&](auto loader) -> void* {
    return loader(bytes_of(file), static_cast<int>(file.size()), &width, &height, nullptr,
                  static_cast<int>(size.channels));
  };
  const std::unique_ptr<void, decltype(&stbi_image_free)> pixels(
      is_deep ? load(stbi_load_16_from_memory) : load(stbi_load_from_memory), stbi_image_free);
  require(pixels != nullptr, "the image is cut off or damaged");
  Tensor stored(is_deep ? DType::kUint16 : DType::kUint8, {height, width, size.channels});
  std::copy_n(static_cast<const std::byte*>(pixels.get()), stored.bytes().size(),
              stored.writable_bytes().data());
  const Tensor image = upright(stored, facts.orientation);
  return size.height == facts.size.height && size.width == facts.size.width ? image : stretched(image, size);
}

}  // namespace tilecast
