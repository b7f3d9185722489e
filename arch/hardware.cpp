#include "arch/hardware.hpp"

namespace tilecast {

Hardware::Hardware(const Arch& arch, MeshSize mesh, std::vector<Choice> chosen)
    : choices(std::move(chosen)), memories(memories_of(arch)), host_ports(std::ssize(arch.host.ports)) {
  for (int32_t type = 0; type < arch.type_count(); ++type)
    types.emplace_back(TileView(arch, type), ChipSize{.mesh = mesh, .buffer_kib = choices[type].buffer_kib});
  for (const Memory& memory : memories)
    costs_of_memories.push_back(memory_costs(arch, memory, host().technology));
}

const TileHardware& Hardware::mesh() const {
  return *std::ranges::max_element(
      types, {}, [&](const TileHardware& type) { return choices[type.type].tiles > 0 ? type.pitch_mm : 0; });
}

}  // namespace tilecast
