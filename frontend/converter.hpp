// A model's file to its origin, host and device graphs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontend/feeds.hpp"
#include "mapper/graph_shaper/graph_shaper.hpp"
#include "ops/opaque.hpp"

namespace tilecast {

using CustomCounts = std::map<std::string, CustomCount>;

/// What is done with a model that cannot give values on a chip: a float one, or one without weights.
enum class Purpose : uint8_t {
  /// Both are refused.
  kValuesOnChip,
  /// A float model runs on the host as it is.
  kValuesOnHost,
  /// What is missing is made up.
  kTimingOnly,
};

struct ConvertOptions {
  Purpose purpose = Purpose::kValuesOnChip;
  ShapeOptions shaping;
  /// If set, unknown operators are kept as opaque nodes, with these counts by their type.
  std::optional<CustomCounts> custom_counts;
};

struct Converted {
  Graph origin;
  Model model;
  /// What the user should know of what was assumed.
  std::vector<std::string> notes;
};

/// Only the first step of `convert`. It changes `file` and `feeds` as that does, and adds to `notes`.
Graph parse_origin(OnnxModel& file, Feeds& feeds, Purpose purpose, std::vector<std::string>& notes);

/// Inputs that are weights, or that decide a shape, become constants and are removed from `feeds`.
Converted convert(OnnxModel file, Feeds& feeds, const ConvertOptions& options);

}  // namespace tilecast
