#include "tests/support/sequence_net.hpp"

#include <cmath>

#include "ops/recurrent.hpp"

namespace tilecast::test {

ValueId SequenceNet::noise(const Shape& shape) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = 2 * random().unit() - 1;
  return constant(Tensor::from(DType::kFloat32, shape, values));
}

ValueId SequenceNet::number(float value) { return constant(Tensor::filled(DType::kFloat32, {}, value)); }

ValueId SequenceNet::project(ValueId x, int64_t outputs, int64_t bits) {
  const int64_t inputs = shape_of(x).back();
  return op("MatMul", {round_tokens(x, bits),
                       weights({inputs, outputs}, {}, 0.014F / std::sqrt(static_cast<float>(inputs)))});
}

ValueId SequenceNet::heads(ValueId x, int64_t count) {
  return op("Transpose", {op("Reshape", {x, ints({0, 0, count, -1})})},
            {{"perm", ints_attribute({0, 2, 1, 3})}});
}

ValueId SequenceNet::attend(ValueId queries, ValueId keys, ValueId values, bool is_causal,
                            std::optional<ValueId> bias) {
  const Shape shape = shape_of(queries);
  const Shape of_keys = shape_of(keys);
  Shape shared(shape[1]);
  for (int64_t head = 0; head < shape[1]; ++head) shared[head] = head * of_keys[1] / shape[1];
  const auto for_each_head = [&](ValueId x) {
    return op("Gather", {x, ints(shared)}, {{"axis", int_attribute(1)}});
  };
  const ValueId turned = op("Transpose", {for_each_head(keys)}, {{"perm", ints_attribute({0, 1, 3, 2})}});
  ValueId scores =
      op("Div", {op("MatMul", {queries, turned}), number(std::sqrt(static_cast<float>(shape[3])))});
  if (bias) scores = op("Add", {scores, bias});
  if (is_causal) {
    const ValueId all = constant(Tensor::filled(DType::kFloat32, {shape[2], of_keys[2]}, -1e9));
    scores = op("Add", {scores, op("Trilu", {all, op("Squeeze", {ints({1 + of_keys[2] - shape[2]})})})});
  }
  const ValueId result = op("MatMul", {op("Softmax", {scores}), for_each_head(values)});
  return op("Reshape",
            {op("Transpose", {result}, {{"perm", ints_attribute({0, 2, 1, 3})}}), ints({0, 0, -1})});
}

ValueId SequenceNet::rms_norm(ValueId x) {
  const ValueId mean = op("ReduceMean", {op("Mul", {x, x}), ints({-1})});
  return op("Div", {x, op("Sqrt", {op("Add", {mean, number(1e-5F)})})});
}

ValueId SequenceNet::recur(const std::string& type, ValueId x, int64_t hidden, Attributes attributes) {
  const Shape shape = shape_of(x);
  const int64_t rows =
      hidden * static_cast<int64_t>(recurrent::cell_of(type).value_or(recurrent::Cell::kRnn));
  const auto matrix = [&](int64_t inputs) {
    return weights({1, rows, inputs}, {}, 0.01F / std::sqrt(static_cast<float>(inputs)));
  };
  attributes["hidden_size"] = int_attribute(hidden);
  const ValueId steps = op(type,
                           {round_tokens(x), matrix(shape[2]), matrix(hidden), noise({1, 2 * rows}),
                            std::nullopt, noise({1, shape[1], hidden})},
                           attributes);
  return op("Squeeze", {steps, ints({1})});
}

}  // namespace tilecast::test
