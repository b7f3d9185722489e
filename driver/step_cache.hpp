// What decides each step of mapping one model, and so is its key in the cache.
#pragma once

#include "driver/cache.hpp"
#include "mapper/search/search.hpp"

namespace tilecast {

/// Each call gives what its last argument would.
class StepCache {
 public:
  /// Without a key for the converted model, only placements are kept.
  StepCache(Cache& cache, std::optional<std::string> model_key)
      : cache_(cache), model_key_(std::move(model_key)) {}

  StageMemo stages(const Arch& arch) const;
  PlacementMemo placements() const;
  Program map(const Arch& arch, std::vector<std::string>& notes,
              const std::function<Program(std::vector<std::string>& notes)>& work) const;

 private:
  Cache& cache_;
  std::optional<std::string> model_key_;
};

}  // namespace tilecast
