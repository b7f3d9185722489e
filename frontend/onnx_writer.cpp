// Plain nodes to an ONNX file.
#include <onnx/onnx_pb.h>

#include "frontend/onnx_file.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

void write_tensor(onnx::TensorProto& proto, const Tensor& tensor) {
  proto.set_data_type(static_cast<int32_t>(tensor.dtype()));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  proto.set_raw_data(tensor.bytes().data(), tensor.bytes().size());
}

void write_numbers(onnx::AttributeProto& proto, const Tensor& numbers) {
  using Kind = onnx::AttributeProto;
  const bool is_list = numbers.rank() > 0;
  if (is_float(numbers.dtype())) {
    proto.set_type(is_list ? Kind::FLOATS : Kind::FLOAT);
    for (const float number : numbers.to<float>()) {
      if (is_list) {
        proto.add_floats(number);
      } else {
        proto.set_f(number);
      }
    }
  } else {
    proto.set_type(is_list ? Kind::INTS : Kind::INT);
    for (const int64_t number : numbers.to<int64_t>()) {
      if (is_list) {
        proto.add_ints(number);
      } else {
        proto.set_i(number);
      }
    }
  }
}

void write_node(onnx::NodeProto& proto, const Node& node, const Graph& graph) {
  proto.set_name(node.name);
  proto.set_op_type(node.type);
  for (const auto& input : node.inputs) proto.add_input(input ? graph.values[*input].name : "");
  for (const auto& output : node.outputs) proto.add_output(output ? graph.values[*output].name : "");
  for (const auto& [name, attribute] : node.attributes) {
    onnx::AttributeProto& made = *proto.add_attribute();
    made.set_name(name);
    if (const auto* text = std::get_if<std::string>(&attribute)) {
      made.set_type(onnx::AttributeProto::STRING);
      made.set_s(*text);
    } else if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute)) {
      made.set_type(onnx::AttributeProto::STRINGS);
      for (const std::string& one : *texts) made.add_strings(one);
    } else if (name == "value" && node.type.starts_with("Constant")) {
      made.set_type(onnx::AttributeProto::TENSOR);
      write_tensor(*made.mutable_t(), std::get<Tensor>(attribute));
    } else {
      write_numbers(made, std::get<Tensor>(attribute));
    }
  }
}

void declare(onnx::ValueInfoProto& info, const DeclaredInput& declared) {
  info.set_name(declared.name);
  auto& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(declared.dtype));
  if (!declared.dimensions) return;
  auto& shape = *type.mutable_shape();
  for (const DeclaredInput::Dimension& dimension : *declared.dimensions) {
    auto& dim = *shape.add_dim();
    if (dimension.size) dim.set_dim_value(*dimension.size);
    if (!dimension.size && !dimension.symbol.empty()) dim.set_dim_param(dimension.symbol);
  }
}

/// The first that knows the opset, by ONNX's table of versions.
int64_t ir_version(int64_t opset) {
  return opset <= 14 ? 7 : opset <= 18 ? 8 : opset <= 20 ? 9 : opset <= 22 ? 10 : opset - 12;
}

}  // namespace

std::string encode_onnx(const OnnxModel& model) {
  const Graph& graph = model.graph;
  onnx::ModelProto proto;
  proto.set_ir_version(ir_version(std::min(graph.opset, kNewestOpset)));
  proto.set_producer_name("tilecast");
  proto.add_opset_import()->set_version(graph.opset);
  for (const auto& [key, value] : model.metadata) {
    auto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  onnx::GraphProto& made = *proto.mutable_graph();
  made.set_name("main");
  for (const Value& value : graph.values) {
    if (!value.constant) continue;
    onnx::TensorProto& initializer = *made.add_initializer();
    initializer.set_name(value.name);
    write_tensor(initializer, *value.constant);
  }
  for (const Node& node : graph.nodes) write_node(*made.add_node(), node, graph);
  for (const DeclaredInput& input : model.inputs) declare(*made.add_input(), input);
  for (const GraphOutput& output : graph.outputs) declare(*made.add_output(), model.outputs.at(output.name));
  require(proto.ByteSizeLong() <= kMaxProtobufBytes,
          "the model would be more than 2 GiB, which is protobuf's limit");
  return proto.SerializeAsString();
}

}  // namespace tilecast
