// What a sweep or a search asks for.
#pragma once

#include "driver/commands.hpp"
#include "explore/limits.hpp"

namespace tilecast {

struct Axis {
  /// A key of the chip, or an option that can vary.
  std::string key;
  std::vector<std::string> values;
};

struct Space {
  /// One for each model.
  std::vector<Request> models;
  std::vector<Axis> axes;
  Limits limits;
  std::optional<int64_t> samples;
  std::optional<int64_t> seed;
  /// Of a search. There is a weight for each model, or none.
  std::optional<std::string> objective;
  std::optional<int64_t> budget;
  std::vector<double> model_weights;

  /// What `run` would be asked for that point.
  Request request(size_t model, const std::vector<std::string>& values) const;
  SweepTable empty_table() const;
};

Space space_of(const SweepRequest& request);
Space space_of(const SearchRequest& request);
/// For each point, a value of each axis: the whole grid with its last axis fastest, or `samples` different
/// points of it in the same order. Every model gets them all.
std::vector<std::vector<std::string>> sweep_points(const Space& space);

}  // namespace tilecast
