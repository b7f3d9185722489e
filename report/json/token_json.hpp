// What mapping.json and an export say of the steps on real numbers, and of attention.
#pragma once

#include "ir/attention.hpp"
#include "ir/real_step.hpp"
#include "report/json/json.hpp"

namespace tilecast {

Json real_step_json(const RealStep& step);
Json attention_json(const Attention& attention);

}  // namespace tilecast
