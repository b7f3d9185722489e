#include "frontend/onnx_file.hpp"

#include <onnx/onnx_pb.h>

#include <set>

#include "frontend/onnx_graph.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

OnnxModel read_model(onnx::ModelProto& proto, const std::filesystem::path& folder) {
  OnnxModel model = read_graph(proto, folder);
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
