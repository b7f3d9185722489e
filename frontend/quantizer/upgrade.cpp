// The changes between opsets are those of ONNX's operator changelog.
#include "frontend/quantizer/upgrade.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "frontend/quantizer/editor.hpp"
#include "ops/node_view.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

constexpr int64_t kOpsetWithAxes = 13;

class Upgrader {
 public:
  Upgrader(Graph& graph, const Graph& origin) : graph_(graph), origin_(origin), editor_(graph) {}

  void run() {
    for (Value& value : graph_.values) {
      if (value.constant && is_other_float(value.type.dtype))
        value.constant = value.constant->cast(value.type.dtype = DType::kFloat32);
    }
    for (const ValueId id : graph_.inputs) {
      if (is_other_float(type_of(id).dtype))
        inside_[id] = editor_.node("Cast", {id}, beside(id), cast_to(DType::kFloat32));
    }
    std::vector<ValueId> outputs;

    for (const GraphOutput& output : graph_.outputs) {
      const ValueId id = output.value;
      if (is_other_float(type_of(id).dtype) && !graph_.values[id].constant && !inside_.contains(id))
        inside_[outputs.emplace_back(id)] = beside(id);
    }
    for (Node& node : editor_.old_nodes()) {
      use_float32(node);
      if (graph_.opset < kOpsetWithAxes) {
        modernize(node);
      } else {
        editor_.keep(node);
      }
    }
    for (const ValueId id : outputs) editor_.node("Cast", {inside_.at(id)}, id, cast_to(type_of(id).dtype));
    graph_.opset = std::max(graph_.opset, kOpsetWithAxes);
  }

 private:
  static bool is_other_float(DType dtype) { return is_float(dtype) && dtype != DType::kFloat32; }
  static Attributes cast_to(DType dtype) { return {{"to", int_attribute(static_cast<int64_t>(dtype))}}; }
  const TensorType& type_of(ValueId id) const { return origin_.values[id].type; }
  ValueId beside(ValueId id) { return editor_.value(graph_.values[id].name + "_float32"); }

  void use_float32(Node& node) {
    const ValueId first = node.inputs.empty() ? ValueId() : node.inputs[0].value_or(ValueId());
    const DType made = type_of(node.outputs[0].value_or(ValueId())).dtype;
    if (node.type == "Cast" && is_float(made)) {
      node.attributes = is_float(type_of(first).dtype) ? Attributes() : cast_to(DType::kFloat32);
      if (node.attributes.empty()) node.type = "Identity";
    }
    for (auto& [name, attribute] : node.attributes) {
      auto* tensor = std::get_if<Tensor>(&attribute);
      if (tensor != nullptr && is_float(tensor->dtype())) *tensor = tensor->cast(DType::kFloat32);
    }
    if (node.type == "Softmax" || node.type == "LogSoftmax") softmax_rank_ = type_of(first).rank();
    for (auto* ends : {&node.inputs, &node.outputs}) {
      for (auto& id : *ends) {
        if (id && inside_.contains(*id)) id = inside_.at(*id);
      }
    }
  }

  /// Those of these attributes that the node has become its inputs, from number 1 on.
  void to_inputs(Node& node, const std::vector<std::string>& names) {
    for (size_t index = 0; index < names.size(); ++index) {
      const auto found = node.attributes.find(names[index]);
      if (found == node.attributes.end()) continue;
      node.inputs.resize(std::max(node.inputs.size(), index + 2));
      node.inputs[index + 1] =
          editor_.constant(node.name + "_" + names[index], std::get<Tensor>(found->second));
      node.attributes.erase(found);
    }
  }

  /// Of old, the nearest pixel was rounded down along an axis that grows, and up along one that shrinks.
  bool shrinks(const Node& resize) const {
    const auto mode = resize.attributes.find("mode");
    if (mode != resize.attributes.end() && mode->second != Attribute("nearest")) return false;
    const auto parsed = std::ranges::find(origin_.nodes, resize.name, &Node::name);
    if (parsed == origin_.nodes.end()) return false;
    const Shape& from = type_of(parsed->inputs[0].value_or(ValueId())).shape;
    const Shape& to = type_of(parsed->outputs[0].value_or(ValueId())).shape;
    const bool any_shrinks = !std::ranges::equal(from, to, std::less_equal<>());
    require(!any_shrinks || std::ranges::equal(from, to, std::greater_equal<>()),
            "{} shrinks one axis and stretches another, which opset {} rounds otherwise; export the model "
            "with a later opset",
            node_place(resize), kOpsetWithAxes);
    return any_shrinks;
  }

  void modernize(Node node) {
    const std::map<std::string, std::vector<std::string>> moved = {
        {"Clip", {"min", "max"}}, {"Pad", {"pads", "value"}},
        {"ReduceSum", {"axes"}},  {"Slice", {"starts", "ends", "axes"}},
        {"Split", {"split"}},     {"Squeeze", {"axes"}},
        {"Unsqueeze", {"axes"}},  {"Upsample", {"scales"}},
        {"TopK", {"k"}}};
    if (node.type == "TopK" && node.attributes.contains("k"))
      node.attributes["k"] = ints_attribute(NodeView(graph_, node).integers("k"));
    if (moved.contains(node.type)) to_inputs(node, moved.at(node.type));
    if (node.type == "Dropout") node.attributes.erase("ratio");
    if (node.type == "BatchNormalization") node.attributes.erase("spatial");
    if (node.type == "Upsample" || (node.type == "Resize" && graph_.opset < 11)) {
      node.written_type = std::exchange(node.type, "Resize");
      node.inputs.insert(node.inputs.begin() + 1, std::nullopt);
      node.attributes["coordinate_transformation_mode"] = std::string("asymmetric");
      node.attributes["nearest_mode"] = std::string(shrinks(node) ? "ceil" : "floor");
      if (const auto mode = node.attributes.find("mode");
          mode != node.attributes.end() && mode->second == Attribute("bilinear"))
        mode->second = std::string("linear");
    }
    if (node.type == "Softmax" || node.type == "LogSoftmax") {
      modernize_softmax(std::move(node));
    } else {
      editor_.keep(std::move(node));
    }
  }

  /// It once ran over all the axes from `axis` on.
  void modernize_softmax(Node node) {
    const Attribute axis = node.attributes.contains("axis") ? node.attributes["axis"] : int_attribute(1);
    node.attributes["axis"] = int_attribute(-1);
    if (resolve_axis(std::get<Tensor>(axis).to<int64_t>()[0], softmax_rank_) == softmax_rank_ - 1)
      return editor_.keep(std::move(node));
    const std::optional<ValueId> input = node.inputs[0];
    const ValueId output = node.outputs[0].value_or(ValueId());
    const ValueId flat = editor_.value(node.name + "_rows");
    node.inputs = {editor_.node("Flatten", {input}, editor_.value(node.name + "_flat"), {{"axis", axis}})};
    node.outputs = {flat};
    editor_.keep(node);
    editor_.node("Reshape", {flat, editor_.node("Shape", {input}, editor_.value(node.name + "_shape"))},
                 output);
  }

  Graph& graph_;
  const Graph& origin_;
  Editor editor_;
  /// The float32 value that stands for an input or an output of another type.
  std::map<ValueId, ValueId> inside_;
  int64_t softmax_rank_ = 0;
};

}  // namespace

void upgrade(Graph& written, const Graph& origin) { Upgrader(written, origin).run(); }

}  // namespace tilecast
