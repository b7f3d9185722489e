#include "frontend/onnx_graph.hpp"

#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "frontend/node_order.hpp"
#include "frontend/onnx_tensor.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// Debian's ONNX is older than these fields, so protobuf keeps them by number.
enum LaterField : uint8_t { kNodeOverload = 8, kFunctionDefaults = 11, kFunctionOverload = 13 };

std::vector<std::string> later_field(const google::protobuf::UnknownFieldSet& fields, LaterField number) {
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.push_back(field.length_delimited());
  }
  return values;
}

/// A model that calls functions may leave it to them to name ONNX's own opset.
int64_t opset_of(const onnx::ModelProto& proto) {
  require(proto.opset_import_size() > 0,
          "names no opset, so it is cut off or is not an ONNX model; export it again");
  std::vector imports = {&proto.opset_import()};
  for (const onnx::FunctionProto& function : proto.functions()) imports.push_back(&function.opset_import());
  for (const auto* list : imports) {
    for (const auto& opset : *list) {
      if (is_default_domain(opset.domain())) return opset.version();
    }
  }
  return kNewestOpset;
}

DeclaredInput declared(const onnx::ValueInfoProto& info) {
  require(info.type().has_tensor_type(),
          "it is not a tensor; sequences, maps and optionals are not supported");
  const auto& type = info.type().tensor_type();
  DeclaredInput input{valid_utf8(info.name()), supported_dtype(type.elem_type())};
  if (!type.has_shape()) return input;
  std::vector<DeclaredInput::Dimension> dimensions;
  for (const auto& dim : type.shape().dim())
    dimensions.push_back(
        {dim.dim_value() > 0 ? std::optional(dim.dim_value()) : std::nullopt, valid_utf8(dim.dim_param())});
  input.dimensions = std::move(dimensions);
  return input;
}

/// The names of the main graph, of one call of a function, or of a branch.
struct Scope {
  /// A branch also sees the names of the scope that it is in.
  Scope* outer = nullptr;
  /// Before the names of a function's nodes and values.
  std::string prefix;
  /// A function's input that its caller omits has no id.
  std::map<std::string, std::optional<ValueId>> ids;
  /// Those of the function's caller.
  std::map<std::string, onnx::AttributeProto> attributes;
  std::vector<Node> nodes;
  /// Of the nodes that the file has here, so far. One without a name is named by it.
  int64_t count = 0;
};

class GraphReader {
 public:
  GraphReader(const onnx::ModelProto& proto, const std::filesystem::path& folder)
      : tensors_(folder), graph_(model_.graph) {
    graph_.opset = opset_of(proto);
    for (const onnx::FunctionProto& function : proto.functions())
      functions_[{function.domain(), function.name(),
                  join(later_field(function.unknown_fields(), kFunctionOverload))}] = &function;
  }

  OnnxModel read(onnx::GraphProto& proto) {
    require(proto.node_size() <= kMaxNodes, "it has {} nodes; the limit is {}", proto.node_size(),
            with_commas(kMaxNodes));
    require(proto.sparse_initializer_size() == 0,
            "sparse initializers are not supported; save the weights dense");
    for (onnx::TensorProto& initializer : *proto.mutable_initializer()) {
      read_initializer(initializer, main_);
      // So that the weights are not held twice.
      std::string().swap(*initializer.mutable_raw_data());
    }
    for (const onnx::ValueInfoProto& input : proto.input()) read_input(input);
    for (const onnx::NodeProto& node : proto.node()) read_node(node, main_);
    for (const onnx::ValueInfoProto& output : proto.output()) read_output(output);
    for (const onnx::ValueInfoProto& info : proto.value_info()) record_type(info);
    require(!graph_.outputs.empty(), "the model has no outputs");
    graph_.nodes = std::move(main_.nodes);
    put_nodes_in_order(graph_);
    model_.blank_reason = tensors_.blank_reason();
    // A blank attribute has no name by which it could be loaded.
    if (tensors_.blanks() > std::ssize(model_.blank_tensors)) model_.blank_tensors.insert("");
    model_.data_files.assign(tensors_.files().begin(), tensors_.files().end());
    return std::move(model_);
  }

