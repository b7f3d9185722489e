// A model as plain data. What an operator means is in ops/.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/quantization.hpp"
#include "ir/tensor.hpp"
#include "support/basics.hpp"

namespace tilecast {

using ValueId = Id<struct ValueTag>;

struct Value {
  std::string name;
  TensorType type;
  /// A quantized value has a float type but is held as codes, in `constant` too.
  std::optional<Quantization> quantization;
  std::optional<Tensor> constant;
  /// Tiles hold it as real numbers, with no scale. It matters only while the graph is shaped.
  bool is_real = false;

  bool is_plain_8_bit() const { return quantization && quantization->is_plain_8_bit(); }
  TensorType stored_type() const { return {quantization ? quantization->storage : type.dtype, type.shape}; }
  /// What `stored`, a tensor as this value holds it, stands for.
  Tensor decode(const Tensor& stored) const {
    return quantization ? dequantize(stored, *quantization, type.dtype) : stored;
  }
  Tensor encode(const Tensor& real) const { return quantization ? quantize(real, *quantization) : real; }
};

/// Numbers and lists of numbers are tensors.
using Attribute = std::variant<Tensor, std::string, std::vector<std::string>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// A node of the model that was merged into another.
struct FusedNode {
  std::string name;
  std::string type;
};

struct Subgraph;

struct Node {
  std::string name;
  /// "Conv", or with a domain other than ONNX's own, "com.microsoft.QLinearAdd".
  std::string type;
  /// The type in the model's file, if it was another: "QLinearConv" is read as a Conv between quantized
  /// values.
  std::string written_type;
  /// An omitted optional input or output is empty.
  std::vector<std::optional<ValueId>> inputs;
  std::vector<std::optional<ValueId>> outputs;
  Attributes attributes;
  std::vector<FusedNode> fused;
  /// Set by partitioning. Empty on a node that only packs or unpacks a transfer.
  std::string host_reason;

  /// The branches of an If or the body of a Loop, by attribute. Only a graph that has not been parsed has
  /// any.
  std::map<std::string, std::shared_ptr<const Subgraph>> bodies;

  /// Set on the nodes of a host graph.
  int64_t macs = 0;

  const std::string& shown_type() const { return written_type.empty() ? type : written_type; }
};

/// Its values are in the graph's own list. Those that it reads from outside follow its node's own inputs.
struct Subgraph {
  size_t own_inputs_of_node = 0;
  std::vector<ValueId> inputs;
  std::vector<Node> nodes;
  std::vector<ValueId> outputs;
};

/// Node types of our own.
namespace builtin {
/// Rounds its input to its output's quantization.
inline constexpr const char* kRound = "tilecast.Round";
/// Passes stored codes on unchanged, to a value that gives them another meaning.
inline constexpr const char* kReinterpret = "tilecast.Reinterpret";
/// Maps each 8-bit code through attribute `table`: 256 reals, or 256 for each index of attribute `axis`.
inline constexpr const char* kTable = "tilecast.Table";
/// The same for an input that is not rounded, with attributes `table`, `first` and `step`.
inline constexpr const char* kFineTable = "tilecast.FineTable";
/// Rounds each row along the last axis to attribute `bits`, on a scale of its own.
inline constexpr const char* kRoundTokens = "tilecast.RoundTokens";
/// The same for tokens x channels, but it gives the codes, with each row's scale after them.
inline constexpr const char* kTokenCodes = "tilecast.TokenCodes";
/// Such codes, times a constant matrix, plus a bias.
inline constexpr const char* kTokenProduct = "tilecast.TokenProduct";
/// A function of each real element, as the attribute `knots` of a RealStep.
inline constexpr const char* kCurve = "tilecast.Curve";
/// The RealStep of attribute `kind` on each run of `width` channels of tokens x channels.
inline constexpr const char* kRowStep = "tilecast.RowStep";
/// Queries, keys, values, a mask and a bias, each as tokens x channels. The attributes are an Attention's.
inline constexpr const char* kAttention = "tilecast.Attention";
/// An input of ones and zeros, as the mask of a kAttention. It refuses any other number.
inline constexpr const char* kKeyMask = "tilecast.KeyMask";
/// A recurrent cell's state before each step: input 0, and then what a later kNextState gives it. Input 1 has
/// a row for each step.
/// With `is_fine` it travels as float32.
inline constexpr const char* kState = "tilecast.State";
/// Passes on input 0, which is the state after each step of the kState that makes input 1.
inline constexpr const char* kNextState = "tilecast.NextState";
/// A Cast of one of the model's own inputs or outputs from one float type to another, which is no work of the
/// host's.
inline constexpr const char* kPortCast = "tilecast.PortCast";
/// Stands in for an unknown operator, so that the rest of a model can be inspected. It cannot be evaluated.
inline constexpr const char* kOpaque = "tilecast.Opaque";
/// Runs the device graph numbered by attribute `graph`.
inline constexpr const char* kDeviceCall = "tilecast.DeviceCall";
}  // namespace builtin

struct GraphOutput {
  std::string name;
  ValueId value;
};

/// Of one model, once its functions and loops are written out.
inline constexpr int64_t kMaxNodes = 100'000;

struct Graph {
  int64_t opset = 0;
  IdVector<ValueId, Value> values;
  /// Each node comes after those that make its inputs.
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<GraphOutput> outputs;

  /// How many node inputs and graph outputs name each value.
  IdVector<ValueId, int> reader_counts() const;
  /// The index of the node that makes each value.
  IdVector<ValueId, std::optional<size_t>> producers() const;
  /// The node's inputs that are present and not constant.
  std::vector<ValueId> variable_inputs(const Node& node) const;
};

Attribute int_attribute(int64_t value);
Attribute ints_attribute(const std::vector<int64_t>& values);

/// "node 'conv1' (Conv)", for messages.
std::string node_place(const Node& node);

/// Drops the nodes that no output depends on, and the constants that no node reads. Ids stay valid.
void remove_dead_nodes(Graph& graph);

}  // namespace tilecast
