#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/dtype.hpp"
#include "ir/shape.hpp"

namespace tilecast {

struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape;

  int64_t rank() const { return std::ssize(shape); }
  int64_t count() const { return element_count(shape); }
  /// "float32 1x3x224x224".
  std::string text() const;
  bool operator==(const TensorType&) const = default;
};

/// A row-major array. Copies share their bytes, so write only to a tensor that you have just made.
class Tensor {
 public:
  /// Stands for an omitted input.
  Tensor() = default;
  /// Zeros.
  Tensor(DType dtype, Shape shape);

  /// Converts `values` to `dtype` as `cast` does. T is float, double, int32_t or int64_t.
  template <class T>
  static Tensor from(DType dtype, Shape shape, const std::vector<T>& values);
  static Tensor filled(DType dtype, Shape shape, double value);
  /// Refuses a number of bytes that does not suit the shape.
  static Tensor from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes);

  bool present() const { return bytes_ != nullptr; }
  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int64_t rank() const { return type_.rank(); }
  int64_t count() const { return type_.count(); }

  std::span<const std::byte> bytes() const { return bytes_ ? std::span(*bytes_) : std::span<std::byte>(); }
  std::string_view chars() const { return {reinterpret_cast<const char*>(bytes().data()), bytes().size()}; }
  std::span<std::byte> writable_bytes() { return *bytes_; }
  template <class T>
  const T* data() const {
    return reinterpret_cast<const T*>(bytes_->data());
  }
  template <class T>
  T* writable() {
    return reinterpret_cast<T*>(bytes_->data());
  }

  /// Every element as float, double, int32_t or int64_t.
  template <class T>
  std::vector<T> to() const;
  /// Floats go to integers by truncation and saturate; integers wrap.
  Tensor cast(DType dtype) const;
  Tensor reshaped(Shape shape) const;
  /// A new tensor whose element at `index` is this one's at `start + index . strides`.
  Tensor strided(Shape shape, const Shape& strides, int64_t start = 0) const;
  Tensor transposed(const Shape& order) const;
  Tensor broadcast_to(const Shape& shape) const;

  /// The same type and bytes.
  bool operator==(const Tensor& other) const;

 private:
  TensorType type_;
  std::shared_ptr<std::vector<std::byte>> bytes_;
};

using Tensors = std::vector<Tensor>;

}  // namespace tilecast
