#pragma once

#include <algorithm>

#include "driver/commands.hpp"
#include "driver/files/earlier_files.hpp"
#include "driver/files/outputs.hpp"
#include "ops/untiled.hpp"
#include "report/analysis.hpp"
#include "report/trace/trace.hpp"

namespace tilecast {

template <class T>
void add_new(std::vector<T>& list, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
}

/// One command's work on a model's frames: its folder, its inputs and outputs, and what it will report.
class Job {
 public:
  /// `paths` are the model's files, which no result may replace.
  Job(const Request& request, const Feeds& feeds, std::vector<std::filesystem::path> paths,
      const std::filesystem::path& default_folder);

  Job(const Request& request, const Workload& workload)
      : Job(request, workload.feeds, workload.paths, "out") {
    labels_ = workload.labels;
  }

  ResultFolder& folder() { return folder_; }
  RunFacts& facts() { return facts_; }

  /// How frames reach `graph` and leave it. Absent in a run without values.
  std::optional<FrameIo> open_frames(const Graph& graph, bool is_quantized);
  /// Its notes become the job's. `simulate` must then be given this program, unchanged.
  Program map(const Workload& workload, const Arch& arch, Cache& cache);
  /// `reference`, if there is one, must agree with the chip when that has no analog error.
  Measurements simulate(const Program& program, const UntiledModel* reference = nullptr);
  /// Adds the notes and problems that need the chip's costs. `report` does so itself.
  void judge(const Analysis& analysis);
  /// Writes the report and the files beside it, and commits. `measured` is null if nothing was simulated.
  Printed report(const Program& program, const Measurements* measured);

  /// The folder gets the program, and with the report its mapping.json.
  void store(const Program& program);

  /// The folder's mapping, and all that was made from it, is stale.
  void supersede_mapping() { folder_.supersede(earlier_mapping(path_)); }

  void note_cache(const Cache& cache);
  void close_facts();
  Printed commit(const std::string& summary);

 private:
  FrameIo verified(const Program& program, const FrameIo& io, const UntiledModel* reference);
  Measurements run_frames(const Program& program, const UntiledModel* reference, Observer* observer);
  Measurements generate(const Program& program, const UntiledModel* reference, Observer* observer);
  void require_values_if_needed() const;
  void run_ideal(Program program, FrameIo io, const UntiledModel* reference);

  const Request& request_;
  const Feeds& feeds_;
  std::optional<TraceLimits> trace_;
  std::filesystem::path path_;
  ResultFolder folder_;
  RunFacts facts_;
  std::optional<SteadyRun> trial_;
  bool is_storing_ = false;
  std::optional<ArrayFile> labels_;
  std::optional<OutputWriter> writer_;
  std::optional<OutputWriter> ideal_writer_;
};

}  // namespace tilecast