 private:
  ValueId declare(const std::string& name, Scope& scope) {
    const ValueId id = graph_.values.add({scope.prefix + valid_utf8(name)});
    scope.ids[name] = id;
    return id;
  }

  /// The nodes of a graph may be in any order, so a name that is not known yet is declared.
  std::optional<ValueId> find(const std::string& name, Scope& scope) {
    if (name.empty()) return std::nullopt;
    if (scope.ids.contains(name)) return scope.ids.at(name);
    return scope.outer != nullptr ? find(name, *scope.outer) : declare(name, scope);
  }

  ValueId id_of(const std::string& name, Scope& scope) {
    const std::optional<ValueId> id = find(name, scope);
    if (!id) refuse("a tensor has no name, or is an omitted input of a function");
    return *id;
  }

  /// A branch's outputs are its own, whatever the graph around it has.
  std::optional<ValueId> output_id(const std::string& name, Scope& scope) {
    return scope.outer == nullptr || name.empty() ? find(name, scope) : declare(name, scope);
  }

  void note(const std::string& text) {
    if (std::ranges::count(model_.notes, text) == 0) model_.notes.push_back(text);
  }

  void note_type(int64_t code) {
    if (code == kOnnxBfloat16)
      note("bfloat16 is held and computed as float32, in inputs and outputs too; only a Cast rounds to it");
  }

  void keep(Node node, Scope& scope) {
    require(++node_count_ <= kMaxNodes, "with its functions written out, it has more than {} nodes",
            with_commas(kMaxNodes));
    while (!names_.insert(node.name).second) node.name += fmt::format("#{}", node_count_ - 1);
    scope.nodes.push_back(std::move(node));
  }

  ValueId add_constant(const std::string& name, const Tensor& tensor) {
    return graph_.values.add({.name = name, .type = tensor.type(), .constant = tensor});
  }

  /// A narrow type is held as bytes behind a Clip, which is how other models say that codes are narrow. Gives
  /// the value for those bytes.
  ValueId narrowed(ValueId id, int64_t code) {
    const std::optional<CodeRange> range = narrow_codes(code);
    if (code == kOnnxBfloat16) narrow_types_[id] = code;
    if (!range) return id;
    const std::string name = graph_.values[id].name;
    const ValueId bytes = graph_.values.add({name + "/bytes"});
    const auto limit = [&](const char* end, int32_t number) {
      return add_constant(name + end, Tensor::filled(supported_dtype(code), {}, number));
    };
    pending_clips_.push_back({.name = name + "/Clip",
                              .type = "Clip",
                              .inputs = {bytes, limit("/lowest", range->low), limit("/highest", range->high)},
                              .outputs = {id}});
    narrow_types_[id] = code;
    return bytes;
  }

  void keep_clips(Scope& scope) {
    for (Node& clip : std::exchange(pending_clips_, {})) keep(std::move(clip), scope);
  }

  /// scikit-learn's exporter lists the classes as text. They become their numbers.
  Tensor numbered_classes(const onnx::TensorProto& proto) {
    std::vector<int64_t> numbers(proto.string_data_size());
    std::iota(numbers.begin(), numbers.end(), 0);
    note_classes({proto.string_data().begin(), proto.string_data().end()});
    return Tensor::from(DType::kInt64, {std::ssize(numbers)}, numbers);
  }

  void note_classes(std::vector<std::string> names) {
    std::ranges::transform(names, names.begin(), valid_utf8);
    note("labels are numbers from 0, in place of " + some_names(names));
  }

