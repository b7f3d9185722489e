// The chip. Each field is a YAML key, whose range and meaning are in keys.cpp.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arch/cost/cost_table.hpp"
#include "arch/topology/geometry.hpp"
#include "ir/requant.hpp"
#include "support/basics.hpp"

namespace tilecast {

enum class Tiling : uint8_t { kBlocks, kDense };
enum class Objective : uint8_t { kThroughput, kLatency };
enum class Placement : uint8_t { kSnake, kZigzag, kAnneal };
enum class Routing : uint8_t { kXy, kBalanced };
enum class MappingEffort : uint8_t { kBasic, kQuick, kNormal, kHigh };
enum class MergeNetwork : uint8_t { kShared, kSeparate };
enum class CostModel : uint8_t { kScaled, kFlat };
enum class Compute : uint8_t { kAnalog, kDigital, kNone };
enum class Cell : uint8_t { kReram, kPcm, kSram };

inline constexpr int64_t kMaxMeshSide = 256;

/// An absent side is `auto`.
struct MeshConfig {
  std::optional<int64_t> width;
  std::optional<int64_t> height;
};

/// What a crossbar is made of. Sub-arrays are measured in cells.
struct ArrayConfig {
  int64_t cell_bits = 2;
  bool sign_pairs = false;
  int64_t dac_bits = 1;
  int64_t subarray_rows = 128;
  int64_t subarray_cols = 128;
  std::optional<int64_t> active_rows;
  std::optional<int64_t> adcs;
  double adc_mhz = 1280;
  double read_ns = 10;
  /// Absent if it follows from other keys: see arch/following.hpp.
  std::optional<Cell> cell;
  std::optional<double> endurance;

  bool operator==(const ArrayConfig&) const = default;
};

/// How a crossbar's reads err. Noise is a standard deviation, as a share of a cell's full range.
struct AnalogConfig {
  /// Absent: on if any error is set.
  std::optional<bool> enabled;
  /// Absent for an ideal ADC, which tells every level apart.
  std::optional<int64_t> adc_bits;
  double adc_range = 1;
  double program_noise = 0;
  double read_noise = 0;
  double stuck_off = 0;
  double stuck_on = 0;
  int64_t seed = 0;
  double drift_seconds = 0;
  double wire_ohms = 0;
  double cell_ohms = 40000;

  bool has_cell_errors() const {
    return program_noise + read_noise + stuck_off + stuck_on + drift_seconds + wire_ohms > 0;
  }
  bool is_on() const { return enabled.value_or(adc_bits || adc_range < 1 || has_cell_errors()); }
};

/// Keys that follow others unless they are set. One that differs from its default counts as set anyway.
struct StatedKeys {
  bool mvm_cycles = false;
  bool write_cycles = false;
  bool adc_mhz = false;
  bool read_ns = false;
};

struct TileConfig {
  int64_t rows = 1280;
  int64_t cols = 256;
  /// Absent if it follows from `array`: see arch/cost/crossbar.hpp.
  std::optional<int64_t> mvm_cycles = 32;
  int64_t vector_lanes = 64;
  std::optional<int64_t> buffer_kib;
  Requant requant = Requant::kFloat;
  int64_t sum_bits = 32;
  int64_t write_cycles = 100;
  ArrayConfig array;
  AnalogConfig analog;
  Compute compute = Compute::kAnalog;
  StatedKeys stated;
  int64_t weight_banks = 1;
  int64_t matrix_macs = 0;

  bool has_crossbar() const { return compute != Compute::kNone; }
};

/// Tiles that differ from `tile:`.
struct TileType {
  std::string name;
  int64_t count = 0;
  /// Empty if only their count is given.
  std::vector<Position> places;
  /// The words of the keys that it sets, by their names under `tile`.
  std::map<std::string, std::vector<std::string>> keys;
  /// `tile:` with those keys. `set_key` keeps it so.
  TileConfig tile;
};

/// What runs a unit: a type of tile, where 0 is `tile:`, and its matrix engine or else its crossbar.
struct RunsOn {
  int32_t type = 0;
  bool is_engine = false;

  auto operator<=>(const RunsOn&) const = default;
};

/// Two tiles side by side, whose routers have no link either way.
struct DeadLink {
  Position from;
  Position to;
};

struct NocConfig {
  int64_t link_bits = 128;
  int64_t vcs = 4;
  int64_t vc_depth = 8;
  int64_t packet_flits = 8;
  int64_t router_cycles = 3;
  int64_t link_cycles = 1;
  MergeNetwork merge_network = MergeNetwork::kShared;
  double toggle_share = 0.5;
  int64_t tiles_per_router = 1;
  std::vector<DeadLink> dead_links;

  int32_t meshes() const { return merge_network == MergeNetwork::kSeparate ? 2 : 1; }

