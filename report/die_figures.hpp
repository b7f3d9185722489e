#pragma once

#include "report/analysis.hpp"

namespace tilecast {

/// The largest die that one exposure can print: 26 by 33 mm.
inline constexpr double kReticleMm2 = 858;

struct DieFigures {
  /// Among the dies.
  Position at;
  int64_t tiles = 0;
  int64_t tiles_used = 0;
  double area_mm2 = 0;
  /// At the steady pace. Absent if nothing was simulated.
  std::optional<double> power_w;
};

/// Row after row. A memory, and the host, count with the die of one of their ports.
std::vector<DieFigures> die_figures(const Analysis& analysis);

/// Payload for one frame, once for each link between dies that it crosses. A batch shares its weights'.
double bytes_between_dies(const Analysis& analysis);

std::vector<Position> dead_tiles(const Floor& floor);
/// Each by the router to its west or north.
std::vector<Attachment> links_in_state(const Topology& topology, LinkState state);

}  // namespace tilecast
