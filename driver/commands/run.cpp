// run, map, sim and infer.
#include <fmt/format.h>
#include <chrono>
#include <cmath>

#include "arch/keys.hpp"
#include "arch/load.hpp"
#include "arch/topology/floor.hpp"
#include "driver/commands.hpp"
#include "driver/commands/advise.hpp"
#include "driver/commands/job.hpp"
#include "driver/digest.hpp"
#include "driver/files/graph_dump.hpp"
#include "driver/generation.hpp"
#include "driver/pipeline.hpp"
#include "driver/stored.hpp"
#include "ops/untiled.hpp"
#include "program/io/program_file.hpp"
#include "report/json/result_json.hpp"
#include "report/problems.hpp"
#include "report/text/summary.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

void take_prompt(Workload& workload, const Prompt& prompt) {
  Model& model = workload.converted.model;
  model.prompt = prompt;
  if (auto& fidelity = model.fidelity)
    *fidelity = {"the prompt, repeated to the text's length",
                 {fidelity->decibels.front()},
                 {fidelity->equal_shares.front()}};
  if (!workload.key.empty())
    workload.key =
        (KeyMaker() << workload.key
                    << fmt::format("{} {}; {}; {}", prompt.new_tokens, fmt::join(prompt.tokens, ","),
                                   fmt::join(prompt.stops, ","), fmt::join(prompt.contexts, ",")))
            .key();
}

Workload load(const Request& request, const Arch& arch, Purpose purpose, GraphDump& dump, Cache& cache,
              bool needs_key = false) {
  ConvertOptions options{purpose, {arch.mapping.host_operators}};
  dump.watch(options);
  Preparation preparation = preparation_of(request);
  preparation.needs_key = needs_key;
  const std::optional<Prompt> prompt = prompt_of(request);
  require(!prompt || request.source, "name a decoder's ONNX file; the built-in example takes images");
  FeedOptions feeding = request.feeds;
  if (prompt) feed_prompt(feeding, *prompt, purpose);
  Workload workload = load_workload(request.source, feeding, options, preparation, cache);
  if (prompt) take_prompt(workload, *prompt);
  workload.converted.origin = {};
  return workload;
}

Program map_into(Job& job, const Workload& workload, const Arch& arch, const GraphDump& dump, Cache& cache) {
  job.facts().notes = workload.converted.notes;
  Program program = job.map(workload, arch, cache);
  job.note_cache(cache);
  job.store(program);
  dump.write(job.folder(), workload.converted.model, &program);
  return program;
}

Printed report_mapping(Job& job, const Program& program) {
  add_fidelity(job.facts(), program.host, program.fidelity);
  return job.report(program, nullptr);
}

bool holds_program(const fs::path& folder, const StoredProgram& stored) {
  const fs::path path = folder / kProgramFile;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  if (fs::equivalent(path, stored.path, ignored)) return true;
  return sha256("", {path}) ==
         (stored.path.empty() ? sha256(encode_program(stored.program)) : sha256("", {stored.path}));
}

/// Takes the keys that a mapping does not depend on from --arch and --set.
void retime(Program& program, const Request& request) {
  Arch arch = request.arch ? load_arch(*request.arch) : program.arch;
  for (const std::string& setting : request.settings) apply_setting(arch, setting);
  if (arch.mesh.width == program.mesh.width && arch.mesh.height == program.mesh.height)
    arch.mesh = program.arch.mesh;
  const auto placed = [&](Arch chip) {
    if (!chip.tile_types.empty()) name_places(chip, program.mesh);
    return chip;
  };
  const std::array chips = {placed(program.arch), placed(arch)};
  for (const Arch& chip : chips) {
    for (const Key* key : keys_of(chip)) {
      require(
          key->use == KeyUse::kSimulation || key->access.get(chips[0]) == key->access.get(chips[1]),
          "{} was '{}' when the program was mapped, and decides the mapping; run `map` again to change it",
          key->name, join(key_words(key->access.get(program.arch))));
    }
  }
  require(arch.type_count() == program.arch.type_count(),
          "the chip has other tile types than it was mapped with; run `map` again to change them");
  const auto cells = [](const Arch& chip) {
    std::vector<std::pair<int64_t, bool>> kinds(chip.type_count());
    for (int32_t type = 0; type < chip.type_count(); ++type)
      kinds[type] = {chip.tile_of(type).array.cell_bits, chip.tile_of(type).array.sign_pairs};
    return kinds;
  };
  require(cells(arch) == cells(program.arch) || !has_narrow_weights(program),
          "tile.array.cell_bits and sign_pairs decide how many narrow weights a crossbar holds; run `map` "
          "again to change them");
  require_room_for_payload(arch.noc);
  program.arch = arch;
  require_parts(program);
}

}  // namespace

