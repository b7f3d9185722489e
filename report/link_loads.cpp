#include "report/link_loads.hpp"

namespace tilecast {

StageLinks stage_links(const Program& program, const Topology& topology, const Stage& stage,
                       const Counters* busy_run) {
  StageLinks result{.links = link_loads(stage, program.arch.noc)};
  if (busy_run == nullptr) {
    result.cycles = stage_load(stage, program.arch, topology).pace();
    return result;
  }
  const auto frames = static_cast<double>(busy_run->frames);
  result.cycles = std::max(1.0, static_cast<double>(busy_run->cycles) / frames);
  for (LinkLoad& load : result.links) {
    const int32_t port =
        load.mesh * program.mesh.routers() * kSides + program.mesh.port_index(load.at.router, load.at.side);
    load.flits =
        static_cast<double>((load.is_injection ? busy_run->flits.injected : busy_run->flits.out)[port]) /
        frames;
  }
  return result;
}

}  // namespace tilecast
