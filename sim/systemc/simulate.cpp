// `simulate`: runs a chip in a SystemC context of its own.
#include "sim/simulate.hpp"

#include "sim/systemc/fresh_context.hpp"
#include "sim/systemc/scheduler.hpp"
#include "support/error.hpp"

/// The SystemC library refers to this symbol, though no program of ours starts through it.
extern "C" __attribute__((weak)) int sc_main(int /*argc*/, char** /*argv*/) { return 1; }

/// SystemC never frees its pool of timed events, which does not grow from run to run.
extern "C" __attribute__((weak)) const char* __lsan_default_suppressions() {
  return "leak:sc_event_timed::allocate";
}

namespace tilecast {

Counters simulate(const Program& program, const SimulationOptions& options) {
  require(options.stage < program.stages.size(), "the program has no stage {}", options.stage);
  const FreshContext context;
  ChipCore core(program);
  Scheduler scheduler("chip", core, sc_core::sc_pause);
  RunningChip& chip = scheduler.start(options);
  sc_core::sc_start();
  if (scheduler.failure()) std::rethrow_exception(scheduler.failure());
  if (!chip.has_ended()) chip.report_stall();
  return chip.counters();
}

}  // namespace tilecast
