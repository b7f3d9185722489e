#pragma once

#include <fmt/core.h>

#include "report/advice/remedy.hpp"
#include "report/analysis.hpp"

namespace tilecast {

template <class Value>
std::string setting(const std::string& key, const Value& value) {
  return fmt::format("{}={}", key, value);
}

/// Collects the changes that would give another chip, and one that can be built.
class Proposals {
 public:
  explicit Proposals(const Analysis& analysis) : analysis_(analysis) {}

  /// Absent if a key refuses its value, if nothing changes, or if the chip would have a new problem.
  std::optional<Arch> changed_chip(const std::vector<std::string>& settings) const;
  /// Leaves out the settings that the chip has already. False if there is no `changed_chip`.
  bool add(std::string what, std::vector<std::string> settings);
  const std::vector<Remedy>& list() const { return list_; }

 private:
  const Analysis& analysis_;
  std::vector<Remedy> list_;
};

}  // namespace tilecast
