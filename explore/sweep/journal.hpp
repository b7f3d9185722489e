#pragma once

#include <filesystem>
#include <map>

#include "report/sweep_row.hpp"

namespace tilecast {

/// The finished points of all sweeps in a folder, by key: a line each, added as each one ends.
class Journal {
 public:
  /// Refuses a folder in which another sweep is running.
  explicit Journal(const std::filesystem::path& folder);
  Journal(const Journal&) = delete;
  ~Journal();

  std::optional<PointResult> find(const std::string& key) const;
  void add(const std::string& key, const PointResult& result);

 private:
  void append(const std::string& text) const;

  std::filesystem::path path_;
  int file_ = -1;
  std::map<std::string, PointResult> points_;
};

}  // namespace tilecast
