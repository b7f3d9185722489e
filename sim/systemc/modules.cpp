#include "sim/systemc/modules.hpp"

#include "support/interrupt.hpp"

namespace tilecast {

namespace {

std::vector<bool> routers_in_use(const Program& program) {
  std::vector<bool> in_use(program.mesh.routers());
  for (const Stage& stage : program.stages) {
    for (const Flow& flow : stage.flows) {
      for (const Hop& hop : flow.route) in_use[program.mesh.index(hop.router)] = true;
    }
  }
  return in_use;
}

}  // namespace

MeshModule::MeshModule(const sc_core::sc_module_name& name, const Program& program)
    : sc_module(name),
      clock_(program.arch.clock_mhz),
      network_(program.mesh, program.arch.noc, program.arch.noc.meshes(), routers_in_use(program)) {
  SC_METHOD(run);
  sensitive << due_;
}

void MeshModule::poke(Attachment at, Cycle cycle) {
  network_.poke(at, cycle);
  if (!running_) due_.notify(clock_.until(cycle));
}

void MeshModule::run() {
  running_ = true;
  // Within a cycle the mesh goes first: what a tile does in one cycle reaches the mesh in the next.
  Cycle last = clock_.last_cycle_alone();
  while (const std::optional<Cycle> next = network_.next_cycle()) {
    if (*next > last) {
      due_.notify(clock_.until(*next));
      break;
    }
    if (network_.step(*next)) last = clock_.last_cycle_alone();
    constexpr uint32_t kStepsPerLook = 1024;
    if (++steps_ % kStepsPerLook != 0 || interrupt_requested == nullptr || !interrupt_requested()) continue;
    interrupted_ = true;
    return sc_core::sc_pause();
  }
  running_ = false;
}

AttachedModule::AttachedModule(const sc_core::sc_module_name& name, const SimulatedStage& simulated,
                               Attachment at)
    : sc_module(name), simulated_(simulated), at_(at), clock_(simulated.program.arch.clock_mhz) {
  SC_METHOD(run);
  sensitive << alarm_;
}

void AttachedModule::end_of_elaboration() { build({simulated_, at_, *mesh[0], *grants[0], *this}); }

void HostModule::advance(Cycle now) {
  try {
    while (host_->collect(now)) {
      if (!frame_end_(now)) return sc_core::sc_pause();
    }
    host_->offer_inputs(now == 0 ? 0 : now + 1);
  } catch (...) {
    failure_ = std::current_exception();
    sc_core::sc_pause();
  }
}

}  // namespace tilecast
