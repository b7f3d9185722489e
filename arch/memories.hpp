// The memories on the mesh's edge, with what their kinds give filled in. docs/memories.md has the sources.
#pragma once

#include <array>

#include "arch/cost/technology.hpp"

namespace tilecast {

inline constexpr std::array<std::string_view, 5> kMemoryKindNames = {"sram", "ddr4", "lpddr4", "lpddr5",
                                                                     "hbm2"};
inline constexpr std::array<std::string_view, 3> kContentsNames = {"weights", "spills", "cache"};

struct Memory {
  std::string name;
  MemoryKind kind = MemoryKind::kSram;
  double gb_per_s = 0;
  double latency_ns = 0;
  double mib = 0;
  /// It moves no less than a burst. To open a page takes as long as to move `opening_bytes`.
  int64_t burst_bytes = 1;
  int64_t page_bytes = 1;
  int64_t opening_bytes = 0;
  std::vector<Contents> holds;
  std::vector<EdgePlace> ports;
  double bytes_per_cycle = 0;
  int64_t latency_cycles = 0;

  int64_t bytes() const { return static_cast<int64_t>(mib * (1 << 20)); }
  std::string_view kind_name() const { return kMemoryKindNames.at(static_cast<size_t>(kind)); }
  std::string key(const std::string& own) const { return "memories." + name + "." + own; }
};

/// Refuses two that hold the same, or a port that is taken twice.
std::vector<Memory> memories_of(const Arch& arch);
/// Absent if they are with the host.
std::optional<size_t> holder_of(const std::vector<Memory>& memories, Contents contents);

/// The memory that holds some contents, or else the host.
struct Store {
  int64_t ports = 1;
  /// The time for each byte, if all its ports are kept busy.
  double byte_cycles = 0;
  bool is_memory = false;
};
Store store_of(const Arch& arch, Contents contents);

struct MemoryCosts {
  double byte_pj = 0;
  /// What is on the die: all of an SRAM, and the interface of a DRAM.
  double area_mm2 = 0;
  double leakage_mw = 0;
  std::string_view energy_source;
  std::string_view area_source;
};
MemoryCosts memory_costs(const Arch& arch, const Memory& memory, const Technology& technology);
/// The least time to data that its kind allows.
double least_latency_ns(MemoryKind kind);

}  // namespace tilecast
