// The part of a model that runs on tiles, in integers, before it is cut to fit any crossbar.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/attention.hpp"
#include "ir/graph.hpp"
#include "ir/matrix.hpp"
#include "ir/prompt.hpp"
#include "ir/step.hpp"

namespace tilecast {

using StreamId = Id<struct StreamTag>;
using LayerId = Id<struct LayerTag>;

/// Unsigned 8-bit codes are held less 128, so tiles know only int8. Real numbers travel as bfloat16, or as
/// float32 where no layer reads them, or they are a recurrent cell's state.
enum class Element : uint8_t { kInt8 = 1, kBfloat16 = 2, kInt32 = 4, kFloat32 = 5 };

inline int64_t element_bytes(Element element) { return std::min<int64_t>(static_cast<int64_t>(element), 4); }
inline bool is_real(Element element) { return element == Element::kBfloat16 || element == Element::kFloat32; }

/// A tensor as the chip sees it: pixels x channels.
struct Stream {
  std::string name;
  int64_t pixels = 0;
  int64_t channels = 0;
  Element element = Element::kInt8;
  /// Of int8 elements.
  CodeRange codes;

  /// For a whole frame of that many of its channels, as flows pack them.
  int64_t bytes_of(int64_t count) const {
    return pixels *
           ceil_div(count * (element == Element::kInt8 ? codes.bits() : 8 * element_bytes(element)), 8);
  }
  /// One of bfloat16 has their bits, as uint16.
  Tensor make_tensor() const;
};

/// A run of a layer's input channels, and where they come from.
struct Box {
  StreamId stream;
  Range channels;
  /// Empty, or the 256 codes that take the stream's scale to the reader's.
  std::vector<int8_t> table;

  bool operator==(const Box&) const = default;
};

/// Boxes side by side. All have the same number of pixels and the same element.
using Operand = std::vector<Box>;

inline int64_t operand_channels(const Operand& operand) {
  int64_t count = 0;
  for (const Box& box : operand) count += box.channels.size();
  return count;
}

Operand slice_operand(const Operand& operand, Range channels);

/// One operator of a layer, with its operator quant config. An unquantized tensor has no entry.
struct Oqc {
  std::string name;
  std::string type;
  std::optional<Quantization> input;
  std::optional<Quantization> weight;
  std::optional<Quantization> output;
};

struct Layer {
  /// In the model's order; the first names the layer.
  std::vector<Oqc> operators;
  /// Operators that only choose what this layer reads, such as a Flatten or a Concat.
  std::vector<std::string> absorbed;
  Operand input;
  /// The identity in a layer without weights.
  Window window;
  std::optional<Matrix> matrix;
  std::vector<Step> steps;
  std::vector<Operand> sides;
  /// Several layers make one stream if each ends in a pool that gives only some of its pixels.
  StreamId output;
  int64_t macs = 0;
  /// It only copies pixels, for a crop or a Concat. It matters only while the graph is shaped.
  bool is_copy = false;
  /// In place of a matrix. The input holds the queries, and the first sides the keys, the values, and the
  /// mask and the bias if it has them.
  std::optional<Attention> attention;
  /// If above 0, this layer carries a recurrent cell's state from one step to the next: it reads what the
  /// last of that many layers after it make, and they read its output.
  int64_t loop_layers = 0;

  bool multiplies() const { return matrix || attention; }
};

/// A stream that crosses the host port, the host's value for it, and the axis of that which holds its
/// channels.
struct Transfer {
  StreamId stream;
  ValueId value;
  int64_t channel_axis = 0;
};

struct DeviceGraph {
  IdVector<StreamId, Stream> streams;
  /// Each layer comes after those that it reads.
  std::vector<Layer> layers;
  /// In the order of the call node's inputs and outputs.
  std::vector<Transfer> inputs;
  std::vector<Transfer> outputs;
};

/// How near the outputs of a model that tilecast quantized are to those of the float model.
struct Fidelity {
  /// Those that were compared, as in "8 of the input's frames".
  std::string frames;
  /// By output: signal to noise, and the share of its elements that are equal, which is what counts for
  /// integers.
  std::vector<double> decibels;
  std::vector<double> equal_shares;
};

/// A converted model. The host graph has one call node for each device graph.
struct Model {
  Graph host;
  std::vector<DeviceGraph> devices;
  int64_t host_macs = 0;
  /// Why outputs cannot be computed, as when scales were assumed. Empty if they can.
  std::string no_values_reason;
  std::optional<Fidelity> fidelity;
  /// The file lacked them, so only their shapes mean anything.
  bool has_made_up_weights = false;
  /// If set, it is mapped for one token at a time. Its own frame is the whole text.
  std::optional<Prompt> prompt;
};

/// A host tensor's codes as pixels x channels, and back.
Tensor to_stream(const Tensor& codes, int64_t channel_axis);
/// The same for a stream of that element, to which reals are rounded.
Tensor to_stream(const Tensor& stored, int64_t channel_axis, Element element);
Tensor from_stream(const Tensor& pixels, const TensorType& stored, int64_t channel_axis);

/// The device graph that a call node runs.
std::optional<size_t> called_graph(const Node& node);

}  // namespace tilecast
