// run, map, sim and infer.
#include "driver/commands.hpp"

#include <chrono>
#include <cmath>

#include "arch/keys.hpp"
#include "arch/load.hpp"
#include "driver/graph_dump.hpp"
#include "driver/outputs.hpp"
#include "driver/pipeline.hpp"
#include "driver/stored.hpp"
#include "driver/trace_limits.hpp"
#include "ops/untiled.hpp"
#include "program/program_file.hpp"
#include "report/escape.hpp"
#include "report/mapping_json.hpp"
#include "report/notes.hpp"
#include "report/result_json.hpp"
#include "report/summary.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

template <class T>
void extend(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// One command's work on a model's frames: its folder, its inputs and outputs, and what it will report.
class Job {
 public:
  Job(const Request& request, const Feeds& feeds, std::vector<fs::path> paths, const fs::path& default_folder)
      : request_(request),
        feeds_(feeds),
        trace_(trace_limits(request)),
        path_(request.folder.value_or(default_folder)),
        folder_(path_, with_inputs(std::move(paths))) {
    for (const char* name : {kResultFile, kMappingFile, kReportFile}) folder_.check(name);
    facts_.timing_only = request.timing_only;
    facts_.kernel = chosen_kernel().name;
    for (const std::string& word : request.words)
      facts_.command += (facts_.command.empty() ? "tilecast " : " ") + shell_word(valid_utf8(word));
  }

  ResultFolder& folder() { return folder_; }
  RunFacts& facts() { return facts_; }

  /// How frames reach `graph` and leave it. Absent in a run without values.
  std::optional<FrameIo> open_frames(const Graph& graph, bool is_quantized) {
    facts_.frames = feeds_.frames();
    require(!request_.timing_only || !(request_.verify || request_.labels),
            "--verify and --labels need values, which --timing-only drops");
    if (request_.timing_only) return std::nullopt;
    feeds_.require_all_or_none();
    extend(facts_.notes, feeds_.notes());
    if (request_.labels) labels_ = ArrayFile::open(*request_.labels, {"labels"});
    if (!labels_ && !request_.source && request_.feeds.inputs.empty()) labels_ = example_labels();
    OutputWriter& writer = writer_.emplace(graph, facts_.frames, labels_, feeds_.file_frames(), folder_);
    return FrameIo{[this, is_quantized](int64_t frame) { return feeds_.frame(frame, is_quantized); },
                   [&writer](int64_t frame, const Tensors& outputs) { writer.add(frame, outputs); }};
  }

  /// `reference`, if there is one, must agree with the chip when that has no analog error.
  Printed simulate(const Program& program, const UntiledModel* reference = nullptr) {
    std::optional<FrameIo> io = open_frames(program.host, !program.stages.empty());
    if (io && program.arch.tile.analog.is_on()) {
      run_ideal(program, *io, reference);
    } else if (io) {
      io = verified(program, *io, reference);
    }
    const std::unique_ptr<Tracer> tracer = trace_ ? make_tracer(program, *trace_, folder_.sink()) : nullptr;
    const Measurements measured = run_program(program, facts_.frames, io, request_.progress, tracer.get());
    if (tracer) tracer->finish();
    if (trace_ && trace_->cycles.begin > measured.run.cycles)
      facts_.notes.emplace_back("the run ended before --trace-cycles begins, so the trace is empty");
    extend(facts_.notes, run_notes(program, measured, !io));
    facts_.model_name = program.model_name;
    close_facts();
    folder_.append(kResultFile, result_json(program, measured, facts_));
    write_report(program, &measured, facts_, folder_.sink());
    return commit(run_summary(program, measured, facts_));
  }

  void close_facts() {
    if (writer_) writer_->describe(facts_);
    facts_.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - request_.started).count();
  }

  Printed commit(const std::string& summary) {
    folder_.commit();
    return {fmt::format("{}results are in {}\n", summary, path_.string())};
  }

 private:
  FrameIo verified(const Program& program, const FrameIo& io, const UntiledModel* reference) {
    if (reference == nullptr) return io;
    facts_.verified = true;
    return {io.inputs, [=, &program](int64_t frame, const Tensors& outputs) {
              verify_outputs(program, frame, outputs, reference->run(io.inputs(frame)));
              io.outputs(frame, outputs);
            }};
  }

  void run_ideal(Program program, FrameIo io, const UntiledModel* reference) {
    program.arch.tile.analog = {};
    OutputWriter& ideal =
        ideal_writer_.emplace(program.host, facts_.frames, labels_, feeds_.file_frames(), folder_, "ideal");
    io.outputs = [&](int64_t frame, const Tensors& outputs) { ideal.add(frame, outputs); };
    run_program(program, facts_.frames, verified(program, io, reference), request_.progress);
    if (writer_) writer_->compare_with(ideal);
  }

  std::vector<fs::path> with_inputs(std::vector<fs::path> paths) const {
    extend(paths, request_paths(request_));
    extend(paths, feeds_.paths());
    return paths;
  }

  const Request& request_;
  const Feeds& feeds_;
  std::optional<TraceLimits> trace_;
  fs::path path_;
  ResultFolder folder_;
  RunFacts facts_;
  std::optional<ArrayFile> labels_;
  std::optional<OutputWriter> writer_;
  std::optional<OutputWriter> ideal_writer_;
};

