#include "explore/sweep/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "driver/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

constexpr int64_t kMaxJournalBytes = int64_t{4} << 30;

/// A line that was cut off or changed has another.
std::string seal_of(const std::string& key, std::string_view line) {
  constexpr size_t kLength = 16;
  return sha256(key + std::string(line)).substr(0, kLength);
}

}  // namespace

Journal::Journal(const std::filesystem::path& folder) : path_(folder / "points.journal") {
  const std::string text = std::filesystem::exists(path_)
                               ? at_place(path_.string(), [&] { return read_file(path_, kMaxJournalBytes); })
                               : "";
  file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  require(file_ >= 0, "{}: cannot be written: {}", path_.string(), std::strerror(errno));
  // This kind of lock is not passed on to workers, so it goes the moment that a sweep is killed.
  if (lockf(file_, F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN)) {
    close(file_);
    refuse("{}: another sweep is running there; choose another folder with -o", folder.string());
  }
  for (const std::string& line : split(text, '\n')) {
    const std::vector<std::string> parts = split(line, '\t');
    if (parts.size() != 3 || parts[1] != seal_of(parts[0], parts[2])) continue;
    if (const std::optional<PointResult> result = PointResult::parse(parts[2])) points_[parts[0]] = *result;
  }
  if (!text.empty() && !text.ends_with('\n')) append("\n");
}

Journal::~Journal() { close(file_); }

std::optional<PointResult> Journal::find(const std::string& key) const {
  return points_.contains(key) ? std::optional(points_.at(key)) : std::nullopt;
}

void Journal::add(const std::string& key, const PointResult& result) {
  points_[key] = result;
  const std::string line = result.line();
  append(fmt::format("{}\t{}\t{}\n", key, seal_of(key, line), line));
}

void Journal::append(const std::string& text) const {
  errno = ENOSPC;
  const bool is_whole = write(file_, text.data(), text.size()) == std::ssize(text);
  require(is_whole, "{}: cannot be written: {}", path_.string(), std::strerror(errno));
}

}  // namespace tilecast
