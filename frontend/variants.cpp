#include "frontend/variants.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

constexpr const char* kScale = ".__scale__";
constexpr const char* kPad = ".__pad__";
constexpr int kInt4Zero = 8;

/// Runs of `length` weights, each with a scale.
struct Groups {
  int64_t count;
  int64_t length;
  float top;

  static Groups of(bool is_int4, int64_t weights, const Shape& shape) {
    return is_int4 ? Groups{ceil_div(weights, kInt4Group), kInt4Group, 7}
                   : Groups{shape[0], weights / std::max<int64_t>(1, shape[0]), 127};
  }

  std::vector<float> scales(const std::vector<float>& weights) const {
    std::vector<float> peaks(count);
    for (int64_t i = 0; i < std::ssize(weights); ++i) {
      require(std::isfinite(weights[i]), "it holds NaN or infinity, which no integer stands for");
      peaks[i / length] = std::max(peaks[i / length], std::abs(weights[i]));
    }
    for (float& peak : peaks) peak = peak / top == 0 ? 1 : peak / top;
    return peaks;
  }

  /// By the float32 scales, not by those that are stored. The last group is filled with zeros.
  std::string codes(const std::vector<float>& weights) const {
    const std::vector<float> by = scales(weights);
    std::string all(count * length, 0);
    for (int64_t i = 0; i < std::ssize(weights); ++i)
      all[i] = static_cast<char>(std::lrint(std::clamp(weights[i] / by[i / length], -top, top)));
    return all;
  }
};

std::string nibbles(const std::string& codes) {
  std::string bytes(codes.size() / 2, 0);
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] =
        static_cast<char>(((codes[2 * i] + kInt4Zero) & 15) << 4 | ((codes[2 * i + 1] + kInt4Zero) & 15));
  return bytes;
}

class VariantWriter {
 public:
  VariantWriter(const Safetensors& source, const std::string& variant) : source_(source), variant_(variant) {}

  std::vector<std::string> run(const std::function<void(std::string_view)>& sink) {
    for (const auto& [name, tensor] : source_.header().tensors) {
      require(!name.ends_with(kScale),
              "it is an integer variant itself, as '{}' shows; start from the float weights", name);
      add(name, tensor);
    }
    write_safetensors(std::move(planned_), source_.header().metadata, sink);
    std::vector<std::string> notes;
    if (!overflowed_.empty())
      notes.push_back(fmt::format("{}: these have numbers too large for it, which became {}: {}", variant_,
                                  variant_ == "fp8" ? "448 in size" : "infinite", some_names(overflowed_)));
    if (!vanished_.empty())
      notes.push_back(fmt::format(
          "{}: these scales are in part too small for fp16, so their weights will read as zero: {}", variant_,
          some_names(vanished_)));
    return notes;
  }

 private:
  using Numbers = std::function<std::vector<float>()>;

  void add_floats(const std::string& name, const std::string& dtype, const Shape& shape,
                  const Numbers& numbers) {
    planned_.push_back({.name = name, .dtype = dtype, .shape = shape, .bytes = [=, this] {
                          int64_t overflows = 0;
                          const std::vector<float> all = at_place("tensor '" + name + "'", numbers);
                          std::string bytes = encode_floats(dtype, all, overflows);
                          if (overflows > 0) overflowed_.push_back(name);
                          if (name.ends_with(kScale) &&
                              std::ranges::any_of(all, [](float scale) { return Half(scale).bits == 0; }))
                            vanished_.push_back(name);
                          return bytes;
                        }});
  }

