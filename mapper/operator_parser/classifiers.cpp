// What scikit-learn's exporter puts around a network or a linear model, from the domain ai.onnx.ml.

#include "mapper/operator_parser/rewriter.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

ValueId as_floats(Rewriter& node) {
  if (node.type(0).dtype == DType::kFloat32) return node.id(0);
  return node.add("Cast", {node.id(0)}, {{"to", int_attribute(static_cast<int64_t>(DType::kFloat32))}});
}

ValueId floats_in(Rewriter& node, const char* attribute) {
  return node.add_constant(node.tensor(attribute).cast(DType::kFloat32));
}

void rewrite_extractor(Rewriter& node) {
  const ValueId rows =
      node.rank(0) == 1 ? node.add("Unsqueeze", {node.id(0), node.list_of({0})}) : node.id(0);
  node.give(node.add_main("Gather", {rows, node.add("Reshape", {node.id(1), node.list_of({-1})})},
                          {{"axis", int_attribute(-1)}}));
}

void rewrite_scaler(Rewriter& node) {
  node.give(node.add_main(
      "Mul", {node.add("Sub", {as_floats(node), floats_in(node, "offset")}), floats_in(node, "scale")}));
}

void rewrite_normalizer(Rewriter& node) {
  const std::string norm = node.choice("norm", {"MAX", "L1", "L2"});
  const ValueId x = as_floats(node);
  const std::string type = norm == "MAX" ? "ReduceMax" : "Reduce" + norm;
  const ValueId size = node.opset() < 18 ? node.add(type, {x}, {{"axes", ints_attribute({-1})}})
                                         : node.add(type, {x, node.list_of({-1})});
  // A row of no size stays as it is.
  const ValueId is_zero = node.add("Equal", {size, node.add_constant(Tensor(DType::kFloat32, {}))});
  node.give(node.add_main(
      "Div",
      {x, node.add("Where", {is_zero, node.add_constant(Tensor::filled(DType::kFloat32, {}, 1)), size})}));
}

ValueId linear_scores(Rewriter& node) {
  require(node.rank(0) == 2 && node.shape(0)[1] > 0, "its input has shape {}, but must have rows of features",
          shape_text(node.shape(0)));
  const int64_t features = node.shape(0)[1];
  const Tensor coefficients = node.tensor("coefficients").cast(DType::kFloat32);
  require(coefficients.count() % features == 0, "its {} coefficients do not suit {} features",
          coefficients.count(), features);
  const ValueId weights =
      node.add_constant(coefficients.reshaped({coefficients.count() / features, features}));
  const std::optional<ValueId> bias =
      node.has("intercepts") ? std::optional(floats_in(node, "intercepts")) : std::nullopt;
  return node.add_main("Gemm", {as_floats(node), weights, bias}, {{"transB", int_attribute(1)}});
}

ValueId transformed(Rewriter& node, ValueId scores) {
  const std::string way = node.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC"});
  return way == "NONE" ? scores : node.add(way == "SOFTMAX" ? "Softmax" : "Sigmoid", {scores});
}

void rewrite_classifier(Rewriter& node) {
  const ValueId scores = linear_scores(node);
  const int64_t classes = node.type_of(scores).shape[1];
  const Shape labels = node.integers("classlabels_ints");
  require(classes >= 2 && (labels.empty() || std::ssize(labels) == classes),
          "it needs a row of coefficients for each class");
  const ValueId best =
      node.add("ArgMax", {scores}, {{"axis", int_attribute(1)}, {"keepdims", int_attribute(0)}});
  node.give(labels.empty() ? best : node.add("Gather", {node.list_of(labels), best}));
  node.give(transformed(node, scores), 1);
}

}  // namespace

void add_classifier_rewrites(RewriteRules& rules) {
  const auto add = [&](const std::string& type, const char* becomes, Names attributes,
                       std::function<void(Rewriter&)> rewrite) {
    rules.push_back({"ai.onnx.ml." + type, becomes, std::move(attributes), std::move(rewrite)});
  };
  add("ZipMap", "Identity: a matrix with a column for each class",
      {"classlabels_int64s", "classlabels_strings"}, [](Rewriter& node) { node.give(node.id(0)); });
  add("ArrayFeatureExtractor", "Gather", {}, rewrite_extractor);
  add("Scaler", "Sub and Mul", {"offset", "scale"}, rewrite_scaler);
  add("Normalizer", "Div", {"norm"}, rewrite_normalizer);
  add("LinearRegressor", "Gemm", {"coefficients", "intercepts", "post_transform", "targets"},
      [](Rewriter& node) { node.give(transformed(node, linear_scores(node))); });
  add("LinearClassifier", "Gemm and ArgMax",
      {"classlabels_ints", "classlabels_strings", "coefficients", "intercepts", "multi_class",
       "post_transform"},
      rewrite_classifier);
}

}  // namespace tilecast