  /// The most that one packet carries behind its header. A multicast packet must fit in one virtual channel.
  int64_t payload_bytes(bool multicast) const {
    return ((multicast ? std::min(packet_flits, vc_depth) : packet_flits) - 1) * link_bits / 8;
  }
  /// The length of a packet, header included.
  int64_t flits_for(int64_t payload_bytes) const { return 1 + ceil_div(payload_bytes * 8, link_bits); }
  /// A link's time for each byte, in packets that are as full as they can be.
  double byte_cycles(bool multicast) const {
    return static_cast<double>(flits_for(payload_bytes(multicast))) /
           static_cast<double>(payload_bytes(multicast));
  }
  /// How long a receiver's grant of room takes to reach a sender `hops` links away.
  int64_t grant_cycles(int64_t hops) const { return 1 + hops * link_cycles; }
};

struct ChipletConfig {
  /// The tiles of one die. Absent if the mesh is not cut that way.
  std::optional<int64_t> width;
  std::optional<int64_t> height;
  int64_t link_bits = 32;
  int64_t link_cycles = 20;
  /// Between two dies. Absent if every row or column has one.
  std::optional<int64_t> links;
  /// Absent if it follows a credit's round trip.
  std::optional<int64_t> vc_depth;
};

/// The chance that each tile, and each link, is dead.
struct FaultConfig {
  double tiles = 0;
  double links = 0;
  int64_t seed = 0;
};

/// An edge of the mesh, and the row or column there.
struct EdgePlace {
  Side side = kWest;
  int32_t along = 0;

  bool operator==(const EdgePlace&) const = default;
};

struct HostConfig {
  double bytes_per_cycle = 64;
  int64_t latency_cycles = 0;
  std::vector<EdgePlace> ports = {EdgePlace()};
  /// Absent if it follows the cost model.
  std::optional<double> ops_per_cycle;
  static constexpr double kFree = std::numeric_limits<double>::infinity();
};

enum class MemoryKind : uint8_t { kSram, kDdr4, kLpddr4, kLpddr5, kHbm2 };
enum class Contents : uint8_t { kWeights, kSpills, kCache };

/// What is absent comes from its kind: see arch/memories.hpp.
struct MemoryConfig {
  std::string name;
  std::optional<MemoryKind> kind;
  std::optional<double> gb_per_s;
  std::optional<double> latency_ns;
  std::optional<double> mib;
  std::optional<std::vector<Contents>> holds;
  std::optional<std::vector<EdgePlace>> ports;
  std::optional<double> byte_pj;
  std::optional<double> area_mm2;
};

struct MappingConfig {
  Tiling tiling = Tiling::kBlocks;
  bool slice_align = false;
  bool replicate = false;
  Placement placement = Placement::kAnneal;
  Routing routing = Routing::kXy;
  int64_t seed = 0;
  std::vector<std::string> host_operators;
  Objective objective = Objective::kThroughput;
  int64_t batch = 8;
  /// By the name of a node of the layer, and by tile key.
  std::map<std::string, int64_t> replicas;
  std::map<std::string, Position> places;
  std::vector<Position> dead_tiles;
  /// Absent, frames follow each other as fast as they can.
  std::optional<double> frames_per_second;
  std::optional<double> power_w;

  /// The name of a tile type, by a node's name or type, or "depthwise".
  std::map<std::string, std::string> tile_type;
  MappingEffort effort = MappingEffort::kNormal;

  bool has_target() const { return frames_per_second || power_w; }
};

struct TechnologyConfig {
  double node_nm = 32;
  std::optional<double> volts;
};

struct Arch {
  std::string name = "default";
  double clock_mhz = 1000;
  MeshConfig mesh;
  TileConfig tile;
  NocConfig noc;
  HostConfig host;
  MappingConfig mapping;
  /// The flat table, with the user's own figures in it. arch/hardware.hpp has those that a run is priced by.
  CostTable costs = default_costs();
  CostModel cost_model = CostModel::kScaled;
  TechnologyConfig technology;
  /// By name. Type n is entry n - 1.
  std::vector<TileType> tile_types;

  /// By name.
  std::vector<MemoryConfig> memories;
  ChipletConfig chiplets;
  FaultConfig faults;

  double host_ops_per_cycle() const {
    return host.ops_per_cycle.value_or(cost_model == CostModel::kFlat ? HostConfig::kFree : 16);
  }
  int32_t type_count() const { return 1 + static_cast<int32_t>(tile_types.size()); }
  const TileConfig& tile_of(int32_t type) const { return type == 0 ? tile : tile_types[type - 1].tile; }
  std::string type_name(int32_t type) const { return type == 0 ? "tile" : tile_types[type - 1].name; }
  /// The full name of one of its keys, as in "tile_types.engine.buffer_kib".
  std::string type_key(int32_t type, const std::string& key) const {
    return (type == 0 ? "" : "tile_types.") + type_name(type) + "." + key;
  }
  /// Turns all analog error off.
  void make_exact() {
    tile.analog = {};
    for (TileType& type : tile_types) type.tile.analog = {};
  }
  bool has_analog_error() const {
    return tile.analog.is_on() ||
           std::ranges::any_of(tile_types, [](const TileType& type) { return type.tile.analog.is_on(); });
  }

  /// The time for each byte to or from the host, if all its ports are kept busy.
  double host_byte_cycles() const {
    return std::max(1 / host.bytes_per_cycle, noc.byte_cycles(false)) /
           static_cast<double>(host.ports.size());
  }
};

/// One type of tile, on its chip.
struct TileView {
  TileView(const Arch& arch, int32_t number = 0) : chip(arch), tile(arch.tile_of(number)), type(number) {}

  const Arch& chip;
  const TileConfig& tile;
  int32_t type;
};

}  // namespace tilecast