  void read_initializer(const onnx::TensorProto& proto, Scope& scope) {
    const std::string name = scope.prefix + valid_utf8(proto.name());
    require(!scope.ids.contains(proto.name()), "there are two initializers named '{}'", name);
    const ValueId id = declare(proto.name(), scope);
    const int64_t blanks = tensors_.blanks();
    const bool is_text = proto.data_type() == onnx::TensorProto::STRING;
    if (is_text) texts_.insert(id);
    const Tensor tensor = at_place("tensor '" + name + "'",
                                   [&] { return is_text ? numbered_classes(proto) : tensors_.read(proto); });
    note_type(proto.data_type());
    Value& value = graph_.values[narrowed(id, proto.data_type())];
    value.type = tensor.type();
    value.constant = tensor;
    keep_clips(scope);
    if (tensors_.blanks() > blanks) model_.blank_tensors.insert(name);
  }

  void read_input(const onnx::ValueInfoProto& info) {
    const ValueId id = id_of(info.name(), main_);
    if (graph_.values[id].constant || narrow_types_.contains(id)) return;
    graph_.inputs.push_back(id);
    model_.inputs.push_back(
        at_place("input '" + graph_.values[id].name + "'", [&] { return declared(info); }));
    const int64_t code = info.type().tensor_type().elem_type();
    note_type(code);
    if (narrow_codes(code) || code == kOnnxBfloat16) narrow_types_[id] = code;
  }

  void read_output(const onnx::ValueInfoProto& info) {
    const ValueId id = id_of(info.name(), main_);
    if (std::ranges::count(graph_.outputs, id, &GraphOutput::value) == 0)
      graph_.outputs.push_back({graph_.values[id].name, id});
    if (holding_dtype(info.type().tensor_type().elem_type()))
      model_.outputs[graph_.values[id].name] = declared(info);
    record_type(info);
  }

  void record_type(const onnx::ValueInfoProto& info) {
    const auto& type = info.type().tensor_type();
    const std::optional<DType> dtype = holding_dtype(type.elem_type());
    if (!dtype || !main_.ids.contains(info.name())) return;
    const ValueId id = id_of(info.name(), main_);
    model_.declared_values[id] = declared(info);
    if (!type.has_shape()) return;
    Shape shape;
    for (const auto& dim : type.shape().dim()) {
      if (dim.dim_value() <= 0 && !shape.empty()) return;
      shape.push_back(std::max<int64_t>(1, dim.dim_value()));
    }
    model_.recorded_types[id] = {*dtype, shape};
  }

