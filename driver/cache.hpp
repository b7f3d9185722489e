// The results of steps, by a key of all that decides them. docs/cache.md lists the steps.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "program/program.hpp"

namespace tilecast {

/// Nothing that goes wrong with its folder is an error: the step is then simply done again.
class Cache {
 public:
  /// Keeps no files.
  Cache() = default;
  Cache(std::filesystem::path folder, int64_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}
  /// Under $XDG_CACHE_HOME or ~/.cache, and of $TILECAST_CACHE_MIB.
  static Cache of_user();

  bool keeps_files() const { return !folder_.empty() && most_bytes_ > 0; }
  const std::filesystem::path& folder() const { return folder_; }
  int64_t most_bytes() const { return most_bytes_; }

  /// Absent if the entry is missing or damaged.
  std::optional<std::string> find(const std::string& step, const std::string& key);
  /// Then removes the entries that were used longest ago, down to the limit.
  void store(const std::string& step, const std::string& key, std::string_view bytes) const;
  /// Gives the bytes that are left.
  int64_t shrink_to(int64_t bytes) const;

  /// Building a stage is as quick as reading one would be, so the latest few are kept in memory.
  Stage stage(const std::string& key, const std::function<Stage()>& build);
  /// A sweep turns this off: no point's program is wanted twice, and they would crowd out all else.
  bool keeps_programs = true;

  struct Tally {
    int64_t hits = 0;
    int64_t misses = 0;
  };
  const std::map<std::string, Tally>& tallies() const { return tallies_; }

 private:
  std::filesystem::path folder_;
  int64_t most_bytes_ = 0;
  std::deque<std::pair<std::string, Stage>> stages_;
  std::map<std::string, Tally> tallies_;
};

}  // namespace tilecast
