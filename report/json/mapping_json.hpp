#pragma once

#include <string>

#include "program/program.hpp"

namespace tilecast {

std::string mapping_json(const Program& program);

}  // namespace tilecast
