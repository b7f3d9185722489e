#include "support/files.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {

namespace fs = std::filesystem;

int64_t file_bytes(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  require(status.type() != fs::file_type::not_found, "there is no such file; check the path");
  require(!error, "cannot be read: {}", error.message());
  require(!fs::is_directory(status), "is a folder; name a file");
  require(fs::is_regular_file(status), "is a pipe or a device; name a regular file");
  return static_cast<int64_t>(fs::file_size(path));
}

std::string read_part(const fs::path& path, int64_t offset, int64_t count) {
  const int64_t size = file_bytes(path);
  require(offset >= 0 && count >= 0 && offset <= size && count <= size - offset,
          "is cut off: it has {} bytes, but {} are wanted from byte {} on", size, count, offset);
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "cannot be read: {}", std::strerror(errno));
  std::string bytes(count, '\0');
  file.seekg(offset).read(bytes.data(), count);
  require(file.good(), "cannot be read to its end");
  return bytes;
}

std::string read_file(const fs::path& path, int64_t most_bytes) {
  const int64_t size = file_bytes(path);
  require(size <= most_bytes, "has {} bytes; the limit for this kind of file is {}", with_commas(size),
          with_commas(most_bytes));
  return read_part(path, 0, size);
}

}  // namespace tilecast
