#include "mapper/search/buffer_hints.hpp"

#include "support/error.hpp"

namespace tilecast {
namespace {

/// How many channels a unit that needs `bytes` can keep within `limit`; zero if narrowing cannot help.
int64_t columns_that_fit(const Unit& unit, int64_t bytes, int64_t limit) {
  if (spans_lanes(unit.steps) || unit.attention) return 0;
  // Every column of a group reads all of the group's input, so that part of the buffers does not shrink.
  int64_t fixed = 0;
  if (unit.matrix && unit.channels.size() <= unit.matrix->group_outputs) {
    for (const Inlet& inlet : unit.ports[0].inlets) {
      for (const Copy& copy : inlet.copies) fixed += inlet.capacity_pixels * copy.count;
    }
  }
  return fixed >= limit ? 0 : unit.channels.size() * (limit - fixed) / (bytes - fixed);
}

/// Of the tile that the unit is on.
int64_t limit_of(const Program& program, const Unit& unit) {
  const std::optional<int64_t> kib = program.arch.tile_of(unit.runs_on.type).buffer_kib;
  return kib ? *kib * 1024 : INT64_MAX;
}

std::string shortage_text(const Program& program, const Unit& unit, int64_t bytes) {
  if (const auto& attention = unit.attention; attention && attention->is_cached())
    return fmt::format(
        "{} is {}, but one head of '{}' needs {} KiB for its key-value cache of {} tokens, of the {} KiB "
        "that all heads take; raise it, or add a memory that holds the cache",
        program.arch.type_key(unit.runs_on.type, "buffer_kib"), limit_of(program, unit) / 1024,
        program.layers[unit.key.layer].operators.front().name, ceil_div(bytes, 1024), attention->cache_tokens,
        ceil_div(cache_bytes(program), 1024));
  return fmt::format(
      "{} is {}, but tile {} of '{}' needs {} KiB to finish a frame; raise it to that, or set it to auto",
      program.arch.type_key(unit.runs_on.type, "buffer_kib"), limit_of(program, unit) / 1024, unit.key.text(),
      program.layers[unit.key.layer].operators.front().name, ceil_div(bytes, 1024));
}

/// A unit that is too large even by itself gets narrower clusters.
bool narrow_units(BufferHints& hints, const Program& program, const std::vector<BufferNeeds>& buffers,
                  std::string& shortage) {
  const bool is_first = shortage.empty();
  int64_t worst = 0;
  bool can_fit = true;
  for (size_t index = 0; index < buffers.size(); ++index) {
    for (const UnitId id : program.stages[index].units.ids()) {
      const Unit& unit = program.stages[index].units[id];
      const int64_t bytes = buffers[index].least[id];
      const int64_t limit = limit_of(program, unit);
      if (bytes <= limit) continue;
      if (is_first && bytes > worst) shortage = shortage_text(program, unit, bytes);
      worst = std::max(worst, bytes);
      const int64_t columns = columns_that_fit(unit, bytes, limit);
      can_fit = can_fit && columns > 0;
      std::optional<int64_t>& most = hints[unit.key.layer].most_columns;
      most = std::min(most.value_or(columns), columns);
    }
  }
  require(can_fit, "{}", shortage);
  return worst > 0;
}

/// Units that crowd each other are told their true sizes, so that the packer keeps them apart.
bool part_units(BufferHints& hints, const Program& program, const std::vector<BufferNeeds>& buffers) {
  const BufferHints before = hints;
  bool parted = false;
  for (size_t index = 0; index < buffers.size(); ++index) {
    const Stage& stage = program.stages[index];
    const std::map<Position, int64_t> wanted = sum_by_tile(stage, buffers[index].wanted);
    for (const UnitId id : stage.units.ids()) {
      const Unit& unit = stage.units[id];
      const int64_t limit = limit_of(program, unit);
      const int64_t own = buffers[index].wanted[id];
      const int64_t known = before.contains(unit.key.layer) ? before.at(unit.key.layer).bytes : 0;
      parted = parted || (wanted.at(unit.position) > std::max(own, limit) && known < std::min(own, limit));
      // Sizes move a little with the placement.
      hints[unit.key.layer].bytes = std::max(hints[unit.key.layer].bytes, own + own / 8);
    }
  }
  return parted;
}

}  // namespace

bool improve_hints(BufferHints& hints, const Program& program, const std::vector<BufferNeeds>& buffers,
                   std::string& shortage) {
  if (narrow_units(hints, program, buffers, shortage) || part_units(hints, program, buffers)) return true;
  for (size_t index = 0; index < buffers.size(); ++index) {
    const std::map<Position, int64_t> least = sum_by_tile(program.stages[index], buffers[index].least);
    for (const Unit& unit : program.stages[index].units) {
      require(least.at(unit.position) <= limit_of(program, unit),
              "mapping.places: the tiles at {} need {} KiB of buffers together, but {} is {}",
              position_text(unit.position), ceil_div(least.at(unit.position), 1024),
              program.arch.type_key(unit.runs_on.type, "buffer_kib"), limit_of(program, unit) / 1024);
    }
  }
  return false;
}

}  // namespace tilecast
