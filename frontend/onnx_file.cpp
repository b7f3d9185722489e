#include "frontend/onnx_file.hpp"

#include <onnx/onnx_pb.h>

#include <set>

#include "frontend/node_order.hpp"
#include "frontend/onnx_tensor.hpp"
#include "ir/error.hpp"
#include "ir/files.hpp"
#include "ir/text.hpp"

namespace tilecast {
namespace {

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

DeclaredInput declared(const onnx::ValueInfoProto& info) {
  require(info.type().has_tensor_type(),
          "it is not a tensor; sequences, maps and optionals are not supported");
  const auto& type = info.type().tensor_type();
  DeclaredInput input{valid_utf8(info.name()), supported_dtype(type.elem_type())};
  if (!type.has_shape()) return input;
  std::vector<DeclaredInput::Dimension> dimensions;
  for (const auto& dim : type.shape().dim()) {
    dimensions.push_back(
        {dim.dim_value() > 0 ? std::optional(dim.dim_value()) : std::nullopt, valid_utf8(dim.dim_param())});
  }
  input.dimensions = std::move(dimensions);
  return input;
}

class GraphReader {
 public:
  explicit GraphReader(const std::filesystem::path& folder) : tensors_(folder), graph_(model_.graph) {}

  OnnxModel read(onnx::GraphProto& proto, int64_t opset) {
    graph_.opset = opset;
    require(proto.node_size() <= kMaxNodes, "it has {} nodes; the limit is {}", proto.node_size(),
            with_commas(kMaxNodes));
    require(proto.sparse_initializer_size() == 0,
            "sparse initializers are not supported; save the weights dense");
    for (onnx::TensorProto& initializer : *proto.mutable_initializer()) read_initializer(initializer);
    for (const onnx::ValueInfoProto& input : proto.input()) read_input(input);
    for (const onnx::NodeProto& node : proto.node()) graph_.nodes.push_back(read_node(node));
    for (const onnx::ValueInfoProto& output : proto.output()) read_output(output);
    for (const onnx::ValueInfoProto& info : proto.value_info()) record_type(info);
    require(!graph_.outputs.empty(), "the model has no outputs");
    put_nodes_in_order(graph_);
    model_.blank_reason = tensors_.blank_reason();
    // A blank attribute has no name by which it could be loaded.
    if (tensors_.blanks() > std::ssize(model_.blank_tensors)) model_.blank_tensors.insert("");
    model_.data_files.assign(tensors_.files().begin(), tensors_.files().end());
    return std::move(model_);
  }

 private:
  ValueId id_of(const std::string& name) {
    const auto [entry, is_new] = ids_.try_emplace(name, std::ssize(graph_.values));
    if (is_new) graph_.values.push_back({valid_utf8(name)});
    return entry->second;
  }

  void read_initializer(onnx::TensorProto& proto) {
    Value& value = graph_.values[id_of(proto.name())];
    require(!value.constant, "there are two initializers named '{}'", value.name);
    const int64_t blanks = tensors_.blanks();
    const Tensor tensor = at_place("tensor '" + value.name + "'", [&] { return tensors_.read(proto); });
    value.type = tensor.type();
    value.constant = tensor;
    if (tensors_.blanks() > blanks) model_.blank_tensors.insert(value.name);
    // So that the weights are not held twice.
    std::string().swap(*proto.mutable_raw_data());
  }

  void read_input(const onnx::ValueInfoProto& info) {
    const ValueId id = id_of(info.name());
    if (graph_.values[id].constant) return;
    graph_.inputs.push_back(id);
    model_.inputs.push_back(
        at_place("input '" + graph_.values[id].name + "'", [&] { return declared(info); }));
  }

  void read_output(const onnx::ValueInfoProto& info) {
    const ValueId id = id_of(info.name());
    if (std::ranges::count(graph_.outputs, id, &GraphOutput::value) == 0)
      graph_.outputs.push_back({graph_.values[id].name, id});
    if (dtype_from_onnx(info.type().tensor_type().elem_type()))
      model_.outputs[graph_.values[id].name] = declared(info);
    record_type(info);
  }

  void record_type(const onnx::ValueInfoProto& info) {
    const auto& type = info.type().tensor_type();
    const std::optional<DType> dtype = dtype_from_onnx(type.elem_type());
    if (!dtype || !type.has_shape() || !ids_.contains(info.name())) return;
    Shape shape;
    for (const auto& dim : type.shape().dim()) {
      if (dim.dim_value() <= 0 && !shape.empty()) return;
      shape.push_back(std::max<int64_t>(1, dim.dim_value()));
    }
    model_.recorded_types[id_of(info.name())] = {*dtype, shape};
  }