std::vector<fs::path> request_paths(const Request& request) {
  return {request.arch.value_or(""), request.labels.value_or(""), request.rules.value_or(""),
          request.tokens.value_or("")};
}

Preparation preparation_of(const Request& request) {
  Preparation preparation = request.preparation;
  preparation.quantizing.progress = request.progress;
  return preparation;
}

Cache cache_of(const Request& request) { return request.no_cache ? Cache() : Cache::of_user(); }

Workload convert_request(const Request& request, Purpose purpose) {
  GraphDump none(false);
  Cache cache = cache_of(request);
  return load(request, load_chip(request.arch, request.settings), purpose, none, cache, /*needs_key=*/true);
}

Printed cache_command(bool clears) {
  const Cache cache = Cache::of_user();
  const auto mib = [](int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
  require(!cache.folder().empty(), "there is no cache, since neither XDG_CACHE_HOME nor HOME is set");
  return {fmt::format("{} holds {:.1f} MiB, of at most {:.0f}\n", cache.folder().string(),
                      mib(cache.shrink_to(clears ? 0 : INT64_MAX)), mib(cache.most_bytes()))};
}

Printed run_command(const Request& request) {
  const Arch arch = load_chip(request.arch, request.settings);
  GraphDump dump(request.dump_graphs);
  Cache cache = cache_of(request);
  Workload workload =
      load(request, arch, request.timing_only ? Purpose::kTimingOnly : Purpose::kValuesOnChip, dump, cache);
  Model& model = workload.converted.model;
  Job job(request, workload);
  const Program program = map_into(job, workload, arch, dump, cache);
  std::optional<UntiledModel> reference;
  if (request.verify) {
    reference.emplace(model, arch.tile.requant);
  } else if (!request.advise) {
    model = {};
  }
  const Measurements measured = job.simulate(program, reference ? &*reference : nullptr);
  if (request.advise) job.facts().advice = advise(request, workload, Analysis(program, &measured));
  return job.report(program, &measured);
}

Printed generate_command(const Request& request) {
  require(request.tokens.has_value(), "give the prompt with --tokens FILE, a .npy of token numbers");
  return run_command(request);
}

Printed map_command(const Request& request) {
  const Arch arch = load_chip(request.arch, request.settings);
  GraphDump dump(request.dump_graphs);
  Cache cache = cache_of(request);
  const Workload workload = load(request, arch, Purpose::kTimingOnly, dump, cache);
  Job job(request, workload);
  return report_mapping(job, map_into(job, workload, arch, dump, cache));
}

Printed save_program(const Request& request, const Program& program, const std::vector<std::string>& notes) {
  const Feeds none({}, {});
  Job job(request, none, {}, "out");
  job.facts().notes = notes;
  job.store(program);
  return report_mapping(job, program);
}

Printed sim_command(const Request& request) {
  return sim_program(request, load_program(request.source.value_or("out")));
}

Printed sim_program(const Request& request, StoredProgram stored, const std::vector<std::string>& notes) {
  const bool is_at_home = holds_program(request.folder.value_or(stored.folder()), stored);
  retime(stored.program, request);
  const Feeds feeds = stored.feeds(request.feeds);
  Job job(request, feeds, {stored.path}, stored.folder());
  if (!is_at_home) job.supersede_mapping();
  job.facts().notes = notes;
  const Measurements measured = job.simulate(stored.program);
  return job.report(stored.program, &measured);
}

Printed infer_command(const Request& request) {
  const Arch arch = load_chip(request.arch, request.settings);
  GraphDump dump(request.dump_graphs);
  Cache cache = cache_of(request);
  const Workload workload = load(request, arch, Purpose::kValuesOnHost, dump, cache);
  const Model& model = workload.converted.model;
  Job job(request, workload);
  RunFacts& facts = job.facts();
  facts.model_name = workload.name;
  facts.notes = workload.converted.notes;
  add_fidelity(facts, model.host, model.fidelity);
  if (arch.has_analog_error())
    facts.notes.emplace_back("infer has no crossbars, and so no analog error; `run` has");
  job.note_cache(cache);
  const std::optional<FrameIo> io = job.open_frames(model.host, !model.devices.empty());
  const UntiledModel untiled(model, arch.tile.requant);
  for (int64_t frame = 0; io && frame < facts.frames; ++frame) {
    io->outputs(frame, untiled.run(io->inputs(frame)));
    if (request.progress) request.progress("frames", static_cast<double>(frame + 1), facts.frames);
  }
  dump.write(job.folder(), model, nullptr);
  job.close_facts();
  job.folder().append(kResultFile, result_json(facts));
  return job.commit(inference_summary(facts));
}

}  // namespace tilecast