Workload load(const Request& request, const Arch& arch, Purpose purpose, GraphDump& dump) {
  ConvertOptions options{purpose, {arch.mapping.host_operators}};
  dump.watch(options);
  Workload workload = load_workload(request.source, request.feeds, options, preparation_of(request));
  workload.converted.origin = {};
  return workload;
}

Program map_into(Job& job, const Workload& workload, const Arch& arch, const GraphDump& dump) {
  job.facts().notes = workload.converted.notes;
  Program program =
      at_place(workload.name, [&] { return map_model(workload.converted.model, arch, job.facts().notes); });
  program.model_name = workload.name;
  program.model_sha256 = workload.sha256;
  job.folder().append(kMappingFile, mapping_json(program));
  job.folder().append(kProgramFile, encode_program(program));
  dump.write(job.folder(), workload.converted.model, &program);
  return program;
}

/// Takes the keys that a mapping does not depend on from --arch and --set.
void retime(Program& program, const Request& request) {
  Arch arch = request.arch ? load_arch(*request.arch) : program.arch;
  for (const std::string& setting : request.settings) apply_setting(arch, setting);
  if (arch.mesh.width == program.mesh.width && arch.mesh.height == program.mesh.height)
    arch.mesh = program.arch.mesh;
  for (const Key& key : arch_keys()) {
    require(key.use == KeyUse::kSimulation || key.access.get(arch) == key.access.get(program.arch),
            "{} was '{}' when the program was mapped, and decides the mapping; run `map` again to change it",
            key.name, join(key_words(key.access.get(program.arch))));
  }
  const auto cells = [](const Arch& chip) {
    return std::pair(chip.tile.array.cell_bits, chip.tile.array.sign_pairs);
  };
  require(cells(arch) == cells(program.arch) || !has_narrow_weights(program),
          "tile.array.cell_bits and sign_pairs decide how many narrow weights a crossbar holds; run `map` "
          "again to change them");
  require_room_for_payload(arch.noc);
  program.arch = arch;
}

}  // namespace

std::vector<fs::path> request_paths(const Request& request) {
  return {request.arch.value_or(""), request.labels.value_or(""), request.rules.value_or("")};
}

Preparation preparation_of(const Request& request) {
  Preparation preparation = request.preparation;
  preparation.quantizing.progress = request.progress;
  return preparation;
}

Printed run_command(const Request& request) {
  const Arch arch = load_chip(request.arch, request.settings);
  GraphDump dump(request.dump_graphs);
  Workload workload =
      load(request, arch, request.timing_only ? Purpose::kTimingOnly : Purpose::kValuesOnChip, dump);
  Model& model = workload.converted.model;
  Job job(request, workload.feeds, workload.paths, "out");
  const Program program = map_into(job, workload, arch, dump);
  if (request.verify) {
    const UntiledModel reference(model, arch.tile.requant);
    return job.simulate(program, &reference);
  }
  model = {};
  return job.simulate(program);
}

Printed map_command(const Request& request) {
  const Arch arch = load_chip(request.arch, request.settings);
  GraphDump dump(request.dump_graphs);
  const Workload workload = load(request, arch, Purpose::kTimingOnly, dump);
  Job job(request, workload.feeds, workload.paths, "out");
  const Program program = map_into(job, workload, arch, dump);
  extend(job.facts().notes, program_notes(program));
  write_report(program, nullptr, job.facts(), job.folder().sink());
  return job.commit(mapping_summary(program, job.facts().notes));
}

Printed sim_command(const Request& request) {
  StoredProgram stored = load_program(request.source.value_or("out"));
  Program& program = stored.program;
  retime(program, request);
  const Feeds feeds = stored.feeds(request.feeds);
  Job job(request, feeds, {stored.path}, stored.folder());
  return job.simulate(program);
}

Printed infer_command(const Request& request) {
  const Arch arch = load_chip(request.arch, request.settings);
  GraphDump dump(request.dump_graphs);
  const Workload workload = load(request, arch, Purpose::kValuesOnHost, dump);
  const Model& model = workload.converted.model;
  Job job(request, workload.feeds, workload.paths, "out");
  RunFacts& facts = job.facts();
  facts.model_name = workload.name;
  facts.notes = workload.converted.notes;
  if (arch.tile.analog.is_on())
    facts.notes.emplace_back("infer has no crossbars, and so no analog error; `run` has");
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