  void add(const std::string& name, const StoredTensor& tensor) {
    if (!tensor.is_float())
      return planned_.push_back(
          {.name = name, .dtype = tensor.dtype, .shape = tensor.shape, .bytes = [=, this] {
             return source_.read(tensor);
           }});
    const Numbers numbers = [=, this] { return decode_floats(tensor.dtype, source_.read(tensor)); };
    const std::map<std::string, std::string> types = {
        {"fp32", "F32"}, {"fp16", "F16"}, {"bf16", "BF16"}, {"fp8", "F8_E4M3"}};
    if (types.contains(variant_)) return add_floats(name, types.at(variant_), tensor.shape, numbers);
    if (tensor.shape.size() < 2) return add_floats(name, "F16", tensor.shape, numbers);
    const Groups groups = Groups::of(variant_ == "int4", tensor.count(), tensor.shape);
    require(groups.count <= std::max(tensor.count(), kMaxElements >> 8), "tensor '{}' has too many channels",
            name);
    add_floats(name + kScale, "F16", {groups.count}, [=] { return groups.scales(numbers()); });
    if (variant_ == "int8")
      return planned_.push_back({.name = name, .dtype = "I8", .shape = tensor.shape, .bytes = [=] {
                                   return groups.codes(numbers());
                                 }});
    planned_.push_back({.name = name, .dtype = "U8", .shape = {groups.count * kInt4Group / 2}, .bytes = [=] {
                          return nibbles(groups.codes(numbers()));
                        }});
    const auto pad = static_cast<int32_t>(groups.count * kInt4Group - tensor.count());
    if (pad > 0)
      planned_.push_back({.name = name + kPad, .dtype = "I32", .bytes = [=] {
                            return std::string(reinterpret_cast<const char*>(&pad), sizeof(pad));
                          }});
  }

  const Safetensors& source_;
  const std::string& variant_;
  std::vector<TensorToWrite> planned_;
  std::vector<std::string> overflowed_;
  std::vector<std::string> vanished_;
};

/// The numbers that a tensor of any variant stands for. int4 does not record its shape, so `shape` is the
/// model's.
std::vector<float> read_weights(const Safetensors& file, const std::string& name, const Shape& shape) {
  const auto& tensors = file.header().tensors;
  const StoredTensor& tensor = tensors.at(name);
  const bool is_int4 = tensor.dtype == "U8";
  require(is_int4 || tensor.shape == shape, "it has shape {}, but the model's has {}",
          shape_text(tensor.shape), shape_text(shape));
  const std::string bytes = file.read(tensor);
  if (tensor.is_float()) return decode_floats(tensor.dtype, bytes);
  require((is_int4 || tensor.dtype == "I8") && tensors.contains(name + kScale) && !shape.empty(),
          "it is {} with no '{}{}', but the model's is float", tensor.dtype, name, kScale);
  const std::vector<float> scales =
      decode_floats(tensors.at(name + kScale).dtype, file.read(tensors.at(name + kScale)));
  std::vector<float> weights(element_count(shape));
  const Groups groups = Groups::of(is_int4, std::ssize(weights), shape);
  int32_t pad = 0;
  if (const auto found = tensors.find(name + kPad); found != tensors.end()) {
    require(found->second.dtype == "I32" && found->second.count() == 1, "its {} is not one I32", kPad + 1);
    std::memcpy(&pad, file.read(found->second).data(), sizeof(pad));
  }
  const int64_t held = std::ssize(bytes) * (is_int4 ? 2 : 1);
  require(held - pad == std::ssize(weights) && held == groups.count * groups.length,
          "it holds {} weights, but the model's has shape {}", held - pad, shape_text(shape));
  require(std::ssize(scales) == groups.count, "it has {} scales, but needs {}", scales.size(), groups.count);
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    const int code = is_int4 ? (static_cast<uint8_t>(bytes[i / 2]) >> (i % 2 == 0 ? 4 : 0) & 15) - kInt4Zero
                             : static_cast<int8_t>(bytes[i]);
    weights[i] = static_cast<float>(code) * scales[i / groups.length];
  }
  return weights;
}

/// The initializers and the Constant nodes' tensors, by name.
std::map<std::string, Tensor*> constants_of(Graph& graph) {
  std::map<std::string, Tensor*> constants;
  for (Value& value : graph.values) {
    if (value.constant) constants[value.name] = &*value.constant;
  }
  for (Node& node : graph.nodes) {
    const auto value = node.attributes.find("value");
    if (node.type != "Constant" || value == node.attributes.end() ||
        !std::holds_alternative<Tensor>(value->second))
      continue;
    constants[graph.values[node.outputs[0].value_or(ValueId())].name] = &std::get<Tensor>(value->second);
  }
  return constants;
}

