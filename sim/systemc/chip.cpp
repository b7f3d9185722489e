// `simulate`: wires a stage's modules into a chip, and runs it in a SystemC context of its own.

#include <map>

#include "arch/cost/crossbar.hpp"
#include "program/model/untimed.hpp"
#include "sim/simulate.hpp"
#include "sim/systemc/modules.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

/// The SystemC library refers to this symbol, though no program of ours starts through it.
extern "C" __attribute__((weak)) int sc_main(int /*argc*/, char** /*argv*/) { return 1; }

/// SystemC never frees its pool of timed events, which does not grow from run to run.
extern "C" __attribute__((weak)) const char* __lsan_default_suppressions() {
  return "leak:sc_event_timed::allocate";
}

namespace tilecast {
namespace {

/// A SystemC context of our own, so that a process can simulate more than once. It must outlive its modules.
class FreshContext {
 public:
  FreshContext() {
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = nullptr;
    context_ = std::make_unique<sc_core::sc_simcontext>();
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = context_.get();
  }
  FreshContext(const FreshContext&) = delete;
  ~FreshContext() {
    context_.reset();
    sc_core::sc_curr_simcontext = outer_;
    sc_core::sc_default_global_context = outer_default_;
  }

 private:
  sc_core::sc_simcontext* outer_ = sc_core::sc_curr_simcontext;
  sc_core::sc_simcontext* outer_default_ = sc_core::sc_default_global_context;
  std::unique_ptr<sc_core::sc_simcontext> context_;
};

class Chip final : public sc_core::sc_module {
 public:
  Chip(const sc_core::sc_module_name& name, const SimulatedStage& simulated, const SimulationOptions& options)
      : sc_module(name),
        simulated_(simulated),
        options_(options),
        mesh_("mesh", simulated.program),
        grants_("grants", simulated.dataflow),
        host_("host", simulated, options, [this](Cycle now) { return end_frame(now); }) {
    std::map<Position, std::vector<UnitId>> places;
    for (const UnitId id : simulated.stage.units.ids())
      places[simulated.stage.units[id].position].push_back(id);
    for (const auto& [at, units] : places) {
      connect(tiles_.emplace_back(fmt::format("tile_{}_{}", at.x, at.y).c_str(), simulated, at, units));
    }
    connect(host_);
    counters_.units.resize(simulated.stage.units.size());
    counters_.flows.resize(simulated.stage.flows.size());
    counters_.most_held.resize(simulated.dataflow.receivers.size());
  }

  Counters run() {
    sc_core::sc_start();
    if (mesh_.was_interrupted()) throw Interrupted();
    if (host_.failure()) std::rethrow_exception(host_.failure());
    if (!ended_early_ && counters_.frames < options_.frames) report_stall();
    for (const TileModule& tile : tiles_) tile.tile().catch_up();
    count();
    return counters_;
  }

 private:
  void connect(AttachedModule& module) {
    module.mesh(mesh_);
    module.grants(grants_);
  }

  void count() {
    counters_.flits = mesh_.network().flits();
    for (const TileModule& tile : tiles_) tile.tile().add_counters(counters_);
    host_.host().add_counters(counters_);
  }

  bool end_frame(Cycle now) {
    ++counters_.frames;
    counters_.cycles = now;
    if (options_.observer != nullptr) options_.observer->end_frame(now);
    if (!options_.after_frame) return true;
    count();
    ended_early_ = !options_.after_frame(counters_);
    return !ended_early_;
  }

  [[noreturn]] void report_stall() const {
    std::vector<std::string> waits = mesh_.network().waits();
    if (waits.empty()) {
      // With the mesh empty, only the firing rule can be stuck, and it gets stuck in the same place without
      // time.
      UntimedRun untimed(simulated_.stage, simulated_.dataflow);
      ensure(!untimed.run(), "a stall has no cycle of waits");
      waits = untimed.waits();
    }
    throw CheckError(fmt::format("the simulation stalled in frame {}, on a cycle of waits:\n  {}",
                                 counters_.frames, join(waits, "\n  ")));
  }

  const SimulatedStage& simulated_;
  const SimulationOptions& options_;
  MeshModule mesh_;
  GrantChannel grants_;
  HostModule host_;
  std::deque<TileModule> tiles_;
  Counters counters_;
  bool ended_early_ = false;
};

}  // namespace

Counters simulate(const Program& program, const SimulationOptions& options) {
  const Stage& stage = program.stages.at(options.stage);
  // SystemC would report these as errors of its own.
  if (options.values != nullptr) chosen_kernel();
  for (int32_t type = 0; type < program.arch.type_count(); ++type) {
    const TileConfig& tile = program.arch.tile_of(type);
    if (!tile.has_crossbar()) continue;
    read_cycles({program.arch, type}, ReadShape::whole(tile));
    // More could overflow the 32 bits in which currents are summed.
    constexpr int64_t kMostAnalogRows = 1 << 16;
    require(!tile.analog.is_on() || std::min({tile.rows, tile.array.subarray_rows,
                                              tile.array.active_rows.value_or(tile.rows)}) <= kMostAnalogRows,
            "tile.analog takes at most {} rows at once; lower {}", kMostAnalogRows,
            program.arch.type_key(type, "array.active_rows"));
  }
  const Dataflow dataflow(stage);
  Messages messages;
  const SimulatedStage simulated{.program = program,
                                 .stage = stage,
                                 .dataflow = dataflow,
                                 .messages = messages,
                                 .with_values = options.values != nullptr,
                                 .watch_inlets = options.watch_inlets,
                                 .observer = options.observer,
                                 .first_frame = options.first_frame};
  if (options.observer != nullptr) options.observer->begin_stage(stage, dataflow, options.reload);
  const FreshContext context;
  Chip chip("chip", simulated, options);
  return chip.run();
}

}  // namespace tilecast
