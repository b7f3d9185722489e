#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "report/file_sink.hpp"
#include "support/error.hpp"

namespace tilecast {

/// A result could not be written, as on a full disk.
class WriteError : public InputError {
 public:
  using InputError::InputError;
};

/// Files that appear whole or not at all. They are written under hidden names, and `commit` renames them.
class ResultFolder {
 public:
  /// Makes the folder if it is missing, and clears what killed processes left. No file in `inputs` will ever
  /// be replaced or removed.
  ResultFolder(std::filesystem::path folder, std::vector<std::filesystem::path> inputs);
  ResultFolder(const ResultFolder&) = delete;
  /// Removes what was not committed, and the folders that were made for it.
  ~ResultFolder();

  /// Adds to the end of the file, which is begun by the first call. `name` may have a folder in it.
  void append(const std::string& name, std::string_view bytes);
  const std::filesystem::path& path() const { return folder_; }
  auto sink() {
    return [this](const std::string& name, std::string_view bytes) { append(name, bytes); };
  }
  /// Part of a file that has been begun.
  std::string read(const std::string& name, int64_t offset, int64_t count) const;
  std::string sha256_of(const std::string& name) const;
  /// Refuses now, and not after the work is done, a file that could not be put in place.
  void check(const std::string& name) const;
  /// `commit` removes these files, unless they are inputs or are written again.
  void supersede(const std::vector<std::string>& names) { stale_.insert(names.begin(), names.end()); }
  /// result.json vouches for the rest: an old one goes first, and the new one comes last.
  void commit();

 private:
  std::filesystem::path hidden(const std::string& name) const;
  void make_folders(const std::filesystem::path& folder);
  bool is_input(const std::string& name) const;
  /// With the folders that this leaves empty.
  void remove(const std::string& name) const;

  std::filesystem::path folder_;
  std::vector<std::filesystem::path> inputs_;
  std::set<std::string> names_;
  std::set<std::string> stale_;
  std::vector<std::filesystem::path> made_folders_;
};

inline constexpr const char* kProgramFile = "program.tcp";

}  // namespace tilecast
