#include "program/model/schedule.hpp"

#include <cmath>

#include "arch/cost/components.hpp"
#include "arch/following.hpp"
#include "program/model/attention_work.hpp"
#include "support/error.hpp"

namespace tilecast {

namespace {

/// How often the frames of a batch write each cell that holds a key or a value.
double cell_writes(const Program& program, const Unit& unit, const Attention& attention) {
  const auto frames = static_cast<double>(program.arch.mapping.batch);
  if (AttentionWork(attention, {program.arch, unit.runs_on.type}, false).is_rewritten())
    return frames * static_cast<double>(attention.batch * attention.queries);
  if (!attention.is_cached()) return frames * static_cast<double>(attention.batch);
  return takes_turns(program) ? 1 : frames / static_cast<double>(attention.cache_tokens);
}

}  // namespace

void require_capacity(const Program& program, const Schedule& schedule) {
  const MemoryMap& map = schedule.map;
  const auto mib = [](int64_t bytes) {
    return std::ceil(static_cast<double>(bytes) / (1 << 20) * 1000) / 1000;
  };
  for (size_t index = 0; index < map.memories.size(); ++index) {
    const Memory& memory = map.memories[index];
    const int64_t cache = holder_of(map.memories, Contents::kCache) == index ? cache_bytes(program) : 0;
    require(cache == 0 || map.weight_bytes[index] <= memory.bytes(),
            "{} is {}, but the key-value cache takes {} MiB, and weights {} MiB; raise it, or shorten the "
            "context",
            memory.key("mib"), memory.mib, mib(cache), mib(map.weight_bytes[index] - cache));
    const int64_t spills = map.used_bytes[index] - map.weight_bytes[index];
    require(
        map.used_bytes[index] <= memory.bytes(),
        "{} is {}, but it needs {} MiB: {} for weights{}, and {} for the spills of a batch of {}; raise it{}",
        memory.key("mib"), memory.mib, mib(map.used_bytes[index]), mib(map.weight_bytes[index]),
        cache > 0 ? " and the key-value cache" : "", mib(spills), program.arch.mapping.batch,
        spills > 0 && program.arch.mapping.batch > 1 ? ", or lower mapping.batch" : "");
  }
}

std::vector<double> memory_cycles(const Program& program, const Schedule& schedule) {
  const MemoryMap& map = schedule.map;
  std::vector<double> cycles(map.memories.size());
  for (size_t index = 0; index < program.stages.size(); ++index) {
    const std::vector<double> loading =
        memory_cycles(map, schedule.loadings[index].stage, map.of_loadings[index]);
    const std::vector<double> frame = memory_cycles(map, program.stages[index], map.of_stages[index]);
    for (size_t memory = 0; memory < cycles.size(); ++memory)
      cycles[memory] += loading[memory] + frame[memory] * static_cast<double>(program.arch.mapping.batch);
  }
  return cycles;
}

std::optional<Wear> worst_wear(const Program& program, const Schedule& schedule) {
  std::map<Position, double> writes;
  for (const Loading& loading : schedule.loadings) {
    for (const auto& [at, banks] : loading.free_banks) writes[at] += 1 / static_cast<double>(banks);
  }
  for (const Stage& stage : program.stages) {
    std::map<Position, double> most;
    for (const Unit& unit : stage.units) {
      if (unit.attention && !unit.runs_on.is_engine)
        most[unit.position] = std::max(most[unit.position], cell_writes(program, unit, *unit.attention));
    }
    for (const auto& [at, count] : most) writes[at] += count;
  }
  std::optional<Wear> worst;
  for (const auto& [at, count] : writes) {
    const TileView view(program.arch, schedule.floor.types[program.mesh.index(at)]);
    const double batches = view.tile.array.endurance.value_or(cell_kind(cell_of(view)).endurance) / count;
    if (!worst || batches < worst->batches) worst = {.tile = at, .type = view.type, .batches = batches};
  }
  return worst;
}

}  // namespace tilecast
