#pragma once

#include <map>
#include <string>
#include <string_view>

#include "report/json/json.hpp"

namespace tilecast {

/// A whole page: the head, style and script that all share, and `body` with its data, script and other
/// `parts`.
std::string html_page(const std::string& title, std::string_view body, const Json& data,
                      std::string_view script, std::map<std::string_view, std::string> parts = {});

}  // namespace tilecast
