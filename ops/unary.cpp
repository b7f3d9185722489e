// Functions of one element: activations and mathematics.
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/families.hpp"

namespace tilecast {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
using Function = std::function<double(double)>;

Tensor map_elements(const Tensor& x, const Function& function, std::optional<DType> dtype = std::nullopt) {
  std::vector<double> values = x.to<double>();
  for (double& value : values) value = function(value);
  return Tensor::from(dtype.value_or(x.dtype()), x.shape(), values);
}

Operator mapping(const TensorType& type, const Function& function, TileForm form) {
  return elementwise(single(
      type,
      [function, dtype = type.dtype](const Tensors& in) { return map_elements(in[0], function, dtype); },
      std::move(form)));
}

Operator tabulated(const NodeView& node, const Function& function) {
  return mapping(node.float_type(0), function, form::HostOnly{kNoTable});
}

Operator testing(const NodeView& node, const Function& test) {
  return mapping({DType::kBool, node.float_type(0).shape}, test, {});
}

/// NaN passes through. If the limits cross, the upper one wins.
template <class T>
T clipped(T x, T low, T high) {
  const T raised = x < low ? low : x;
  return raised > high ? high : raised;
}

/// Integers are clipped as integers: a double holds only 53 bits.
template <class T>
Tensor clip_as(const Tensor& x, const Tensor& low, const Tensor& high) {
  constexpr T kTop = std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                                          : std::numeric_limits<T>::max();
  const T least = low.present()           ? low.to<T>()[0]
                  : std::is_integral_v<T> ? std::numeric_limits<T>::lowest()
                                          : -kTop;
  const T most = high.present() ? high.to<T>()[0] : kTop;
  std::vector<T> values = x.to<T>();
  for (T& value : values) value = clipped(value, least, most);
  return Tensor::from(x.dtype(), x.shape(), values);
}

Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high) {
  return with_accumulator(x.dtype(), [&](auto zero) { return clip_as<decltype(zero)>(x, low, high); });
}

Operator bind_clip(const NodeView& node) {
  if (node.inputs() == 1) {
    const form::Clamp limits{node.real("min", -kInfinity), node.real("max", kInfinity)};
    return elementwise(single(
        node.type(0),
        [=](const Tensors& in) { return clip(in[0], real_scalar(limits.low), real_scalar(limits.high)); },
        limits));
  }
  for (const size_t limit : {1, 2})
    require(!node.has_input(limit) || node.type(limit).count() == 1, "a limit must be one number");
  Operator op = single(
      node.type(0), [](const Tensors& in) { return clip(in[0], in[1], optional_input(in, 2)); },
      form::HostOnly{"its limits are not constant"});
  if (!node.is_constant(1) || !node.is_constant(2)) return op;
  op.form = form::Clamp{node.has_input(1) ? node.constant(1).to<double>()[0] : -kInfinity,
                        node.has_input(2) ? node.constant(2).to<double>()[0] : kInfinity};
  return elementwise(op);
}

Operator bind_relu(const NodeView& node) {
  return elementwise(single(
      node.type(0), [](const Tensors& in) { return clip(in[0], real_scalar(0), {}); },
      form::Clamp{0, kInfinity}));
}

/// x times `below` where it is negative and `above` elsewhere, exactly for integers too.
Operator signed_by(const NodeView& node, int below, int above, TileForm form) {
  const auto evaluate = [=](const Tensors& in) {
    if (is_float(in[0].dtype()))
      return map_elements(in[0], [=](double x) { return x * (std::signbit(x) ? below : above); });
    std::vector<int64_t> values = in[0].to<int64_t>();
    for (int64_t& x : values) x = static_cast<int64_t>(static_cast<uint64_t>(x) * (x < 0 ? below : above));
    return Tensor::from(in[0].dtype(), in[0].shape(), values);
  };
  return elementwise(single(node.type(0), evaluate, std::move(form)));
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

Operator bind_gelu(const NodeView& node) {
  if (node.choice("approximate", {"none", "tanh"}) == "none") {
    return tabulated(node, [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; });
  }
  return tabulated(node, [](double x) {
    return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  });
}

void add_activations_with_attributes(OperatorRules& rules) {
  rules.push_back({"LeakyRelu", {"alpha"}, "always", [](const NodeView& node) {
                     const double alpha = node.real("alpha", 0.01F);
                     return mapping(
                         node.float_type(0), [=](double x) { return x < 0 ? x * alpha : x; },
                         form::Slope{real_scalar(alpha)});
                   }});
  rules.push_back({"HardSigmoid", {"alpha", "beta"}, kOnTilesAsTable, [](const NodeView& node) {
                     return tabulated(node, [alpha = node.real("alpha", 0.2F), beta = node.real("beta", 0.5)](
                                                double x) { return clipped(alpha * x + beta, 0.0, 1.0); });
                   }});
  rules.push_back({"Elu", {"alpha"}, kOnTilesAsTable, [](const NodeView& node) {
                     return tabulated(node, [alpha = node.real("alpha", 1)](double x) {
                       return x < 0 ? alpha * std::expm1(x) : x;
                     });
                   }});
  rules.push_back({"Selu", {"alpha", "gamma"}, kOnTilesAsTable, [](const NodeView& node) {
                     return tabulated(node, [alpha = node.real("alpha", 1.67326319F),
                                             gamma = node.real("gamma", 1.05070102F)](double x) {
                       return gamma * (x < 0 ? alpha * std::expm1(x) : x);
                     });
                   }});
  rules.push_back({"Celu", {"alpha"}, kOnTilesAsTable, [](const NodeView& node) {
                     return tabulated(node, [alpha = node.real("alpha", 1)](double x) {
                       return x < 0 ? alpha * std::expm1(x / alpha) : x;
                     });
                   }});
  rules.push_back({"ThresholdedRelu", {"alpha"}, kOnTilesAsTable, [](const NodeView& node) {
                     return tabulated(
                         node, [alpha = node.real("alpha", 1)](double x) { return x > alpha ? x : 0; });
                   }});
  rules.push_back({"Gelu", {"approximate"}, kOnTilesAsTable, bind_gelu});
  rules.push_back({"Clip", {"min", "max"}, "with constant limits", bind_clip});
}

}  // namespace

