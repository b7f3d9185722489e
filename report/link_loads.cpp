#include "report/link_loads.hpp"

#include <map>

#include "program/model/loads.hpp"

namespace tilecast {

StageLinks link_loads(const Program& program, const Stage& stage, const Counters* busy_run) {
  const NocConfig& noc = program.arch.noc;
  std::map<std::tuple<int32_t, Attachment, bool>, LinkLoad> loads;
  for (const Flow& flow : stage.flows) {
    const double flits =
        static_cast<double>(flow.bytes_per_frame()) * noc.byte_cycles(is_multicast(flow.route));
    const auto add = [&](Attachment at, bool is_injection) {
      LinkLoad& load = loads[{flow.mesh_number(noc), at, is_injection}];
      load = {flow.mesh_number(noc), at, is_injection, load.bytes + flow.bytes_per_frame(),
              load.flits + flits};
    };
    add(source_of(flow, stage), true);
    for_each_exit(flow.route, [&](Position router, Side side) { add({router, side}, false); });
  }
  StageLinks result;
  for (const auto& [name, load] : loads) result.links.push_back(load);
  if (busy_run == nullptr) {
    result.cycles = stage_load(stage, Dataflow(stage), program.arch, program.mesh).pace();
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
