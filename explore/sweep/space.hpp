// The points that a sweep asks for.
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
  /// For each point, a value of each axis. Every model gets them all.
  std::vector<std::vector<std::string>> points;

  /// What `run` would be asked for that point.
  Request request(size_t model, const std::vector<std::string>& values) const;
};

Space space_of(const SweepRequest& request);

}  // namespace tilecast
