#include "driver/commands/trace_limits.hpp"

namespace tilecast {
namespace {

Position parse_place(const std::string& text) {
  const std::vector<std::string> parts = split(text, ',');
  const auto number = [&](size_t index) {
    const int64_t value = parts.size() == 2 ? parse_integer(trimmed(parts[index])).value_or(-1) : -1;
    require(value >= 0 && value < kMaxMeshSide,
            "--trace-tile is '{}', but must be a place such as 3,4, with numbers from 0 to {}", text,
            kMaxMeshSide - 1);
    return static_cast<int32_t>(value);
  };
  return {number(0), number(1)};
}

Range parse_cycles(const std::string& text) {
  constexpr int64_t kLatest = 1'000'000'000'000;
  const std::vector<std::string> parts = split(text, ':');
  const auto number = [&](size_t index, int64_t otherwise) {
    return parts.size() != 2      ? -1
           : parts[index].empty() ? otherwise
                                  : parse_integer(parts[index]).value_or(-1);
  };
  const Range cycles = {number(0, 0), number(1, INT64_MAX)};
  require(cycles.begin >= 0 && cycles.begin <= kLatest && !cycles.empty(),
          "--trace-cycles is '{}', but must be a first cycle from 0 to {} and a later one, as in 1000:5000, "
          ":5000 or 1000:",
          text, kLatest);
  return cycles;
}

}  // namespace

std::optional<TraceLimits> trace_limits(const Request& request) {
  if (!request.trace && request.trace_tiles.empty() && !request.trace_cycles) return std::nullopt;
  TraceLimits limits;
  for (const std::string& text : request.trace_tiles) limits.tiles.push_back(parse_place(text));
  if (request.trace_cycles) limits.cycles = parse_cycles(*request.trace_cycles);
  return limits;
}

}  // namespace tilecast