  /// With those that refer to a function's own taken from its caller.
  static std::map<std::string, onnx::AttributeProto> attributes_of(const onnx::NodeProto& proto,
                                                                   const Scope& scope) {
    const Scope* function = &scope;
    while (function->outer != nullptr) function = function->outer;
    std::map<std::string, onnx::AttributeProto> all;
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      if (attribute.ref_attr_name().empty()) all[attribute.name()] = attribute;
      const auto given = function->attributes.find(attribute.ref_attr_name());
      if (given != function->attributes.end()) all[attribute.name()] = given->second;
    }
    return all;
  }

  void read_node(const onnx::NodeProto& proto, Scope& scope) {
    const std::string own_name =
        !proto.name().empty() ? valid_utf8(proto.name()) : std::to_string(scope.count);
    ++scope.count;
    Node node{scope.prefix + own_name, valid_utf8(proto.op_type())};
    if (!is_default_domain(proto.domain())) node.type = valid_utf8(proto.domain()) + "." + node.type;
    // A file must not name a node type of our own.
    if (node.type.starts_with("tilecast.")) node.type = "custom." + node.type;
    // Before opset 7 these meant something else.
    static const std::set<std::string> changed = {"Add",     "BatchNormalization",
                                                  "Div",     "Dropout",
                                                  "Gemm",    "GRU",
                                                  "LSTM",    "Mul",
                                                  "Pow",     "PRelu",
                                                  "RNN",     "Sub",
                                                  "Upsample"};
    require(graph_.opset >= kOldestOpset || !changed.contains(node.type),
            "has opset {}, but {} is supported from opset {} on; upgrade it with onnx.version_converter",
            graph_.opset, node.type, kOldestOpset);
    for (const std::string& name : proto.input()) node.inputs.push_back(find(name, scope));
    while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
    const auto attributes = attributes_of(proto, scope);
    const auto function = functions_.find(
        {proto.domain(), proto.op_type(), join(later_field(proto.unknown_fields(), kNodeOverload))});
    if (function == functions_.end())
      at_place(node_place(node), [&] { read_attributes(attributes, node, scope); });
    for (const std::string& name : proto.output()) node.outputs.push_back(output_id(name, scope));
    while (!node.outputs.empty() && !node.outputs.back()) node.outputs.pop_back();
    if (function != functions_.end()) return write_out(*function->second, node, attributes, scope);
    check_classes(node);
    narrow_output(node, attributes);
    keep(std::move(node), scope);
    keep_clips(scope);
  }

  void check_classes(const Node& node) {
    for (const auto& input : node.inputs) {
      require(!input || !texts_.contains(*input) || node.type == "ai.onnx.ml.ArrayFeatureExtractor",
              "{}: reads text, which is not supported", node_place(node));
    }
    if (node.type == "ai.onnx.ml.ZipMap")
      note("a map of each class to its probability is given as a row, with the classes in the model's order");
    const auto names = node.attributes.find("classlabels_strings");
    if (names != node.attributes.end() && std::holds_alternative<std::vector<std::string>>(names->second))
      note_classes(std::get<std::vector<std::string>>(names->second));
  }

  void narrow_output(Node& node, const std::map<std::string, onnx::AttributeProto>& attributes) {
    const auto type_of = [&](size_t input) {
      const auto found = narrow_types_.find(
          input < node.inputs.size() ? node.inputs[input].value_or(ValueId(-1)) : ValueId(-1));
      return found == narrow_types_.end() ? 0 : found->second;
    };
    int64_t code = 0;
    if (node.type == "Constant" && attributes.contains("value"))
      code = attributes.at("value").t().data_type();
    if (node.type == "Cast" && attributes.contains("to") && attributes.at("to").i() == kOnnxBfloat16)
      code = kOnnxBfloat16;
    if (node.type == "CastLike" && type_of(1) != 0) {
      // The type that holds its second input is wider than the one that is meant.
      node.attributes["to"] = int_attribute(type_of(1));
      node.type = "Cast";
      node.inputs.resize(1);
    }
    if (node.type.ends_with("QuantizeLinear")) code = type_of(2);
    if (node.type.ends_with("uantizeLinear") && attributes.contains("output_dtype") &&
        attributes.at("output_dtype").i() != 0) {
      code = attributes.at("output_dtype").i();
      if (const auto dtype = holding_dtype(code))
        node.attributes["output_dtype"] = int_attribute(static_cast<int64_t>(*dtype));
    }
    note_type(code);
    const std::optional<ValueId> output = node.outputs.empty() ? std::nullopt : node.outputs[0];
    if (!output) return;
    node.outputs[0] = narrowed(*output, code);
    static const std::set<std::string> moves = {"Flatten", "Identity",  "Reshape",
                                                "Squeeze", "Transpose", "Unsqueeze"};
    if (moves.contains(node.type) && type_of(0) != 0) narrow_types_[*output] = type_of(0);
  }

  void write_out(const onnx::FunctionProto& function, const Node& call,
                 std::map<std::string, onnx::AttributeProto> attributes, Scope& caller) {
    constexpr int kDeepest = 100;
    require(++depth_ <= kDeepest && ++calls_ <= kMaxNodes,
            "function {} calls itself, or functions are nested more than {} deep", call.type, kDeepest);
    require(std::ssize(call.inputs) <= function.input_size() &&
                std::ssize(call.outputs) <= function.output_size(),
            "{}: has more inputs or outputs than its function", node_place(call));
    Scope scope{.prefix = call.name + "/", .attributes = std::move(attributes)};
    for (const std::string& bytes : later_field(function.unknown_fields(), kFunctionDefaults)) {
      onnx::AttributeProto usual;
      require(usual.ParseFromString(bytes), "function {} is damaged", call.type);
      scope.attributes.emplace(usual.name(), usual);
    }
    for (int i = 0; i < function.input_size(); ++i)
      scope.ids[function.input(i)] = i < std::ssize(call.inputs) ? call.inputs[i] : std::nullopt;
    std::vector<size_t> passed_on;
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i] && !scope.ids.emplace(function.output(static_cast<int>(i)), call.outputs[i]).second)
        passed_on.push_back(i);
    }
    for (const onnx::NodeProto& node : function.node()) read_node(node, scope);
    for (const size_t i : passed_on)
      keep({.name = scope.prefix + "output",
            .type = "Identity",
            .inputs = {id_of(function.output(static_cast<int>(i)), scope)},
            .outputs = {call.outputs[i]}},
           scope);
    std::ranges::move(scope.nodes, std::back_inserter(caller.nodes));
    --depth_;
  }

  void read_attributes(const std::map<std::string, onnx::AttributeProto>& attributes, Node& node,
                       Scope& scope) {
    const size_t own_inputs = node.inputs.size();
    for (const auto& [name, attribute] : attributes) {
      if (attribute.type() == onnx::AttributeProto::GRAPH) {
        node.bodies[valid_utf8(name)] = read_body(attribute.g(), node, own_inputs, scope);
      } else {
        node.attributes[valid_utf8(name)] = read_attribute(attribute);
      }
    }
  }

  /// Adds what it reads from outside to the node's inputs.
  std::shared_ptr<const Subgraph> read_body(const onnx::GraphProto& proto, Node& node, size_t own_inputs,
                                            Scope& outer) {
    Scope scope{.outer = &outer, .prefix = outer.prefix};
    Subgraph body{own_inputs};
    for (const onnx::TensorProto& initializer : proto.initializer()) read_initializer(initializer, scope);
    for (const onnx::ValueInfoProto& input : proto.input()) {
      if (!scope.ids.contains(input.name())) body.inputs.push_back(declare(input.name(), scope));
    }
    for (const onnx::NodeProto& inner : proto.node()) read_node(inner, scope);
    for (const onnx::ValueInfoProto& output : proto.output())
      body.outputs.push_back(id_of(output.name(), scope));
    body.nodes = std::move(scope.nodes);
    std::set<std::optional<ValueId>> seen(body.inputs.begin(), body.inputs.end());
    const auto capture = [&](const std::optional<ValueId>& id) {
      if (id && seen.insert(id).second) node.inputs.push_back(id);
    };
    for (const Node& inner : body.nodes) {
      std::ranges::for_each(inner.inputs, capture);
      seen.insert(inner.outputs.begin(), inner.outputs.end());
    }
    std::ranges::for_each(body.outputs, capture);
    return std::make_shared<const Subgraph>(std::move(body));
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
      default: return std::string("a type or a sparse tensor");
    }
  }

  TensorReader tensors_;
  OnnxModel model_;
  Graph& graph_;
  /// By domain, name and overload.
  std::map<std::array<std::string, 3>, const onnx::FunctionProto*> functions_;
  Scope main_;
  std::set<std::string> names_;
  std::map<ValueId, int64_t> narrow_types_;
  std::vector<Node> pending_clips_;
  std::set<ValueId> texts_;
  int64_t node_count_ = 0;
  int64_t calls_ = 0;
  int depth_ = 0;
};

}  // namespace

OnnxModel read_graph(onnx::ModelProto& proto, const std::filesystem::path& folder) {
  return GraphReader(proto, folder).read(*proto.mutable_graph());
}

}  // namespace tilecast
