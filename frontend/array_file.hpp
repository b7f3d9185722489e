#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "frontend/onnx_file.hpp"

namespace tilecast {

/// An array that is read a run of its elements at a time, so that memory does not grow with its frames.
struct ArrayFile {
  std::string name;
  TensorType type;
  bool is_image = false;
  /// Of an image.
  int64_t channel_axis = 1;
  /// What was done to make an image fit the model.
  std::string note;
  /// As many elements as `shape` has, from number `first` on.
  std::function<Tensor(int64_t first, const Shape& shape)> read;

  static ArrayFile holding(std::string name, const Tensor& tensor);
  /// A .npy, an ONNX tensor, a PNG or a JPEG, told apart by content. An image is laid out as `input` wants
  /// it. A folder gives a frame for each such file in it or below it, in order of their paths.
  static ArrayFile open(const std::filesystem::path& path, const DeclaredInput& input);
};

}  // namespace tilecast
