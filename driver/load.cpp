// Chips and models, from files or built in.
#include "arch/load.hpp"

#include "driver/digest.hpp"
#include "driver/pipeline.hpp"
#include "frontend/npy.hpp"
#include "ir/error.hpp"
#include "ir/text.hpp"

namespace tilecast {

namespace embedded {
std::string_view example_model();
std::string_view example_images();
std::string_view example_labels();
}  // namespace embedded

Arch load_chip(const std::optional<std::string>& file_or_name, const std::vector<std::string>& settings) {
  Arch arch = file_or_name ? load_arch(*file_or_name) : Arch();
  for (const std::string& setting : settings) apply_setting(arch, setting);
  return arch;
}

Workload load_workload(const std::optional<std::filesystem::path>& path, FeedOptions feeding,
                       const ConvertOptions& options) {
  const std::string place = path ? valid_utf8(path->string()) : "the Fashion-MNIST example";
  OnnxModel file =
      at_place(place, [&] { return path ? read_onnx(*path) : parse_onnx(embedded::example_model(), {}); });
  if (!path)
    feeding.built_in = ArrayFile::holding("the example's images", parse_npy(embedded::example_images()));
  std::vector<std::filesystem::path> paths = file.data_files;
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  if (path) paths.insert(paths.begin(), *path);
  std::string digest = at_place(place, [&] { return sha256(path ? "" : embedded::example_model(), paths); });
  Feeds feeds(file.inputs, feeding);
  Converted converted = at_place(place, [&] { return convert(std::move(file), feeds, options); });
  return {path ? valid_utf8(path->filename().string()) : place, std::move(converted), std::move(feeds),
          std::move(paths), std::move(digest)};
}

ArrayFile example_labels() {
  return ArrayFile::holding("the example's labels", parse_npy(embedded::example_labels()));
}

}  // namespace tilecast
