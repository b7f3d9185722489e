#include "program/measurements.hpp"

#include <algorithm>

namespace tilecast {

Attachment attachment_at(MeshSize mesh, int32_t port) {
  return {mesh.position(port / kSides % mesh.routers()), static_cast<Side>(port % kSides)};
}

int64_t PortFlits::hops(MeshSize mesh) const {
  int64_t count = 0;
  for (int32_t port = 0; port < std::ssize(out); ++port) {
    const Attachment at = attachment_at(mesh, port);
    if (mesh.has_link(at.router, at.side)) count += out[port];
  }
  return count;
}

PortFlits& PortFlits::operator+=(const PortFlits& more) {
  out.resize(more.out.size());
  injected.resize(more.out.size());
  std::ranges::transform(out, more.out, out.begin(), std::plus<>());
  std::ranges::transform(injected, more.injected, injected.begin(), std::plus<>());
  return *this;
}

void append_stage(Counters& total, const Counters& stage) {
  total.units.insert(total.units.end(), stage.units.begin(), stage.units.end());
  total.flows.insert(total.flows.end(), stage.flows.begin(), stage.flows.end());
  total.loads.insert(total.loads.end(), stage.loads.begin(), stage.loads.end());
}

void add_stage(Counters& total, const Counters& stage, StageOffsets offsets) {
  for (const UnitCounters& more : stage.units) {
    UnitCounters& unit = total.units[UnitId(offsets.units++)];
    unit.busy_cycles += more.busy_cycles;
    unit.blocked_cycles += more.blocked_cycles;
    unit.present_cycles += more.present_cycles;
    unit.windows += more.windows;
    unit.passes += more.passes;
    unit.overflows += more.overflows;
    unit.widest_sum_bits = std::max(unit.widest_sum_bits, more.widest_sum_bits);
    unit.analog = unit.analog + more.analog;
  }
  const auto add = [](FlowCounters& flow, const FlowCounters& more) {
    flow = {.bytes = flow.bytes + more.bytes,
            .flits = flow.flits + more.flits,
            .most_queued = std::max(flow.most_queued, more.most_queued)};
  };
  for (const FlowCounters& more : stage.flows) add(total.flows[FlowId(offsets.flows++)], more);
  for (const FlowCounters& more : stage.loads) add(total.loads[FlowId(offsets.loads++)], more);
}

}  // namespace tilecast
