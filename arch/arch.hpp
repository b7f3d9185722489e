// The chip. Each field is a YAML key, whose range and meaning are in keys.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/step.hpp"

namespace tilecast {

enum class Tiling : uint8_t { kBlocks };
enum class Placement : uint8_t { kSnake, kZigzag, kAnneal };
enum class Routing : uint8_t { kXy };

inline constexpr int64_t kMaxMeshSide = 256;

/// An absent side is `auto`.
struct MeshConfig {
  std::optional<int64_t> width;
  std::optional<int64_t> height;
};

struct TileConfig {
  int64_t rows = 1280;
  int64_t cols = 256;
  int64_t mvm_cycles = 32;
  int64_t vector_lanes = 64;
  std::optional<int64_t> buffer_kib;
  Requant requant = Requant::kFloat;
};

struct NocConfig {
  int64_t link_bits = 128;
  int64_t vcs = 4;
  int64_t vc_depth = 8;
  int64_t packet_flits = 8;
  int64_t router_cycles = 3;
  int64_t link_cycles = 1;

  /// The most that one packet carries behind its header. A multicast packet must fit in one virtual channel.
  int64_t payload_bytes(bool multicast) const {
    return ((multicast ? std::min(packet_flits, vc_depth) : packet_flits) - 1) * link_bits / 8;
  }
  /// The length of a packet, header included.
  int64_t flits_for(int64_t payload_bytes) const { return 1 + ceil_div(payload_bytes * 8, link_bits); }
  /// How long a receiver's grant of room takes to reach a sender `hops` links away.
  int64_t grant_cycles(int64_t hops) const { return 1 + hops * link_cycles; }
};

struct HostConfig {
  double bytes_per_cycle = 64;
};

struct MappingConfig {
  Tiling tiling = Tiling::kBlocks;
  bool slice_align = false;
  bool replicate = false;
  Placement placement = Placement::kAnneal;
  Routing routing = Routing::kXy;
  int64_t seed = 0;
  std::vector<std::string> host_operators;
};

struct Arch {
  std::string name = "default";
  double clock_mhz = 1000;
  MeshConfig mesh;
  TileConfig tile;
  NocConfig noc;
  HostConfig host;
  MappingConfig mapping;
};

}  // namespace tilecast
