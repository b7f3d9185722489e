#include "mapper/graph_shaper/curves.hpp"

#include <cmath>
#include <utility>

#include "kernels/real_steps.hpp"
#include "ops/graph_editor.hpp"

namespace tilecast {

std::optional<Tensor> curve_of(Graph& graph, const Region& region) {
  constexpr double kFar = 1 << 16;
  // Half a step of bfloat16, for results near 1.
  constexpr double kTolerance = 0x1p-9;
  const Value& root = graph.values[region.root];
  if (root.type.dtype != DType::kFloat32 || root.type.rank() == 0 || root.quantization) return std::nullopt;

  // The knots, the two that give the slopes, and then the places at which the curve is tried.
  std::vector<double> inputs;
  for (int64_t knot = -kCurveKnots / 2; knot <= kCurveKnots / 2; ++knot)
    inputs.push_back(static_cast<double>(knot) / kKnotsPerUnit);
  inputs.insert(inputs.end(), {-kFar, kFar});
  for (int64_t knot = 1; knot < kCurveKnots; ++knot) inputs.push_back((inputs[knot - 1] + inputs[knot]) / 2);
  for (int doublings = 0; doublings < 11; ++doublings)
    inputs.insert(inputs.end(), {std::ldexp(-21, doublings), std::ldexp(21, doublings)});

  Shape shape(root.type.rank(), 1);
  shape[0] = std::ssize(inputs);
  std::optional<Quantization>& rounding =
      graph.values[output_of(graph.nodes[*region.nodes.rbegin()])].quantization;
  const std::optional<Quantization> kept = std::exchange(rounding, std::nullopt);
  const std::optional<Tensor> results =
      probe(graph, region.nodes, {{region.root, Tensor::from(DType::kFloat32, shape, inputs)}});
  rounding = kept;
  if (!results || results->type() != TensorType{DType::kFloat32, shape}) return std::nullopt;

  const std::vector<float> wanted = results->to<float>();
  std::vector<float> knots(wanted.begin(), wanted.begin() + kCurveKnots + 2);
  knots[kCurveKnots] = static_cast<float>((wanted[0] - wanted[kCurveKnots]) / (kFar - kCurveReach));
  knots[kCurveKnots + 1] =
      static_cast<float>((wanted[kCurveKnots + 1] - wanted[kCurveKnots - 1]) / (kFar - kCurveReach));
  // A function that stays small is held to its own size.
  const double size = std::min<double>(1, std::max({std::abs(wanted[0]), std::abs(wanted[kCurveKnots / 2]),
                                                    std::abs(wanted[kCurveKnots - 1])}));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double error = std::abs(curve_at(knots, static_cast<float>(inputs[i])) - wanted[i]);
    if (!std::isfinite(wanted[i]) || !(error <= kTolerance * std::max<double>(size, std::abs(wanted[i]))))
      return std::nullopt;
  }
  return Tensor::from(DType::kFloat32, {std::ssize(knots)}, knots);
}

}  // namespace tilecast
