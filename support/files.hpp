// Reading whole files, with errors that a user can act on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace tilecast {

/// "." for a bare name.
inline std::filesystem::path folder_of(const std::filesystem::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

/// The size of a regular file. Refuses one that is missing, or is a folder, pipe or device.
int64_t file_bytes(const std::filesystem::path& path);
/// `count` bytes from `offset` on. Refuses a file that ends before them.
std::string read_part(const std::filesystem::path& path, int64_t offset, int64_t count);
/// Refuses a file of more than `most_bytes`. None of these errors names the file: see at_place.
std::string read_file(const std::filesystem::path& path, int64_t most_bytes);

}  // namespace tilecast
