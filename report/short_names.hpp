#pragma once

#include <string>
#include <vector>

#include "program/program.hpp"

namespace tilecast {

/// While any name has over `most` bytes, all lose the parts that most of them have, but never so many that
/// two names which differ look the same.
std::vector<std::string> short_names(const std::vector<std::string>& names, size_t most);
/// By layer, of its first operator.
std::vector<std::string> short_layer_names(const Program& program, size_t most);

}  // namespace tilecast