/// A model that was exported without its parameters lists them as inputs. Those that the file has become
/// constants.
void adopt_inputs(OnnxModel& model, const SafetensorsHeader& header) {
  for (size_t index = model.inputs.size(); index-- > 0;) {
    const DeclaredInput& input = model.inputs[index];
    if (!header.tensors.contains(input.name) || !input.dimensions || !is_float(input.dtype)) continue;
    Value& value = model.graph.values[model.graph.inputs[index]];
    value.type.dtype = input.dtype;
    for (const DeclaredInput::Dimension& dimension : *input.dimensions)
      value.type.shape.push_back(dimension.size.value_or(1));
    value.constant = Tensor(value.type.dtype, value.type.shape);
    model.graph.inputs.erase(model.graph.inputs.begin() + static_cast<ptrdiff_t>(index));
    model.inputs.erase(model.inputs.begin() + static_cast<ptrdiff_t>(index));
  }
}

}  // namespace

std::vector<std::string> write_variant(const Safetensors& source, const std::string& variant,
                                       const std::function<void(std::string_view)>& sink) {
  return VariantWriter(source, variant).run(sink);
}

LoadedWeights load_weights(OnnxModel& model, const Safetensors& file) {
  const auto& tensors = file.header().tensors;
  adopt_inputs(model, file.header());
  const std::map<std::string, Tensor*> constants = constants_of(model.graph);
  LoadedWeights loaded;
  std::vector<std::string> unknown;
  int64_t count = 0;
  for (const auto& entry : tensors) {
    const std::string& name = entry.first;
    if (name.ends_with(kScale) || name.ends_with(kPad)) {
      require(tensors.contains(name.substr(0, name.rfind('.'))), "'{}' belongs to no tensor", name);
      continue;
    }
    const bool is_weight = entry.second.is_float() || tensors.contains(name + kScale);
    require(!constants.contains(name + "_quantized") &&
                (!constants.contains(name) || !is_weight || is_float(constants.at(name)->dtype())),
            "the model's '{}' is quantized already; load the weights into the float model, with --calib or "
            "--quant",
            name);
    if (!constants.contains(name) && is_weight) unknown.push_back(name);
    if (!constants.contains(name) || !is_float(constants.at(name)->dtype())) continue;
    Tensor& constant = *constants.at(name);
    const std::vector<float> weights =
        at_place("tensor '" + name + "'", [&] { return read_weights(file, name, constant.shape()); });
    require(std::ranges::none_of(weights, [](float weight) { return std::isnan(weight); }),
            "tensor '{}' holds a NaN", name);
    constant = Tensor::from(constant.dtype(), constant.shape(), weights);
    if (entry.second.dtype == "U8") loaded.bits[name] = 4;
    model.blank_tensors.erase(name);
    ++count;
  }
  constexpr const char* kAdvice =
      "export the model without constant folding, so that its weights keep their names";
  require(count > 0, "the model has none of its tensors, such as {}; {}", some_names(unknown), kAdvice);
  if (model.blank_tensors.empty()) model.blank_reason.clear();
  std::vector<std::string> kept;
  for (const auto& [name, constant] : constants) {
    if (!tensors.contains(name) && is_float(constant->dtype()) && constant->count() > kMaxRank)
      kept.push_back(name);
  }
  loaded.notes.push_back(fmt::format("--weights replaced {} tensors", count));
  if (!unknown.empty())
    loaded.notes.push_back(
        fmt::format("NOT LOADED: the model has no tensors called {}; {}", some_names(unknown), kAdvice));
  if (!kept.empty())
    loaded.notes.push_back("--weights lacks these, which keep the model's own values: " + some_names(kept));
  return loaded;
}

}  // namespace tilecast
