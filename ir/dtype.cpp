#include "ir/dtype.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace tilecast {
namespace {

constexpr std::array<std::string_view, 14> kNames = {"",        "float32", "uint8",  "int8",  "uint16",
                                                     "int16",   "int32",   "int64",  "",      "bool",
                                                     "float16", "float64", "uint32", "uint64"};
constexpr uint16_t kHalfSign = 0x8000;
constexpr uint16_t kHalfInfinity = 0x7c00;

}  // namespace

Half::Half(double value) {
  const double size = std::abs(value);
  if (std::isnan(value)) {
    bits = 0x7e00;
  } else if (size >= 65520) {
    bits = kHalfInfinity;
  } else {
    // A significand that rounds up to 2048 carries into the exponent, as it should.
    const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
    bits = static_cast<uint16_t>(((exponent + 14) << 10) + std::lrint(std::ldexp(size, 10 - exponent)));
  }
  if (std::signbit(value)) bits |= kHalfSign;
}

Half::operator double() const {
  const int exponent = (bits & kHalfInfinity) >> 10;
  const int fraction = bits & 0x3ff;
  double size = exponent == 0 ? fraction * 0x1p-24 : (fraction + 1024) * 0x1p-25 * (1U << exponent);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits & kHalfSign) != 0 ? -size : size;
}

std::optional<DType> dtype_from_onnx(int64_t code) {
  if (code < 0 || code >= std::ssize(kNames) || kNames[code].empty()) return std::nullopt;
  return static_cast<DType>(code);
}

std::string_view dtype_name(DType dtype) { return kNames[static_cast<size_t>(dtype)]; }

int64_t dtype_bytes(DType dtype) {
  return with_type(dtype, [](auto zero) { return static_cast<int64_t>(sizeof(zero)); });
}

}  // namespace tilecast
