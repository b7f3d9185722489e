// Gives the mapper's search the simulator and the cache.
#include "driver/pipeline.hpp"
#include "driver/step_cache.hpp"
#include "mapper/graph_shaper/one_token.hpp"
#include "mapper/search/target.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

Program map_anew(const Model& model, const Arch& arch, std::vector<std::string>& notes,
                 const StepCache& steps, std::optional<SteadyRun>* trial = nullptr) {
  if (const std::optional<Prompt>& prompt = model.prompt) {
    require(!arch.mapping.has_target(),
            "generate makes each token as soon as it can, so it takes no mapping.frames_per_second or "
            "mapping.power_w");
    Model token = one_token_model(model);
    token.prompt.reset();
    Arch alone = arch;
    alone.mapping.batch = 1;
    Program program = map_anew(token, alone, notes, steps);
    program.prompt = prompt;
    return program;
  }
  const auto keep_trial = [&](const BriefRun& run) {
    // With a target, frames are paced, and the last search need not be the one that is chosen.
    if (trial != nullptr && !arch.mapping.has_target()) *trial = run.in_full;
  };
  return map_for_target(model, arch, notes,
                        {.latency = [](const Program& program) { return simulate(program, {}).cycles; },
                         .steady = [](const Program& program) { return measure(program, 1, nullptr); },
                         .briefly = measure_briefly,
                         .stages = steps.stages(arch),
                         .placements = steps.placements(),
                         .leads = keep_trial});
}

}  // namespace

Program map_model(const Model& model, const Arch& arch, std::vector<std::string>& notes) {
  Cache none;
  return map_anew(model, arch, notes, {none, std::nullopt});
}

Program map_workload(const Workload& workload, const Arch& arch, std::vector<std::string>& notes,
                     Cache& cache, std::optional<SteadyRun>* trial) {
  const StepCache steps(cache, workload.key.empty() ? std::nullopt : std::optional(workload.key));
  Program program = at_place(workload.name, [&] {
    return steps.map(arch, notes, [&](std::vector<std::string>& own) {
      return map_anew(workload.converted.model, arch, own, steps, trial);
    });
  });
  program.model_name = workload.name;
  program.model_sha256 = workload.sha256;
  // A cached program may have been compared on other frames.
  program.fidelity = workload.converted.model.fidelity;
  return program;
}

}  // namespace tilecast
