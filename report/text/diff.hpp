#pragma once

#include <functional>
#include <optional>
#include <string>

namespace tilecast {

struct NamedResult {
  std::string name;
  /// The text of a result.json.
  std::string json;
  /// The SHA-256 of a file that it names, by its path from the result; absent if that is not at hand.
  std::function<std::optional<std::string>(const std::string& path)> digest_of;
};

/// What changed from one run to another: keys, figures, the bottleneck and layers. Refuses what is no result.
std::string diff_text(const NamedResult& before, const NamedResult& after);

}  // namespace tilecast
