#include "driver/files/result_folder.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "driver/digest.hpp"
#include "driver/files/earlier_files.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tilecast {

namespace fs = std::filesystem;

ResultFolder::ResultFolder(fs::path folder, std::vector<fs::path> inputs)
    : folder_(std::move(folder)), inputs_(std::move(inputs)) {
  require(!folder_.empty(), "-o needs the name of a folder");
  make_folders(folder_);
  require(access(folder_.c_str(), W_OK) == 0, "{}: cannot write there: {}; choose another folder with -o",
          folder_.string(), std::strerror(errno));
  for (const std::string& name : abandoned_parts(folder_)) remove(name);
}

ResultFolder::~ResultFolder() {
  std::error_code ignored;
  for (const std::string& name : names_) fs::remove(hidden(name), ignored);
  // Only an empty folder can be removed.
  std::for_each(made_folders_.rbegin(), made_folders_.rend(),
                [&](const fs::path& folder) { fs::remove(folder, ignored); });
}

void ResultFolder::make_folders(const fs::path& folder) {
  fs::path path;
  for (const fs::path& part : folder) {
    std::error_code error;
    if (fs::create_directory(path /= part, error)) made_folders_.push_back(path);
    require(fs::is_directory(path), "{}: cannot be made a folder: {}; choose another with -o", path.string(),
            error.message());
  }
}

fs::path ResultFolder::hidden(const std::string& name) const {
  const fs::path path = folder_ / name;
  return path.parent_path() / fmt::format(".{}.{}.part", path.filename().string(), getpid());
}

bool ResultFolder::is_input(const std::string& name) const {
  std::error_code ignored;
  return std::ranges::any_of(
      inputs_, [&](const fs::path& input) { return fs::equivalent(input, folder_ / name, ignored); });
}

void ResultFolder::remove(const std::string& name) const {
  std::error_code ignored;
  fs::path path = name;
  while (!path.empty() && !fs::is_symlink(folder_ / path, ignored) && fs::remove(folder_ / path, ignored))
    path = path.parent_path();
}

void ResultFolder::check(const std::string& name) const {
  const fs::path path = folder_ / name;
  std::error_code ignored;
  require(!fs::is_directory(path, ignored),
          "{}: is a folder, but a result must go there; choose another folder with -o", path.string());
  require(!is_input(name),
          "{}: is an input of this run, and a result would replace it; choose another folder with -o",
          path.string());
}

void ResultFolder::append(const std::string& name, std::string_view bytes) {
  const bool is_new = !names_.contains(name);
  if (is_new) {
    check(name);
    make_folders((folder_ / name).parent_path());
    names_.insert(name);
  }
  std::ofstream file(hidden(name), std::ios::binary | (is_new ? std::ios::trunc : std::ios::app));
  file.write(bytes.data(), std::ssize(bytes));
  file.close();
  if (file.fail())
    throw WriteError(
        fmt::format("{}: cannot be written: {}", (folder_ / name).string(), std::strerror(errno)));
}

std::string ResultFolder::read(const std::string& name, int64_t offset, int64_t count) const {
  return read_part(hidden(name), offset, count);
}

std::string ResultFolder::sha256_of(const std::string& name) const { return sha256("", {hidden(name)}); }

void ResultFolder::commit() {
  std::error_code error;
  std::vector<std::string> order(names_.begin(), names_.end());
  const auto result = std::ranges::find(order, kResultFile);
  if (result != order.end()) {
    std::rotate(result, result + 1, order.end());
    fs::remove(folder_ / kResultFile, error);
  }
  for (const std::string& name : stale_) {
    if (!names_.contains(name) && !is_input(name)) remove(name);
  }
  for (const std::string& name : order) {
    fs::rename(hidden(name), folder_ / name, error);
    require(!error, "{}: cannot be written: {}", (folder_ / name).string(), error.message());
  }
  names_.clear();
  made_folders_.clear();
}

}  // namespace tilecast
