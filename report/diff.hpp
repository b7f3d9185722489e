#pragma once

#include <string>

namespace tilecast {

struct NamedResult {
  std::string name;
  /// The text of a result.json.
  std::string json;
};

/// What changed from one run to another: keys, figures, the bottleneck and layers. Refuses what is no result.
std::string diff_text(const NamedResult& before, const NamedResult& after);

}  // namespace tilecast
