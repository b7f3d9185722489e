#pragma once

#include <cstdint>

namespace tilecast {

/// How a lane is multiplied by a real number. Both ways round half to even.
enum class Requant : uint8_t { kFloat, kFixed };

}  // namespace tilecast
