// An entry is a file: the SHA-256 of its name and content, and then the content. It is renamed into place
// when it is whole, so writers need no lock.
#include "driver/cache.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "driver/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kDefaultMib = 2048;
constexpr int64_t kSealBytes = 64;
/// Only files that end so are ever removed.
constexpr std::string_view kEnding = ".entry";

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string seal_of(const fs::path& path, std::string_view bytes) {
  return sha256(path.filename().string() + sha256(bytes));
}

fs::path entry_path(const fs::path& folder, const std::string& step, const std::string& key) {
  return folder / fmt::format("{}-{}{}", step, key, kEnding);
}

std::optional<std::string> read_entry(const fs::path& path) {
  try {
    std::string bytes = read_part(path, kSealBytes, file_bytes(path) - kSealBytes);
    if (read_part(path, 0, kSealBytes) != seal_of(path, bytes)) return std::nullopt;
    std::error_code ignored;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return bytes;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace

Cache Cache::of_user() {
  const std::string limit = environment("TILECAST_CACHE_MIB");
  const double mib = limit.empty() ? kDefaultMib : parse_real(limit).value_or(-1);
  require(mib >= 0 && mib <= 1e9,
          "TILECAST_CACHE_MIB is '{}', but must be a number of MiB up to 1e9, or 0 for no cache", limit);
  // The XDG specification has a relative path ignored.
  fs::path root = environment("XDG_CACHE_HOME");
  if (!root.is_absolute()) root = fs::path(environment("HOME")) / ".cache";
  return root.is_absolute() ? Cache(root / "tilecast", static_cast<int64_t>(mib * (1 << 20))) : Cache();
}

std::optional<std::string> Cache::find(const std::string& step, const std::string& key) {
  std::optional<std::string> bytes =
      keeps_files() ? read_entry(entry_path(folder_, step, key)) : std::nullopt;
  ++(bytes ? tallies_[step].hits : tallies_[step].misses);
  return bytes;
}

void Cache::store(const std::string& step, const std::string& key, std::string_view bytes) const {
  if (!keeps_files() || kSealBytes + std::ssize(bytes) > most_bytes_) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  const fs::path path = entry_path(folder_, step, key);
  // What a killed writer leaves ends as an entry does, and so ages out like one.
  std::string part = (folder_ / "part-XXXXXX").string().append(kEnding);
  const int made = mkstemps(part.data(), static_cast<int>(kEnding.size()));
  if (made < 0) return;
  close(made);
  std::ofstream file(part, std::ios::binary);
  file << seal_of(path, bytes) << bytes;
  file.close();
  if (!file.fail()) fs::rename(part, path, error);
  fs::remove(part, error);
  shrink_to(most_bytes_);
}

int64_t Cache::shrink_to(int64_t bytes) const {
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> entries;
  int64_t total = 0;
  std::error_code error;
  for (auto entry = fs::directory_iterator(folder_, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    std::error_code gone;
    const auto size = static_cast<int64_t>(entry->file_size(gone));
    if (gone || entry->path().extension() != kEnding) continue;
    entries.emplace_back(entry->last_write_time(gone), size, entry->path());
    total += size;
  }
  std::ranges::sort(entries);
  for (const auto& [used, size, path] : entries) {
    if (total <= bytes && bytes > 0) break;
    fs::remove(path, error);
    total -= error ? 0 : size;
  }
  return total;
}

Stage Cache::stage(const std::string& key, const std::function<Stage()>& build) {
  constexpr size_t kKept = 4;
  const auto found = std::ranges::find(stages_, key, &std::pair<std::string, Stage>::first);
  ++(found != stages_.end() ? tallies_["tile"].hits : tallies_["tile"].misses);
  if (found != stages_.end()) return found->second;
  // A single run has no second use for one.
  if (keeps_programs) return build();
  if (stages_.size() == kKept) stages_.pop_front();
  return stages_.emplace_back(key, build()).second;
}

}  // namespace tilecast
