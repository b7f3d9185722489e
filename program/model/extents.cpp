#include "program/model/extents.hpp"

#include "program/model/loads.hpp"

namespace tilecast {
namespace {

int64_t in_bursts(int64_t bytes, const Memory& memory) {
  return ceil_div(bytes, memory.burst_bytes) * memory.burst_bytes;
}

/// Adds what the memory charges.
Extent charged(Extent extent, const Flow& flow, const Memory& memory, const Topology& topology) {
  // The pixels that lie end to end, and the bytes from the start of one such run to the next.
  const bool is_whole = extent.stored_bytes == extent.pixel_stride;
  const int64_t run = !is_whole ? 1 : flow.pixels.is_all() ? flow.frame_pixels : flow.pixels.phases.size();
  const auto step = static_cast<double>(run * extent.pixel_stride * flow.frame_pixels) /
                    static_cast<double>(flow.pixels_per_frame());
  const auto moved = static_cast<double>(in_bursts(run * extent.stored_bytes, memory));
  // Banks open their pages while others move bytes.
  const double pages =
      flow.pixels_per_frame() <= run ? 1 : std::min(1.0, step / static_cast<double>(memory.page_bytes));
  extent.moved_bytes = moved / static_cast<double>(run);
  extent.cycles = std::max(moved, pages * static_cast<double>(memory.opening_bytes)) /
                  static_cast<double>(run) / memory.bytes_per_cycle;
  const double rate = std::min(memory.bytes_per_cycle, static_cast<double>(topology.noc().link_bits) / 8);
  const int64_t bytes =
      flow.source ? bytes_in_flight(topology, {std::ssize(flow.route), topology.crossings(flow.route)})
                  : rounded_up(rate * static_cast<double>(memory.latency_cycles));
  extent.queue_pixels = 2 * extent.access_pixels() + ceil_div(bytes, flow.pixel_bytes());
  return extent;
}

struct Spill {
  /// Those that any flow has.
  Range channels;
  Range stages;
  int64_t element_bytes = 0;
  int64_t pixels = 0;
  Range bytes;
};

std::map<int64_t, Spill> spills_of(const Program& program) {
  std::map<int64_t, Spill> spills;
  for (int64_t index = 0; index < std::ssize(program.stages); ++index) {
    const Stage& stage = program.stages[index];
    const IdVector<FlowId, const HostTensor*> tensors = edge_tensors(stage);
    for (const FlowId id : stage.flows.ids()) {
      if (tensors[id] == nullptr || !tensors[id]->spill) continue;
      const Flow& flow = stage.flows[id];
      Spill& spill =
          spills
              .try_emplace(
                  tensors[id]->spill.value_or(0),
                  Spill{flow.channels, {index, index}, element_bytes(flow.element), flow.frame_pixels})
              .first->second;
      spill.channels = spill.channels.hull(flow.channels);
      spill.stages.end = index + 2;
    }
  }
  return spills;
}

/// First fit, in the order in which they are written. Gives the end of the last.
int64_t place_spills(std::map<int64_t, Spill>& spills, int64_t start, int64_t frames, const Memory& memory) {
  std::vector<Spill*> order;
  for (auto& [number, spill] : spills) order.push_back(&spill);
  std::ranges::stable_sort(order, {}, [](const Spill* spill) { return spill->stages.begin; });
  std::map<int64_t, const Spill*> live;
  int64_t end = start;
  for (Spill* spill : order) {
    std::erase_if(live, [&](const auto& entry) { return entry.second->stages.end <= spill->stages.begin; });
    const int64_t size =
        in_bursts(frames * spill->pixels * spill->channels.size() * spill->element_bytes, memory);
    int64_t address = start;
    for (const auto& [begin, other] : live) {
      if (address + size <= begin) break;
      address = other->bytes.end;
    }
    spill->bytes = {address, address + size};
    live[address] = spill;
    end = std::max(end, spill->bytes.end);
  }
  return end;
}

}  // namespace

MemoryMap::MemoryMap(const Program& program, const Topology& topology, const std::vector<Loading>& loadings)
    : memories(memories_of(program.arch)), weight_bytes(memories.size()) {
  for (const Stage& stage : program.stages) of_stages.emplace_back(stage.flows.size());
  for (const Loading& loading : loadings) {
    const Stage& running = program.stages[of_loadings.size()];
    Extents& extents = of_loadings.emplace_back(loading.stage.flows.size());
    for (const FlowId id : extents.ids()) {
      const Flow& flow = loading.stage.flows[id];
      const std::optional<Attention>& attention = running.units[loading.matrices[flow.host_input]].attention;
      const std::optional<size_t> holder =
          holder_of(memories, attention ? Contents::kCache : Contents::kWeights);
      if (!holder) continue;
      const int64_t pixels = attention ? attention->cache_tokens : flow.frame_pixels;
      int64_t& end = weight_bytes[*holder];
      extents[id] = charged({.memory = *holder,
                             .address = end,
                             .pixel_stride = flow.pixel_bytes(),
                             .stored_bytes = flow.pixel_bytes(),
                             .stored_pixels = pixels},
                            flow, memories[*holder], topology);
      end += in_bursts(pixels * flow.pixel_bytes(), memories[*holder]);
    }
  }
  used_bytes = weight_bytes;
  const std::optional<size_t> holder = holder_of(memories, Contents::kSpills);
  if (!holder) return;
  std::map<int64_t, Spill> spills = spills_of(program);
  used_bytes[*holder] =
      place_spills(spills, weight_bytes[*holder], program.arch.mapping.batch, memories[*holder]);
  for (size_t index = 0; index < of_stages.size(); ++index) {
    const Stage& stage = program.stages[index];
    const IdVector<FlowId, const HostTensor*> tensors = edge_tensors(stage);
    for (const FlowId id : stage.flows.ids()) {
      if (tensors[id] == nullptr || !tensors[id]->spill) continue;
      const Flow& flow = stage.flows[id];
      const Spill& spill = spills.at(tensors[id]->spill.value_or(0));
      of_stages[index][id] = charged(
          {.memory = *holder,
           .address = spill.bytes.begin + (flow.channels.begin - spill.channels.begin) * spill.element_bytes,
           .pixel_stride = spill.channels.size() * spill.element_bytes,
           .stored_bytes = flow.channels.size() * spill.element_bytes},
          flow, memories[*holder], topology);
    }
  }
}

std::vector<double> memory_cycles(const MemoryMap& map, const Stage& stage, const Extents& extents) {
  std::vector<double> cycles(map.memories.size());
  for (const FlowId id : extents.ids()) {
    if (const std::optional<Extent>& extent = extents[id])
      cycles[extent->memory] += extent->cycles * static_cast<double>(stage.flows[id].pixels_per_frame());
  }
  return cycles;
}

}  // namespace tilecast
