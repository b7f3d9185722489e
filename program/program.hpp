// A model mapped to a chip: all that the simulator is given.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arch/arch.hpp"
#include "arch/topology/geometry.hpp"
#include "ir/device_graph.hpp"

namespace tilecast {

using UnitId = Id<struct UnitTag>;
using FlowId = Id<struct FlowTag>;

/// Channels of a flow's pixel that go to channels of a port's pixel, through `table` unless it is empty.
struct Copy {
  int64_t from = 0;
  int64_t to = 0;
  int64_t count = 0;
  std::vector<int8_t> table;
};

/// A receiver's queue for one flow.
struct Inlet {
  FlowId flow;
  std::vector<Copy> copies;
  int64_t capacity_pixels = 1;
};

enum class PortRole : uint8_t { kInput, kSums, kSide, kKeys, kValues, kMask, kBias };

/// Assembles pixels, by their number, from one or more flows.
struct Port {
  PortRole role = PortRole::kInput;
  int64_t channels = 0;
  Element element = Element::kInt8;
  std::vector<Inlet> inlets;
};

/// The role and the channels of each port of a unit that attends.
std::vector<std::pair<PortRole, int64_t>> attention_ports(const Attention& attention);

/// A unit's name in `map_dict`.
struct TileKey {
  LayerId layer;
  int64_t cluster = 0;
  int64_t block = 0;
  int64_t index = 0;
  int64_t replica = 0;

  bool is_root() const { return block == 0 && index == 0; }

  /// "2,0,1,0", with a fifth number for a replica.
  std::string text() const;
};

/// For each window, multiplies it by `matrix` (or takes the pixel as it is), adds what the kSums ports bring,
/// and runs `steps`.
struct Unit {
  TileKey key;
  Position position;
  Window window;
  /// The windows that are this unit's; its replicas have the rest.
  PixelSet windows;
  std::optional<Matrix> matrix;
  /// The layer's output channels that its lanes hold.
  Range channels;
  /// The input comes first. Steps number the kSide ports from 0.
  std::vector<Port> ports;
  std::vector<Step> steps;
  /// How often the matrix is repeated along the diagonal: one read multiplies up to that many windows.
  int64_t copies = 1;
  /// The column and row of the crossbar at which its weights start.
  Position corner;
  RunsOn runs_on;
  /// In place of a matrix, for one head of keys. Its windows are the queries, and its other ports follow the
  /// input.
  std::optional<Attention> attention;

  bool multiplies() const { return matrix || attention; }
  /// How many windows' sums may wait between the crossbar and the vector unit.
  int64_t sums_slots() const { return kSlotsPerCopy * copies; }
  static constexpr int64_t kSlotsPerCopy = 4;
};

enum class FlowKind : uint8_t { kCast, kMerge, kGather, kInput, kOutput, kWeights };
std::string_view flow_kind_name(FlowKind kind);

/// A stream of pixels from one sender to every inlet that names it.
struct Flow {
  FlowKind kind = FlowKind::kCast;
  std::string tensor;
  /// Absent if the host or a memory sends it, from the stage's input `host_input`.
  std::optional<UnitId> source;
  int64_t host_input = 0;
  Range channels;
  Element element = Element::kInt8;
  /// It carries `pixels` out of the tensor's `frame_pixels`.
  int64_t frame_pixels = 0;
  PixelSet pixels;
  /// The sender's queue.
  int64_t queue_pixels = 1;
  Route route;
  /// Where it enters or leaves the mesh, if the host or a memory sends or receives it.
  Attachment host_port = {{}, kWest};
  /// Partial sums are packed to this width, and int8 elements to that of their codes.
  int64_t sum_bits = 32;
  CodeRange codes;
  /// A packet that is neither full nor the end of a frame waits for that many pixels, but no longer than
  /// this.
  int64_t gather_pixels = 1;
  int64_t hold_cycles = 0;

