#include "frontend/array_file.hpp"

#include <algorithm>
#include <set>

#include "frontend/image.hpp"
#include "frontend/npy.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxWholeFile = (int64_t{1} << 31) - 1;

ArrayFile open_image(const std::string& name, std::string_view bytes, const DeclaredInput& input) {
  const std::vector<DeclaredInput::Dimension> all =
      input.dimensions.value_or(std::vector<DeclaredInput::Dimension>());
  const auto holds_colours = [&](size_t from_back) {
    const int64_t size =
        (all.size() == 3 || all.size() == 4 ? all[all.size() - from_back].size : std::nullopt).value_or(0);
    return size == 1 || size == 3 || size == 4;
  };
  const bool first = holds_colours(3);
  require(first || holds_colours(1),
          "is an image, but input '{}' has shape {}, with no axis of 1, 3 or 4 colours; give a .npy",
          input.name, input.shape_text());
  const auto last = all.end();
  const ImageFacts facts = image_facts(bytes);
  const ImageSize stored = facts.size;
  const ImageSize size{last[first ? -2 : -3].size.value_or(stored.height),
                       last[first ? -1 : -2].size.value_or(stored.width),
                       last[first ? -3 : -1].size.value_or(0)};
  Tensor image = decode_image(bytes, size, dtype_bytes(input.dtype) > 1);
  if (first) image = image.transposed({2, 0, 1});
  Shape shape = image.shape();
  if (all.size() == 4) shape.insert(shape.begin(), 1);
  std::string note = fmt::format("{} was read as {}", name,
                                 size.channels == 1   ? "grey"
                                 : size.channels == 3 ? "RGB"
                                                      : "RGBA");
  if (facts.has_16_bits)
    note += image.dtype() == DType::kUint16 ? " of 16 bits" : ", with its 16 bits cut to the input's 8";
  if (facts.orientation != 1) note += ", turned as its EXIF says";
  if (size.height != stored.height || size.width != stored.width)
    note +=
        fmt::format(", stretched from {}x{} to {}x{}", stored.width, stored.height, size.width, size.height);
  if (is_float(input.dtype)) {
    std::vector<float> values = image.to<float>();
    const float white = image.dtype() == DType::kUint16 ? UINT16_MAX : UINT8_MAX;
    for (float& value : values) value /= white;
    image = Tensor::from(DType::kFloat32, shape, values);
    note += ", from 0 to 1 before --mean and --std";
  }
  ArrayFile file = ArrayFile::holding(name, image.reshaped(shape));
  file.is_image = true;
  file.channel_axis = std::ssize(shape) - (first ? 3 : 1);
  file.note = note;
  return file;
}

std::vector<fs::path> frame_files(const fs::path& folder, int64_t& skipped) {
  const std::set<std::string> endings = {".jpeg", ".jpg", ".npy", ".pb", ".png"};
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      if (endings.contains(lower_case(entry->path().extension().string()))) {
        files.push_back(entry->path());
      } else {
        ++skipped;
      }
    }
  }
  require(!files.empty(), "is a folder with no PNG, JPEG, .npy or .pb file");
  std::ranges::sort(files);
  return files;
}

ArrayFile open_folder(const std::string& name, const fs::path& folder, const DeclaredInput& input) {
  int64_t skipped = 0;
  const std::vector<fs::path> files = at_place(name, [&] { return frame_files(folder, skipped); });
  const ArrayFile first = ArrayFile::open(files.front(), input);
  ArrayFile all = first;
  all.name = name;
  all.note = fmt::format("{} has {} files of frames{}{}", name, files.size(),
                         skipped > 0 ? fmt::format(", and {} of other kinds", skipped) : "",
                         first.note.empty() ? "" : "; " + first.note);
  const bool has_batch = input.dimensions && !input.dimensions->empty() &&
                         first.type.rank() == std::ssize(*input.dimensions) &&
                         (!input.dimensions->front().size ||
                          input.dimensions->front().size == first.type.shape[0] || first.type.rank() == 4);
  if (!has_batch) all.type.shape.insert(all.type.shape.begin(), 1);
  all.type.shape[0] *= std::ssize(files);
  const int64_t each = first.type.count();
  require(each > 0, "{}: is empty", first.name);
  // The first image fixes any size that the model leaves open.
  const DeclaredInput fixed = DeclaredInput::fixed(input.name, {input.dtype, first.type.shape});
  all.read = [files, fixed, each, type = first.type](int64_t from, const Shape& shape) {
    Tensor frames(type.dtype, shape);
    std::byte* to = frames.writable_bytes().data();
    for (const int64_t end = from + frames.count(); from < end;) {
      const ArrayFile file = ArrayFile::open(files[from / each], fixed);
      require(file.type == type, "{} is {}, but the first file is {}", file.name, file.type.text(),
              type.text());
      const Tensor part = file.read(from % each, {std::min(each - from % each, end - from)});
      to = std::ranges::copy(part.bytes(), to).out;
      from += part.count();
    }
    return frames;
  };
  return all;
}

}  // namespace

ArrayFile ArrayFile::holding(std::string name, const Tensor& tensor) {
  ArrayFile file{std::move(name), tensor.type()};
  file.read = [tensor](int64_t first, const Shape& shape) {
    const int64_t size = dtype_bytes(tensor.dtype());
    return Tensor::from_bytes(tensor.dtype(), shape,
                              tensor.bytes().subspan(first * size, element_count(shape) * size));
  };
  return file;
}

ArrayFile ArrayFile::open(const std::filesystem::path& path, const DeclaredInput& input) {
  const std::string name = valid_utf8(path.string());
  if (std::error_code ignored; fs::is_directory(path, ignored)) return open_folder(name, path, input);
  return at_place(name, [&] {
    const int64_t bytes = file_bytes(path);
    require(bytes > 0, "is empty");
    const std::string start = read_part(path, 0, std::min(bytes, kMaxNpyHeader));
    if (tilecast::is_image(start)) return open_image(name, read_file(path, kMaxWholeFile), input);
    if (!is_npy(start)) {
      require(lower_case(path.extension().string()) == ".pb", "is not a .npy, an ONNX .pb, a PNG or a JPEG{}",
              start.starts_with("PK") ? "; save one array with numpy.save, not savez" : "");
      return holding(name, parse_onnx_tensor(read_file(path, kMaxWholeFile)));
    }
    const NpyHeader header = parse_npy_header(start, bytes);
    if (header.fortran_order) return holding(name, parse_npy(read_file(path, kMaxWholeFile)));
    ArrayFile file{name, header.type};
    file.read = [path, header](int64_t first, const Shape& shape) {
      const int64_t size = dtype_bytes(header.type.dtype);
      return decode_npy_data(header, shape,
                             read_part(path, header.data_offset + first * size, element_count(shape) * size));
    };
    return file;
  });
}

}  // namespace tilecast
