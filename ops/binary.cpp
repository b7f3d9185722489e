// Functions of two or more tensors that broadcast.
#include <cmath>
#include <cstring>

#include "ops/families.hpp"

namespace tilecast {
namespace {

/// One function, for floats and for integers. Integers wrap.
struct Arithmetic {
  double (*real)(double, double);
  int64_t (*whole)(int64_t, int64_t);
};

template <class Function>
constexpr Arithmetic for_both(Function /*function*/) {
  return {[](double a, double b) { return static_cast<double>(Function()(a, b)); },
          [](int64_t a, int64_t b) { return static_cast<int64_t>(Function()(a, b)); }};
}

template <class Function>
constexpr Arithmetic wrapping(Function /*function*/) {
  return {[](double a, double b) { return Function()(a, b); },
          [](int64_t a, int64_t b) {
            return static_cast<int64_t>(Function()(static_cast<uint64_t>(a), static_cast<uint64_t>(b)));
          }};
}

constexpr Arithmetic kAdd = wrapping(std::plus<>());
constexpr Arithmetic kSubtract = wrapping(std::minus<>());
constexpr Arithmetic kMultiply = wrapping(std::multiplies<>());
constexpr Arithmetic kDivide = {[](double a, double b) { return a / b; },
                                [](int64_t a, int64_t b) {
                                  require(b != 0, "an integer is divided by zero");
                                  return b == -1 ? kSubtract.whole(0, a) : a / b;
                                }};
constexpr Arithmetic kRemainder = {
    [](double a, double b) { return std::fmod(a, b); },
    [](int64_t a, int64_t b) { return kSubtract.whole(a, kMultiply.whole(kDivide.whole(a, b), b)); }};
/// A remainder with its divisor's sign.
template <class T>
T signed_as(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}
constexpr Arithmetic kModulo = {
    [](double a, double b) { return std::copysign(signed_as(kRemainder.real(a, b), b), b); },
    [](int64_t a, int64_t b) { return signed_as(kRemainder.whole(a, b), b); }};
constexpr Arithmetic kPower = {[](double a, double b) { return std::pow(a, b); },
                               [](int64_t base, int64_t exponent) {
                                 int64_t result = 1;
                                 if (exponent < 0) base = kDivide.whole(1, base);
                                 for (; exponent != 0; exponent /= 2, base = kMultiply.whole(base, base)) {
                                   if (exponent % 2 != 0) result = kMultiply.whole(result, base);
                                 }
                                 return result;
                               }};

template <class T>
Tensor combine_as(const Tensor& a, const Tensor& b, T (*function)(T, T), DType dtype) {
  const Shape shape = broadcast(a.shape(), b.shape());
  std::vector<T> left = a.broadcast_to(shape).to<T>();
  const std::vector<T> right = b.to<T>();
  T* next = left.data();
  for_each_offset(shape, broadcast_strides(b.shape(), shape), 0, [&](int64_t offset) {
    *next = function(*next, right[offset]);
    ++next;
  });
  return Tensor::from(dtype, shape, left);
}

Tensor combine(const Tensor& a, const Tensor& b, Arithmetic arithmetic, DType dtype) {
  return is_float(a.dtype()) || is_float(b.dtype()) ? combine_as(a, b, arithmetic.real, dtype)
                                                    : combine_as(a, b, arithmetic.whole, dtype);
}

/// Folds the node's inputs from the left.
Operator folding(const NodeView& node, Arithmetic arithmetic, DType dtype, bool same_types = true) {
  Shape shape = node.shape(0);
  for (size_t input = 1; input < node.inputs(); ++input) {
    require(!same_types || node.type(input).dtype == node.type(0).dtype,
            "its inputs differ in type: {} and {}", node.type(0).text(), node.type(input).text());
    shape = broadcast(shape, node.shape(input));
  }
  const auto evaluate = [=](const Tensors& in) {
    Tensor result = in[0];
    for (size_t input = 1; input < in.size(); ++input) result = combine(result, in[input], arithmetic, dtype);
    return result;
  };
  return elementwise(single({dtype, shape}, evaluate, form::HostOnly{kNoTable}));
}

Operator of_two(const NodeView& node, Arithmetic arithmetic, std::optional<DType> dtype = std::nullopt,
                bool same_types = true) {
  require(node.inputs() == 2, "it has {} inputs, but takes 2", node.inputs());
  return folding(node, arithmetic, dtype.value_or(node.type(0).dtype), same_types);
}

TileForm linear_form(const NodeView& node, form::Combine kind) {
  if (!node.is_constant(0) && !node.is_constant(1)) return kind;
  const Tensor constant = node.constant(node.is_constant(1) ? 1 : 0);
  if (kind == form::Combine::kMultiply) return form::Affine{constant, real_scalar(0)};
  if (kind == form::Combine::kAdd) return form::Affine{real_scalar(1), constant};
  if (!node.is_constant(1)) return form::Affine{real_scalar(-1), constant};
  return form::Affine{real_scalar(1), combine(real_scalar(0), constant, kSubtract, DType::kFloat64)};
}

OperatorRule linear_rule(const char* type, Arithmetic arithmetic, form::Combine kind) {
  return {type,
          {},
          "with a constant for each channel, or a second tensor of the same shape or of one pixel or channel",
          [=](const NodeView& node) {
            Operator op = of_two(node, arithmetic);
            op.form = linear_form(node, kind);
            return op;
          }};
}

Operator bind_sum(const NodeView& node) {
  Operator op = folding(node, kAdd, node.type(0).dtype);
  op.form = node.inputs() == 2 ? linear_form(node, form::Combine::kAdd)
                               : form::HostOnly{"tiles add two tensors at a time"};
  return op;
}

Operator bind_divide(const NodeView& node) {
  Operator op = of_two(node, kDivide);
  if (node.is_constant(1))
    op.form =
        form::Affine{combine(real_scalar(1), node.constant(1), kDivide, DType::kFloat64), real_scalar(0)};
  return op;
}

Operator bind_prelu(const NodeView& node) {
  Operator op =
      of_two(node, {[](double x, double slope) { return x < 0 ? x * slope : x; },
                    [](int64_t x, int64_t slope) { return x < 0 ? kMultiply.whole(x, slope) : x; }});
  if (node.is_constant(1)) op.form = form::Slope{node.constant(1)};
  return op;
}

Operator bind_where(const NodeView& node) {
  require(node.type(0).dtype == DType::kBool && node.type(1).dtype == node.type(2).dtype,
          "it takes a condition and two tensors of one type");
  const TensorType type{node.type(1).dtype,
                        broadcast(node.shape(0), broadcast(node.shape(1), node.shape(2)))};
  return elementwise(single(type, [=](const Tensors& in) {
    const Tensor condition = in[0].broadcast_to(type.shape);
    const Tensor yes = in[1].broadcast_to(type.shape);
    Tensor result = Tensor::from_bytes(type.dtype, type.shape, in[2].broadcast_to(type.shape).bytes());
    const int64_t size = dtype_bytes(type.dtype);
    for (int64_t i = 0, count = type.count(); i < count; ++i) {
      if (condition.data<uint8_t>()[i] != 0)
        std::memcpy(&result.writable_bytes()[i * size], &yes.bytes()[i * size], size);
    }
    return result;
  }));
}

}  // namespace

Tensor less_zero_point(const Tensor& codes, const Tensor& zero_point) {
  if (!zero_point.present()) return codes.cast(DType::kInt64);
  const Tensor zero = zero_point.count() == 1 ? zero_point.reshaped({}) : zero_point;
  require(broadcast(codes.shape(), zero.shape()) == codes.shape(),
          "zero points of shape {} do not suit a tensor of shape {}", shape_text(zero.shape()),
          shape_text(codes.shape()));
  return combine(codes, zero, kSubtract, DType::kInt64);
}

void add_binary_rules(OperatorRules& rules) {
  rules.push_back(linear_rule("Add", kAdd, form::Combine::kAdd));
  rules.push_back(linear_rule("Sub", kSubtract, form::Combine::kSubtract));
  rules.push_back(linear_rule("Mul", kMultiply, form::Combine::kMultiply));
  rules.push_back({"Sum", {}, "as Add, with two inputs", bind_sum});
  rules.push_back({"Div", {}, "by a constant for each channel", bind_divide});
  rules.push_back({"PRelu", {}, "with a constant slope for each channel", bind_prelu});
  rules.push_back({"Pow", {}, kOnTilesAsTable, [](const NodeView& node) {
                     return of_two(node, kPower, std::nullopt, false);
                   }});
  rules.push_back({"Mod", {"fmod"}, "", [](const NodeView& node) {
                     return of_two(node, node.flag("fmod") ? kRemainder : kModulo);
                   }});
  rules.push_back({"Where", {}, kOnTilesAsTable, bind_where});
  // NaN wins, as in NumPy.
  const std::initializer_list<std::pair<const char*, Arithmetic>> extremes = {
      {"Max", for_both([](auto a, auto b) { return a > b || std::isnan(a) ? a : b; })},
      {"Min", for_both([](auto a, auto b) { return a < b || std::isnan(a) ? a : b; })}};
  for (const auto& entry : extremes) {
    rules.push_back({entry.first, {}, kOnTilesAsTable, [entry](const NodeView& node) {
                       return folding(node, entry.second, node.type(0).dtype);
                     }});
  }
  const std::initializer_list<std::pair<const char*, Arithmetic>> tests = {
      {"Equal", for_both(std::equal_to<>())},  {"Greater", for_both(std::greater<>())},
      {"Less", for_both(std::less<>())},       {"GreaterOrEqual", for_both(std::greater_equal<>())},
      {"And", for_both(std::logical_and<>())}, {"LessOrEqual", for_both(std::less_equal<>())},
      {"Or", for_both(std::logical_or<>())},   {"Xor", for_both(std::not_equal_to<>())}};
  for (const auto& entry : tests) {
    rules.push_back({entry.first, {}, "inside a table", [entry](const NodeView& node) {
                       return of_two(node, entry.second, DType::kBool);
                     }});
  }
}

}  // namespace tilecast
