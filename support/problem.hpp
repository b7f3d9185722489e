#pragma once

#include <string>

namespace tilecast {

/// What makes a run's outputs or figures unfit to use, though it ran.
struct Problem {
  /// "overflow", "inaccurate", "contradiction" or "unbuildable".
  std::string kind;
  std::string message;

  std::string text() const { return kind + ": " + message; }
};

}  // namespace tilecast
