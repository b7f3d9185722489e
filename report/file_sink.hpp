#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tilecast {

inline constexpr const char* kResultFile = "result.json";
inline constexpr const char* kMappingFile = "mapping.json";
inline constexpr const char* kReportFile = "report.html";

/// Adds bytes to the end of a file, which the first call begins.
using FileSink = std::function<void(const std::string& name, std::string_view bytes)>;

}  // namespace tilecast