void add_unary_rules(OperatorRules& rules) {
  const std::initializer_list<std::pair<const char*, double (*)(double)>> functions = {
      {"Acos", [](double x) { return std::acos(x); }},
      {"Acosh", [](double x) { return std::acosh(x); }},
      {"Asin", [](double x) { return std::asin(x); }},
      {"Asinh", [](double x) { return std::asinh(x); }},
      {"Atan", [](double x) { return std::atan(x); }},
      {"Atanh", [](double x) { return std::atanh(x); }},
      {"Cosh", [](double x) { return std::cosh(x); }},
      {"Sinh", [](double x) { return std::sinh(x); }},
      {"Tan", [](double x) { return std::tan(x); }},
      {"Ceil", [](double x) { return std::ceil(x); }},
      {"Cos", [](double x) { return std::cos(x); }},
      {"Erf", [](double x) { return std::erf(x); }},
      {"Exp", [](double x) { return std::exp(x); }},
      {"Floor", [](double x) { return std::floor(x); }},
      {"HardSwish", [](double x) { return x * clipped(x / 6 + 0.5, 0.0, 1.0); }},
      {"Log", [](double x) { return std::log(x); }},
      {"Mish", [](double x) { return x * std::tanh(softplus(x)); }},
      {"Reciprocal", [](double x) { return 1 / x; }},
      {"Round", [](double x) { return std::nearbyint(x); }},
      {"Sigmoid", sigmoid},
      {"Sin", [](double x) { return std::sin(x); }},
      {"Softplus", softplus},
      {"Softsign", [](double x) { return x / (1 + std::abs(x)); }},
      {"Sqrt", [](double x) { return std::sqrt(x); }},
      {"Tanh", [](double x) { return std::tanh(x); }},
  };
  for (const auto& entry : functions) {
    rules.push_back({entry.first, {}, kOnTilesAsTable, [function = entry.second](const NodeView& node) {
                       return tabulated(node, function);
                     }});
  }
  rules.push_back({"Relu", {}, "always", bind_relu});
  rules.push_back({"Abs", {}, "always", [](const NodeView& node) {
                     return signed_by(node, -1, 1, form::Slope{real_scalar(-1)});
                   }});
  rules.push_back({"Neg", {}, "always", [](const NodeView& node) {
                     return signed_by(node, -1, -1, form::Affine{real_scalar(-1), real_scalar(0)});
                   }});
  rules.push_back({"Not", {}, "", [](const NodeView& node) {
                     return mapping(node.type(0), [](double x) { return x == 0 ? 1 : 0; }, {});
                   }});
  rules.push_back({"Sign", {}, kOnTilesAsTable, [](const NodeView& node) {
                     return mapping(
                         node.type(0), [](double x) { return x > 0   ? 1
                                                             : x < 0 ? -1
                                                                     : x; },
                         form::HostOnly{kNoTable});
                   }});
  rules.push_back({"IsNaN", {}, "inside a table", [](const NodeView& node) {
                     return testing(node, [](double x) { return std::isnan(x); });
                   }});
  rules.push_back(
      {"IsInf", {"detect_negative", "detect_positive"}, "inside a table", [](const NodeView& node) {
         return testing(
             node, [below = node.flag("detect_negative", true), above = node.flag("detect_positive", true)](
                       double x) { return std::isinf(x) && (x < 0 ? below : above); });
       }});
  add_activations_with_attributes(rules);
}

}  // namespace tilecast
