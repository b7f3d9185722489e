#include "sim/memory/image.hpp"

#include "sim/interface/outflow.hpp"

namespace tilecast {

std::vector<std::byte> memory_image(const Program& program, const Schedule& schedule, size_t memory) {
  std::vector<std::byte> image(schedule.map.used_bytes[memory]);
  for (size_t index = 0; program.no_values_reason.empty() && index < program.stages.size(); ++index) {
    const Loading& loading = schedule.loadings[index];
    for (const FlowId id : loading.stage.flows.ids()) {
      const std::optional<Extent>& extent = schedule.map.of_loadings[index][id];
      if (!extent || extent->memory != memory || loading.is_cache(program.stages[index], id.value)) continue;
      const Flow& flow = loading.stage.flows[id];
      const std::byte* rows = loading.weights(program.stages[index], flow.host_input).bytes().data();
      for (int64_t row = 0; row < flow.frame_pixels; ++row)
        pack_pixel(&image[extent->address_of(flow, row)], rows + row * flow.channels.size(), flow);
    }
  }
  return image;
}

}  // namespace tilecast