  int64_t bits() const {
    return element == Element::kInt8 ? codes.bits() : std::min(sum_bits, 8 * element_bytes(element));
  }
  bool is_packed() const { return bits() < 8 * element_bytes(element); }
  int64_t bytes_of(int64_t count) const { return ceil_div(count * bits(), 8); }
  int64_t pixel_bytes() const { return bytes_of(channels.size()); }
  /// What an inlet keeps of each pixel.
  int64_t kept_bytes(const Inlet& inlet) const {
    int64_t bytes = 0;
    for (const Copy& copy : inlet.copies) bytes += bytes_of(copy.count);
    return bytes;
  }
  /// Which of the meshes carries it.
  int32_t mesh_number(const NocConfig& noc) const { return kind == FlowKind::kMerge ? noc.meshes() - 1 : 0; }
  int64_t pixels_per_frame() const { return pixels.below(frame_pixels); }
  /// Of its own pixels, counted on from frame to frame, the number that one has among the tensor's.
  int64_t number_of(int64_t pixel) const {
    const int64_t each = pixels_per_frame();
    return pixel / each * frame_pixels + pixels.member(pixel % each);
  }
  int64_t bytes_per_frame() const { return pixels_per_frame() * pixel_bytes(); }
};

/// A value of the host graph, as it crosses the host ports. Several stages may each send some of its
/// channels.
struct HostTensor {
  ValueId value;
  int64_t channel_axis = 0;
  Stream stream;
  /// If present, it is no value, but only waits for a later stage, in a memory or with the host, under this
  /// number.
  std::optional<int64_t> spill;
};

struct HostInput {
  HostTensor tensor;
  /// The stage's outputs from which the host computes it.
  std::vector<int64_t> after;
};

struct HostOutput {
  HostTensor tensor;
  Port port;
};

/// What is on the chip at one time. Units come in order of their layers, a cluster's side by side.
struct Stage {
  IdVector<UnitId, Unit> units;
  IdVector<FlowId, Flow> flows;
  std::vector<HostInput> inputs;
  std::vector<HostOutput> outputs;
};

/// What reports say of a layer.
struct LayerInfo {
  std::vector<Oqc> operators;
  std::vector<std::string> absorbed;
  int64_t macs = 0;
};

struct Program {
  std::string model_name;
  Arch arch;
  MeshSize mesh;
  std::vector<Attachment> host_ports;
  IdVector<LayerId, LayerInfo> layers;
  std::vector<Stage> stages;
  Graph host;
  int64_t host_macs = 0;
  /// Why outputs cannot be computed. Empty if they can.
  std::string no_values_reason;
  /// Of the model's file and then its external data, end to end.
  std::string model_sha256;
  /// As in the Model.
  std::optional<Fidelity> fidelity;
  bool has_made_up_weights = false;
  /// If set, a frame is one token. The inputs are that and its position, and the outputs its logits and the
  /// next token.
  std::optional<Prompt> prompt;
};

/// The share of its crossbar's cells that hold the unit's weights, over all its copies.
double cell_share(const Unit& unit, const TileConfig& tile);
/// Whether any weights have fewer than 8 bits, and so have columns that depend on `tile.array`.
bool has_narrow_weights(const Program& program);
/// For each flow that comes from the host or a memory, or goes to one, the tensor that it is part of; null
/// for the rest.
IdVector<FlowId, const HostTensor*> edge_tensors(const Stage& stage);

/// Whether the flow closes a recurrent cell's loop, by going back to that unit from a later one.
inline bool goes_back(const Flow& flow, UnitId reader) {
  return flow.kind != FlowKind::kMerge && flow.source > reader;
}
/// The bytes of the key-value cache, when it is full.
int64_t cache_bytes(const Program& program);
/// Whether frames go in batches, before each of which tiles are loaded: with weights if there are several
/// stages, and with a key-value cache unless that stays in their buffers.
bool takes_turns(const Program& program);

/// Where a flow enters the mesh.
Attachment source_of(const Flow& flow, const Stage& stage);
inline std::string_view multiplier_name(const Unit& unit) {
  return unit.runs_on.is_engine ? "matrix engine" : "crossbar";
}
/// The narrowest partial sums of any type of tile.
int64_t least_sum_bits(const Arch& arch);
/// "tile 2,0,1,0 at (3, 4)".
std::string unit_text(const Unit& unit);
/// Bytes of the unit's inlets, sums queue, pooling rows, the queues of the flows that it sends, and an
/// engine's weights.
IdVector<UnitId, int64_t> buffer_bytes(const Stage& stage);
std::map<Position, int64_t> sum_by_tile(const Stage& stage, const IdVector<UnitId, int64_t>& counts);
/// The buffers of the tile that has most, rounded up; of one type, or of any.
int64_t fullest_tile_kib(const Program& program, std::optional<int32_t> type = std::nullopt);
int64_t tiles_used(const Stage& stage);
/// The places that any stage uses.
int64_t tiles_used(const Program& program);
int64_t device_macs(const Program& program);

}  // namespace tilecast
