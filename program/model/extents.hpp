// Where the bytes of a flow lie in a memory, and what it charges for them.
#pragma once

#include "program/model/loading.hpp"

namespace tilecast {

/// A memory moves at most this much for one flow before it turns to the next, unless one pixel is larger.
inline constexpr int64_t kAccessBytes = 512;

struct Extent {
  size_t memory = 0;
  /// Of the flow's channels in the tensor's first pixel, in the batch's first frame.
  int64_t address = 0;
  int64_t pixel_stride = 0;
  /// Of each pixel. Weights are packed, but a spilled code takes a whole byte.
  int64_t stored_bytes = 0;
  /// For each pixel: what is moved, in whole bursts; and the time, with that of opening pages.
  double moved_bytes = 0;
  double cycles = 0;
  /// How far the memory's queue for the flow lets it run ahead of the mesh, or lag behind.
  int64_t queue_pixels = 0;
  /// A cache may be read several times over in a batch, so its addresses start again after this many pixels.
  int64_t stored_pixels = INT64_MAX;

  int64_t access_pixels() const { return std::max<int64_t>(1, kAccessBytes / stored_bytes); }
  /// Of the flow's pixel of that number in the batch.
  int64_t address_of(const Flow& flow, int64_t pixel) const {
    return address + flow.number_of(pixel) % stored_pixels * pixel_stride;
  }
};
/// Absent for a flow that no memory sends or receives.
using Extents = IdVector<FlowId, std::optional<Extent>>;

/// Weights come first. A spill has its room, for a whole batch, from the stage that first writes it to the
/// one after its last reader.
struct MemoryMap {
  MemoryMap(const Program& program, const Topology& topology, const std::vector<Loading>& loadings);

  std::vector<Memory> memories;
  /// By stage.
  std::vector<Extents> of_stages;
  std::vector<Extents> of_loadings;
  /// By memory.
  /// A key-value cache counts with the weights.
  std::vector<int64_t> weight_bytes;
  std::vector<int64_t> used_bytes;
};

/// For one frame, the cycles of each memory.
std::vector<double> memory_cycles(const MemoryMap& map, const Stage& stage, const Extents& extents);

}  // namespace tilecast
