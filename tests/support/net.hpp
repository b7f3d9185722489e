#pragma once

#include <string>
#include <vector>

#include "driver/pipeline.hpp"
#include "support/random.hpp"

namespace tilecast::test {

/// Builds a model as an exporter would write it. Nodes are named by type and count: "Conv0", "Conv1", "Add0".
class Net {
 public:
  explicit Net(uint64_t seed = 0, int64_t opset = 18);

  ValueId input(const Shape& shape, DType dtype = DType::kFloat32);
  ValueId constant(const Tensor& tensor);
  ValueId ints(const Shape& values);
  ValueId op(const std::string& type, const std::vector<std::optional<ValueId>>& inputs,
             const Attributes& attributes = {});
  /// A Quantize and a Dequantize node.
  ValueId round(ValueId x, float scale = 1, int zero = 0, DType storage = DType::kInt8,
                std::optional<CodeRange> narrow = {});
  /// int8 constants behind a Dequantize node. Without `codes` they are drawn at random.
  ValueId weights(const Shape& shape, const std::vector<int32_t>& codes = {}, float scale = 1, int zero = 0,
                  std::optional<CodeRange> narrow = {});
  /// With random weights and "same" padding, rounded so that values keep their size.
  ValueId conv(ValueId x, int64_t outputs, int64_t kernel = 1, int64_t stride = 1, int64_t groups = 1);
  ValueId dense(ValueId x, int64_t outputs);
  Shape shape_of(ValueId x) const;

  Model convert(const std::vector<ValueId>& outputs, const Arch& arch = {},
                Purpose purpose = Purpose::kValuesOnChip) const;
  Program map(const std::vector<ValueId>& outputs, const Arch& arch) const;
  /// The first output, from the nodes one by one as they are written.
  Tensor evaluate(ValueId output, const Tensors& inputs) const;
  /// Whole numbers from -100 to 100.
  Tensors random_inputs();
  Random& random() { return random_; }

 private:
  ValueId clip(ValueId codes, DType storage, std::optional<CodeRange> narrow);

  OnnxModel file_;
  std::map<std::string, int> counts_;
  Random random_;
};

/// Snake placement, and these settings.
Arch chip(const std::vector<std::string>& settings = {});
Tensors infer(const Model& model, const Tensors& inputs, Requant requant = Requant::kFloat);
/// The outputs of each frame.
std::vector<Tensors> run(const Program& program, const std::vector<Tensors>& frames);

}  // namespace tilecast::test
