#include "mapper/search/search.hpp"

#include <algorithm>
#include <set>

#include "arch/load.hpp"
#include "mapper/search/buffer_hints.hpp"
#include "mapper/search/trials.hpp"
#include "program/io/program_file.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

void require_pinned_tiles(const Program& program) {
  std::set<std::string> keys;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) keys.insert(unit.key.text());
  }
  for (const auto& [key, at] : program.arch.mapping.places) {
    require(keys.contains(key),
            "mapping.places: the mapping has no tile '{}'; map without it, and take a key of map_dict in "
            "mapping.json",
            key);
  }
}

/// Maps again until the buffers fit. `mapper` is then the one that made the mapping.
Mapping map_within_buffers(const Model& model, const Arch& arch, const SearchTools& tools, double enough,
                           BufferHints& hints, std::optional<ModelMapper>& mapper) {
  // What the model needs with no layer split is the figure that a user can act on.
  std::string shortage;
  for (;;) {
    Mapping mapping = mapper.emplace(model, arch, hints, tools, enough).run({});
    BufferHints better = hints;
    if (!improve_hints(better, mapping.program, mapping.buffers, shortage)) {
      require_pinned_tiles(mapping.program);
      require_parts(mapping.program);
      return mapping;
    }
    hints = std::move(better);
  }
}

bool has_least_buffers(const Mapping& mapping) {
  const Program& program = mapping.program;
  for (size_t index = 0; index < program.stages.size(); ++index) {
    const std::map<Position, int64_t> least =
        sum_by_tile(program.stages[index], mapping.buffers[index].least);
    for (const Unit& unit : program.stages[index].units) {
      const std::optional<int64_t> kib = program.arch.tile_of(unit.runs_on.type).buffer_kib;
      if (kib && least.at(unit.position) > *kib * 1024) return false;
    }
  }
  return true;
}

}  // namespace

Program search_mapping(const Model& model, const Arch& arch, std::vector<std::string>& notes,
                       const SearchTools& tools, double enough) {
  require_room_for_payload(arch.noc);
  BufferHints hints;
  std::optional<ModelMapper> mapper;
  Mapping mapping = map_within_buffers(model, arch, tools, enough, hints, mapper);
  const auto without_replicas = [&] {
    Arch plain = arch;
    plain.mapping.replicate = false;
    Mapping made = ModelMapper(model, plain, hints, tools, enough).run({});
    made.program.arch = arch;
    return made;
  };
  const auto check = [](const Mapping& other) {
    require(has_least_buffers(other), "the buffers do not fit");
    require_pinned_tiles(other.program);
    require_parts(other.program);
  };
  if (mapper && arch.mapping.objective == Objective::kThroughput)
    mapping = fastest_in_trials(std::move(mapping), {tools, *mapper, without_replicas, check}, enough);
  Program program = std::move(mapping.program);
  const auto is_split = [](const auto& hint) { return hint.second.most_columns.has_value(); };
  if (const auto first = std::ranges::find_if(hints, is_split); first != hints.end()) {
    notes.push_back(fmt::format("layers split over more tiles to fit tile.buffer_kib: {} (the first is '{}')",
                                std::ranges::count_if(hints, is_split),
                                program.layers[first->first].operators.front().name));
  }
  return program;
}

}  // namespace tilecast
