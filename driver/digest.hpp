#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tilecast {

/// Of `bytes` and then the files, end to end, in hex.
std::string sha256(std::string_view bytes, const std::vector<std::filesystem::path>& files = {});

}  // namespace tilecast
