// Where the time of one frame goes, when it has the chip to itself.
#pragma once

#include <string_view>

#include "report/analysis.hpp"

namespace tilecast {

struct PathStep {
  enum Kind : uint8_t {
    /// The frame's input, or a stage's, is on its way; or the stage waits for its weights.
    kInput,
    kLoading,
    /// A layer works until the next one can start.
    kStart,
    /// The busiest layer on the way does all its windows.
    kWork,
    /// A layer does what is left once the one before it has ended.
    kFinish,
    /// A tensor goes to the host and its operators, and perhaps back.
    kHost
  };
  Kind kind = kInput;
  std::optional<LayerId> layer;
  Range cycles;

  std::string_view name() const;
};

/// Steps that follow each other without a gap, from cycle 0 to the latency.
std::vector<PathStep> latency_path(const Analysis& analysis);

}  // namespace tilecast
