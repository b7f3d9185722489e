#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tilecast {

/// Of `bytes` and then the files, end to end, in hex.
std::string sha256(std::string_view bytes, const std::vector<std::filesystem::path>& files = {});

/// Of the sources that this was built from. Unlike the version, it changes with every edit.
std::string_view build_fingerprint();

/// A digest of this build and of all that is added. No two lists of parts give the same.
class KeyMaker {
 public:
  KeyMaker& operator<<(std::string_view part);
  KeyMaker& operator<<(const std::vector<std::string>& parts);
  KeyMaker& operator<<(double number);
  std::string key() const { return sha256(parts_); }

 private:
  std::string parts_{build_fingerprint()};
};

}  // namespace tilecast
