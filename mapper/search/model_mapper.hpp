// Maps a model once. What it is not told, it chooses by the performance model.
#pragma once

#include "mapper/search/search.hpp"
#include "program/model/margins.hpp"

namespace tilecast {

struct MappingChoices {
  /// Among the ways to cut the model into stages.
  size_t staging = 0;
  /// Among the plans of a model that has one stage.
  std::optional<size_t> plan;
  /// Each attempt anneals from another seed.
  int64_t attempt = 0;
  double rival_wait = kRivalWait;
};

struct Mapping {
  Program program;
  /// For each stage.
  std::vector<BufferNeeds> buffers;
  MappingChoices choices;
  /// Of its last stage: its load, and for each plan a pace that no placement could beat.
  StageLoad load;
  std::vector<double> plan_paces;
};

class ModelMapper {
 public:
  ModelMapper(const Model& model, const Arch& arch, const BufferHints& hints, const SearchTools& tools,
              double enough);

  size_t stagings() const { return stagings_.size(); }
  Mapping run(const MappingChoices& choices) const;

 private:
  struct Candidate;
  struct StageTask;

  Candidate try_out(const StageTask& task, size_t plan, Effort effort) const;
  Candidate best_plan(const StageTask& task) const;

  const Arch& arch_;
  const BufferHints& hints_;
  const SearchTools& tools_;
  double enough_;
  Floor largest_;
  CutModel cut_model_;
  std::vector<Staging> stagings_;
};

}  // namespace tilecast
