// What follows from the kind of part that is the bottleneck. report/advice/ has what follows from the
// chip too.
#pragma once

#include <string_view>

#include "program/measurements.hpp"

namespace tilecast {

BottleneckKind kind_of(Culprit::Part part);
/// True of any chip, and so without keys or values.
std::string_view general_advice(Culprit::Part part);

}  // namespace tilecast
