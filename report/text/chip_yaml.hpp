#pragma once

#include "arch/arch.hpp"

namespace tilecast {

/// Every key but those that follow others, so that it loads as just this chip.
std::string chip_yaml(const Arch& arch);

}  // namespace tilecast
