// What a run needs besides the stages. It follows from the program, so no file holds it.
#pragma once

#include "program/model/extents.hpp"
#include "program/model/host_steps.hpp"

namespace tilecast {

struct Schedule {
  explicit Schedule(const Program& program)
      : floor(floor_of(program.arch, program.mesh)),
        loadings(plan_loadings(program, floor)),
        map(program, floor.topology, loadings) {}

  /// "host", or the name of the memory at that port.
  std::string edge_name(Attachment port) const {
    const auto found = floor.memory_ports.find(port);
    return found == floor.memory_ports.end() ? "host" : map.memories[found->second].name;
  }

  Floor floor;
  std::vector<Loading> loadings;
  MemoryMap map;
};

/// Refuses a memory that is too small for what it holds.
void require_capacity(const Program& program, const Schedule& schedule);

/// For one batch, the cycles of each memory.
std::vector<double> memory_cycles(const Program& program, const Schedule& schedule);

/// The crossbar that is programmed most often for its cells' endurance.
struct Wear {
  Position tile;
  int32_t type = 0;
  /// How many batches its cells survive.
  double batches = 0;
};
/// Absent if none is ever programmed. Loads take turns over a crossbar's free banks.
std::optional<Wear> worst_wear(const Program& program, const Schedule& schedule);

}  // namespace tilecast
