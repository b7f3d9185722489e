#include "ir/tensor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "support/error.hpp"

namespace tilecast {
namespace {

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Half>) {
    return convert<To>(static_cast<double>(value));
  } else if constexpr (std::is_same_v<To, Half>) {
    return Half(static_cast<double>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
  }
}

template <class From>
void store(const From* values, Tensor& result) {
  const int64_t count = result.count();
  if (result.dtype() == DType::kBool) {
    std::transform(values, values + count, result.writable<uint8_t>(),
                   [](From x) { return convert<double>(x) != 0; });
    return;
  }
  with_type(result.dtype(), [&]<class To>(To) {
    std::transform(values, values + count, result.writable<To>(), [](From x) { return convert<To>(x); });
  });
}

}  // namespace

std::string TensorType::text() const { return fmt::format("{} {}", dtype_name(dtype), shape_text(shape)); }

Tensor::Tensor(DType dtype, Shape shape)
    : type_{dtype, std::move(shape)},
      bytes_(std::make_shared<std::vector<std::byte>>(count() * dtype_bytes(dtype))) {}

template <class T>
Tensor Tensor::from(DType dtype, Shape shape, const std::vector<T>& values) {
  ensure(element_count(shape) == std::ssize(values), "a tensor's values fill its shape");
  Tensor result(dtype, std::move(shape));
  store(values.data(), result);
  return result;
}

Tensor Tensor::filled(DType dtype, Shape shape, double value) {
  const Shape still(shape.size(), 0);
  return from<double>(dtype, {}, {value}).strided(std::move(shape), still);
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes) {
  const int64_t expected = element_count(shape) * dtype_bytes(dtype);
  if (std::ssize(bytes) != expected) {
    refuse("{} takes {} bytes, but there are {}", TensorType{dtype, shape}.text(), expected, bytes.size());
  }
  Tensor result(dtype, std::move(shape));
  std::ranges::copy(bytes, result.bytes_->begin());
  return result;
}

template <class T>
std::vector<T> Tensor::to() const {
  std::vector<T> values(count());
  with_type(dtype(), [&]<class From>(From) {
    std::transform(data<From>(), data<From>() + values.size(), values.begin(),
                   [](From x) { return convert<T>(x); });
  });
  return values;
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == type_.dtype) return *this;
  Tensor result(dtype, shape());
  with_type(type_.dtype, [&]<class From>(From) { store(data<From>(), result); });
  return result;
}

Tensor Tensor::reshaped(Shape shape) const {
  ensure(element_count(shape) == count(), "a reshape keeps the number of elements");
  Tensor result = *this;
  result.type_.shape = std::move(shape);
  return result;
}

Tensor Tensor::strided(Shape shape, const Shape& strides, int64_t start) const {
  Tensor result(dtype(), std::move(shape));
  with_type(dtype(), [&]<class T>(T) {
    const T* from = data<T>();
    T* to = result.writable<T>();
    for_each_offset(result.shape(), strides, start, [&](int64_t offset) { *to++ = from[offset]; });
  });
  return result;
}

Tensor Tensor::transposed(const Shape& order) const {
  if (std::ranges::is_sorted(order)) return *this;
  const Shape own = strides_of(shape());
  Shape sizes;
  Shape strides;
  for (const int64_t axis : order) {
    sizes.push_back(shape()[axis]);
    strides.push_back(own[axis]);
  }
  return strided(sizes, strides);
}

Tensor Tensor::broadcast_to(const Shape& shape) const {
  return shape == type_.shape ? *this : strided(shape, broadcast_strides(type_.shape, shape));
}

bool Tensor::operator==(const Tensor& other) const {
  return type_ == other.type_ && std::ranges::equal(bytes(), other.bytes());
}

template Tensor Tensor::from(DType, Shape, const std::vector<float>&);
template Tensor Tensor::from(DType, Shape, const std::vector<double>&);
template Tensor Tensor::from(DType, Shape, const std::vector<int32_t>&);
template Tensor Tensor::from(DType, Shape, const std::vector<int64_t>&);
template std::vector<float> Tensor::to() const;
template std::vector<double> Tensor::to() const;
template std::vector<int32_t> Tensor::to() const;
template std::vector<int64_t> Tensor::to() const;

}  // namespace tilecast