  Node read_node(const onnx::NodeProto& proto) {
    const std::string index = std::to_string(graph_.nodes.size());
    Node node{proto.name().empty() ? index : valid_utf8(proto.name()), valid_utf8(proto.op_type())};
    while (!names_.insert(node.name).second) node.name += "#" + index;
    if (!is_default_domain(proto.domain())) node.type = valid_utf8(proto.domain()) + "." + node.type;
    // A file must not name a node type of our own.
    if (node.type.starts_with("tilecast.")) node.type = "custom." + node.type;
    const auto optional_id = [&](const std::string& name) {
      return name.empty() ? std::nullopt : std::optional(id_of(name));
    };
    std::ranges::transform(proto.input(), std::back_inserter(node.inputs), optional_id);
    std::ranges::transform(proto.output(), std::back_inserter(node.outputs), optional_id);
    while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
    while (!node.outputs.empty() && !node.outputs.back()) node.outputs.pop_back();
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      node.attributes[valid_utf8(attribute.name())] =
          at_place(node_place(node), [&] { return read_attribute(attribute); });
    }
    return node;
  }

  Attribute read_attribute(const onnx::AttributeProto& proto) {
    using Kind = onnx::AttributeProto;
    std::vector<std::string> texts;
    switch (proto.type()) {
      case Kind::INT: return int_attribute(proto.i());
      case Kind::INTS: return ints_attribute({proto.ints().begin(), proto.ints().end()});
      case Kind::FLOAT: return Tensor::from<float>(DType::kFloat32, {}, {proto.f()});
      case Kind::FLOATS:
        return Tensor::from<float>(DType::kFloat32, {proto.floats_size()},
                                   {proto.floats().begin(), proto.floats().end()});
      case Kind::TENSOR: return tensors_.read(proto.t());
      case Kind::STRING: return valid_utf8(proto.s());
      case Kind::STRINGS:
        std::ranges::transform(proto.strings(), std::back_inserter(texts), valid_utf8);
        return texts;
      // No operator that we know has another kind, and an unknown one is refused by its type.
      default: return std::string("a graph or a sparse tensor");
    }
  }

  TensorReader tensors_;
  OnnxModel model_;
  Graph& graph_;
  std::map<std::string, ValueId> ids_;
  std::set<std::string> names_;
};

int64_t opset_of(const onnx::ModelProto& proto) {
  require(proto.opset_import_size() > 0,
          "names no opset, so it is cut off or is not an ONNX model; export it again");
  for (const auto& opset : proto.opset_import()) {
    if (is_default_domain(opset.domain())) return opset.version();
  }
  return kNewestOpset;
}

OnnxModel read_model(onnx::ModelProto& proto, const std::filesystem::path& folder) {
  const int64_t opset = opset_of(proto);
  // Before opset 7 these meant something else.
  const std::set<std::string> changed = {
      "Add",     "BatchNormalization", "Div", "Dropout", "Gemm", "LSTM", "Mul", "Pow", "PRelu", "Sub",
      "Upsample"};
  for (const onnx::NodeProto& node : proto.graph().node()) {
    require(opset >= kOldestOpset || !changed.contains(node.op_type()),
            "has opset {}, but {} is supported from opset {} on; upgrade it with onnx.version_converter",
            opset, node.op_type(), kOldestOpset);
  }
  OnnxModel model = GraphReader(folder).read(*proto.mutable_graph(), opset);
  for (const auto& entry : proto.metadata_props()) model.metadata.emplace_back(entry.key(), entry.value());
  return model;
}

onnx::ModelProto parse_proto(std::string_view bytes) {
  require(!bytes.empty(), "is empty; export or download the model again");
  require(!bytes.starts_with("version https://git-lfs"),
          "is a Git LFS pointer, not the model; run `git lfs pull`");
  require(!bytes.starts_with("PK\3\4"), "is a zip archive, such as a PyTorch checkpoint; export it to ONNX");
  onnx::ModelProto proto;
  require(proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && proto.has_graph(),
          "is cut off, or is not an ONNX model; export or download it again");
  return proto;
}

}  // namespace

DeclaredInput DeclaredInput::fixed(const std::string& name, const TensorType& type) {
  std::vector<Dimension> dimensions;
  for (const int64_t size : type.shape) dimensions.push_back({size, ""});
  return {name, type.dtype, dimensions};
}

std::string DeclaredInput::shape_text() const {
  if (!dimensions) return "any shape";
  std::vector<std::string> parts;
  for (const Dimension& one : *dimensions)
    parts.push_back(one.size ? std::to_string(*one.size) : one.symbol.empty() ? "?" : "[" + one.symbol + "]");
  return parts.empty() ? "scalar" : join(parts, "x");
}

OnnxModel parse_onnx(std::string_view bytes, const std::filesystem::path& folder) {
  onnx::ModelProto proto = parse_proto(bytes);
  return read_model(proto, folder);
}

OnnxModel read_onnx(const std::filesystem::path& path) {
  onnx::ModelProto proto = parse_proto(read_file(path, kMaxProtobufBytes));
  return read_model(proto, path.parent_path());
}

}  // namespace tilecast
