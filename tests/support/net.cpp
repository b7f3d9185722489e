#include "tests/support/net.hpp"

#include <cmath>

#include "mapper/operator_parser/operator_parser.hpp"
#include "ops/executor.hpp"
#include "ops/untiled.hpp"

namespace tilecast::test {

Net::Net(uint64_t seed, int64_t opset) : random_(seed) { file_.graph.opset = opset; }

ValueId Net::input(const Shape& shape, DType dtype) {
  const std::string name = fmt::format("x{}", file_.inputs.size());
  file_.inputs.push_back(DeclaredInput::fixed(name, {dtype, shape}));
  return file_.graph.inputs.emplace_back(file_.graph.values.add({name, {dtype, shape}}));
}

ValueId Net::constant(const Tensor& tensor) {
  return file_.graph.values.add({.name = "constant", .type = tensor.type(), .constant = tensor});
}

ValueId Net::ints(const Shape& values) {
  return constant(Tensor::from(DType::kInt64, {std::ssize(values)}, values));
}

ValueId Net::op(const std::string& type, const std::vector<std::optional<ValueId>>& inputs,
                const Attributes& attributes) {
  const std::string name = fmt::format("{}{}", type, counts_[type]++);
  const ValueId output = file_.graph.values.add({name});
  file_.graph.nodes.push_back(
      {.name = name, .type = type, .inputs = inputs, .outputs = {output}, .attributes = attributes});
  return output;
}

ValueId Net::clip(ValueId codes, DType storage, std::optional<CodeRange> narrow) {
  if (!narrow) return codes;
  return op("Clip", {codes, constant(Tensor::filled(storage, {}, narrow->low)),
                     constant(Tensor::filled(storage, {}, narrow->high))});
}

ValueId Net::round(ValueId x, float scale, int zero, DType storage, std::optional<CodeRange> narrow) {
  const ValueId step = constant(Tensor::filled(DType::kFloat32, {}, scale));
  const ValueId origin = constant(Tensor::filled(storage, {}, zero));
  return op("DequantizeLinear",
            {clip(op("QuantizeLinear", {x, step, origin}), storage, narrow), step, origin});
}

ValueId Net::weights(const Shape& shape, const std::vector<int32_t>& codes, float scale, int zero,
                     std::optional<CodeRange> narrow) {
  std::vector<int32_t> values = codes;
  while (std::ssize(values) < element_count(shape))
    values.push_back(static_cast<int32_t>(random_.between(-128, 127)));
  return op("DequantizeLinear",
            {clip(constant(Tensor::from(DType::kInt8, shape, values)), DType::kInt8, narrow),
             constant(Tensor::filled(DType::kFloat32, {}, scale)),
             constant(Tensor::filled(DType::kInt8, {}, zero))});
}

ValueId Net::conv(ValueId x, int64_t outputs, int64_t kernel, int64_t stride, int64_t groups) {
  const int64_t inputs = shape_of(x)[1] / groups;
  const float scale = 0.014F / std::sqrt(static_cast<float>(inputs * kernel * kernel));
  const ValueId w =
      weights({outputs, inputs, kernel, kernel}, {}, scale, static_cast<int>(random_.below(2) * 3));
  const Attributes attributes = {{"auto_pad", "SAME_UPPER"},
                                 {"strides", ints_attribute({stride, stride})},
                                 {"group", int_attribute(groups)}};
  return round(op("Conv", {x, w}, attributes), 1 + static_cast<float>(random_.unit()),
               static_cast<int>(random_.between(-9, 9)));
}

ValueId Net::dense(ValueId x, int64_t outputs) {
  const int64_t inputs = shape_of(x).back();
  return round(
      op("MatMul", {x, weights({inputs, outputs}, {}, 0.014F / std::sqrt(static_cast<float>(inputs)))}));
}

Shape Net::shape_of(ValueId x) const {
  Graph graph = file_.graph;
  graph.outputs = {{"y", x}};
  graph = parse_operators(graph);
  return graph.values[graph.outputs[0].value].type.shape;
}

Model Net::convert(const std::vector<ValueId>& outputs, const Arch& arch, Purpose purpose) const {
  OnnxModel file = file_;
  for (const ValueId output : outputs) file.graph.outputs.push_back({file.graph.values[output].name, output});
  Feeds feeds(file.inputs, {});
  return tilecast::convert(file, feeds, {purpose, {arch.mapping.host_operators}}).model;
}

Program Net::map(const std::vector<ValueId>& outputs, const Arch& arch) const {
  std::vector<std::string> notes;
  return map_model(convert(outputs, arch), arch, notes);
}

Tensor Net::evaluate(ValueId output, const Tensors& inputs) const {
  Graph graph = file_.graph;
  graph.outputs = {{"output", output}};
  graph = parse_operators(std::move(graph));
  const Executor executor(graph);
  return Executor::Frame(executor, inputs).outputs().front();
}

Tensors Net::random_inputs() {
  Tensors inputs;
  for (const ValueId id : file_.graph.inputs) {
    std::vector<int64_t> values(file_.graph.values[id].type.count());
    for (int64_t& value : values) value = random_.between(-100, 100);
    inputs.push_back(Tensor::from(DType::kFloat32, file_.graph.values[id].type.shape, values));
  }
  return inputs;
}

Arch chip(const std::vector<std::string>& settings) {
  std::vector<std::string> all = {"mapping.placement=snake"};
  all.insert(all.end(), settings.begin(), settings.end());
  return load_chip(std::nullopt, all);
}

Tensors infer(const Model& model, const Tensors& inputs, Requant requant) {
  return UntiledModel(model, requant).run(inputs);
}

std::vector<Tensors> run(const Program& program, const std::vector<Tensors>& frames) {
  std::vector<Tensors> results;
  run_program(program, std::ssize(frames),
              FrameIo{[&](int64_t frame) { return frames[frame]; },
                      [&](int64_t /*frame*/, const Tensors& outputs) { results.push_back(outputs); }});
  return results;
}

}  // namespace tilecast::test
