#include "driver/commands/job.hpp"

#include "arch/soundness.hpp"
#include "driver/commands/trace_limits.hpp"
#include "driver/generation.hpp"
#include "driver/host_runner.hpp"
#include "program/io/program_file.hpp"
#include "program/model/pacing.hpp"
#include "report/escape.hpp"
#include "report/notes.hpp"
#include "report/problems.hpp"
#include "report/run_report.hpp"
#include "report/text/summary.hpp"
#include "sim/generation.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> with_inputs(std::vector<fs::path> paths, const Request& request, const Feeds& feeds) {
  extend(paths, request_paths(request));
  extend(paths, feeds.paths());
  return paths;
}

}  // namespace

Job::Job(const Request& request, const Feeds& feeds, std::vector<fs::path> paths,
         const fs::path& default_folder)
    : request_(request),
      feeds_(feeds),
      trace_(trace_limits(request)),
      path_(request.folder.value_or(default_folder)),
      folder_(path_, with_inputs(std::move(paths), request, feeds)) {
  for (const char* name : {kResultFile, kMappingFile, kReportFile}) folder_.check(name);
  facts_.timing_only = request.timing_only;
  facts_.kernel = chosen_kernel().name;
  facts_.command = command_text(request.words);
}

void Job::require_values_if_needed() const {
  require(!request_.timing_only || !(request_.verify || request_.labels),
          "--verify and --labels need values, which --timing-only drops");
}

std::optional<FrameIo> Job::open_frames(const Graph& graph, bool is_quantized) {
  facts_.frames = feeds_.frames();
  require_values_if_needed();
  if (request_.timing_only) return std::nullopt;
  feeds_.require_all_or_none();
  extend(facts_.notes, feeds_.notes());
  if (request_.labels) labels_ = ArrayFile::open(*request_.labels, {"labels"});
  OutputWriter& writer = writer_.emplace(graph, facts_.frames, labels_, feeds_.file_frames(), folder_);
  return FrameIo{[this, is_quantized](int64_t frame) { return feeds_.frame(frame, is_quantized); },
                 [&writer](int64_t frame, const Tensors& outputs) { writer.add(frame, outputs); }};
}

FrameIo Job::verified(const Program& program, const FrameIo& io, const UntiledModel* reference) {
  if (reference == nullptr) return io;
  facts_.verified = true;
  return {io.inputs, [=, &program](int64_t frame, const Tensors& outputs) {
            verify_outputs(program, frame, outputs, reference->run(io.inputs(frame)));
            io.outputs(frame, outputs);
          }};
}

void Job::run_ideal(Program program, FrameIo io, const UntiledModel* reference) {
  program.arch.make_exact();
  OutputWriter& ideal =
      ideal_writer_.emplace(program.host, facts_.frames, labels_, feeds_.file_frames(), folder_, "ideal");
  io.outputs = [&](int64_t frame, const Tensors& outputs) { ideal.add(frame, outputs); };
  compute_frames(program, facts_.frames, verified(program, io, reference), request_.progress);
  if (writer_) writer_->compare_with(ideal);
}

Measurements Job::generate(const Program& program, const UntiledModel* reference, Observer* observer) {
  require_values_if_needed();
  if (request_.timing_only) return measure_generation(program, nullptr, {}, request_.progress, observer);
  Text text(program);
  Measurements measured = text.run(request_.progress, observer);
  const auto write = [&](std::optional<OutputWriter>& writer, const Text& made, const char* subfolder) {
    const int64_t count = std::ssize(made.new_outputs());
    OutputWriter& opened = writer.emplace(program.host, count, std::nullopt, 1, folder_, subfolder);
    if (ideal_writer_ && &opened != &*ideal_writer_) opened.compare_with(*ideal_writer_);
    for (int64_t token = 0; token < count; ++token) opened.add(token, made.new_outputs()[token]);
  };
  // A chip without analog error is given the same tokens, so that each step can be compared.
  Program exact = program;
  exact.arch.make_exact();
  Text ideal(exact, text.new_tokens());
  if (program.arch.has_analog_error()) {
    ideal.run(request_.progress);
    write(ideal_writer_, ideal, "ideal");
  }
  if (reference != nullptr) (ideal_writer_ ? ideal : text).verify(*reference);
  facts_.verified = reference != nullptr;
  write(writer_, text, "outputs");
  return measured;
}

Measurements Job::run_frames(const Program& program, const UntiledModel* reference, Observer* observer) {
  std::optional<FrameIo> io = open_frames(program.host, !program.stages.empty());
  if (io && program.arch.has_analog_error()) {
    run_ideal(program, *io, reference);
  } else if (io) {
    io = verified(program, *io, reference);
  }
  return run_program(program, facts_.frames, io, request_.progress, observer, trial_);
}

Program Job::map(const Workload& workload, const Arch& arch, Cache& cache) {
  return map_workload(workload, arch, facts_.notes, cache, &trial_);
}

Measurements Job::simulate(const Program& program, const UntiledModel* reference) {
  const std::unique_ptr<Tracer> tracer = trace_ ? make_tracer(program, *trace_, folder_.sink()) : nullptr;
  Measurements measured = program.prompt ? generate(program, reference, tracer.get())
                                         : run_frames(program, reference, tracer.get());
  if (program.prompt) facts_.frames = measured.run.frames;
  if (tracer) tracer->finish();
  if (trace_ && trace_->cycles.begin > measured.run.cycles)
    facts_.notes.emplace_back("the run ended before --trace-cycles begins, so the trace is empty");

  if (const auto problem = overflow(program, measured.run)) facts_.problems.push_back(*problem);
  add_fidelity(facts_, program.host, program.fidelity);
  extend(facts_.problems, target_problems(program, measured));
  facts_.model_name = program.model_name;
  close_facts();
  return measured;
}

void Job::judge(const Analysis& analysis) {
  const Program& program = analysis.program;
  extend(facts_.notes,
         analysis.measured != nullptr ? run_notes(analysis, facts_.timing_only) : program_notes(analysis));
  extend(facts_.problems, chip_problems(program.arch, analysis.hardware));
}

Printed Job::report(const Program& program, const Measurements* measured) {
  const Analysis analysis(program, measured);
  judge(analysis);
  write_report(analysis, facts_, is_storing_, folder_.sink());
  return commit(measured != nullptr ? run_summary(analysis, facts_) : mapping_summary(analysis, facts_));
}

void Job::store(const Program& program) {
  supersede_mapping();
  folder_.append(kProgramFile, encode_program(program));
  is_storing_ = true;
}

void Job::note_cache(const Cache& cache) {
  for (const auto& [step, tally] : cache.tallies()) {
    if (tally.misses == 0) facts_.cached_steps.push_back(step);
  }
}

void Job::close_facts() {
  if (writer_) writer_->describe(facts_);
  facts_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - request_.started).count();
}

Printed Job::commit(const std::string& summary) {
  folder_.supersede(earlier_results(path_));
  folder_.commit();
  Printed printed{fmt::format("{}results are in {}\n", summary, path_.string()), request_.warnings};
  for (const Problem& problem : facts_.problems) printed.warnings.push_back(problem.text());
  std::ranges::copy_if(facts_.notes, std::back_inserter(printed.warnings), [](const std::string& note) {
    return note.starts_with(kWearsOut) || note.starts_with(kOverReticle);
  });
  return printed;
}

}  // namespace tilecast
