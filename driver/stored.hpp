// What earlier commands left in a folder.
#pragma once

#include <filesystem>

#include "frontend/feeds.hpp"
#include "program/program.hpp"
#include "report/text/diff.hpp"

namespace tilecast {

struct StoredProgram {
  std::filesystem::path path;
  Program program;

  std::filesystem::path folder() const;
  Feeds feeds(const FeedOptions& options) const;
};

/// `source` is the file, or the folder that holds it.
StoredProgram load_program(const std::filesystem::path& source);

/// `source` is a result.json, or the folder that holds one.
NamedResult load_result(const std::filesystem::path& source);

}  // namespace tilecast
