#include "driver/step_cache.hpp"

#include <cstring>

#include "arch/keys.hpp"
#include "driver/digest.hpp"
#include "program/io/program_file.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

bool decides_tiling(const Key& key) { return key.use.first_reader <= KeyReader::kTiler; }
bool decides_mapping(const Key& key) { return key.use.first_reader <= KeyReader::kPlanner; }

}  // namespace

StageMemo StepCache::stages(const Arch& arch) const {
  return [this, &arch](const BufferHints& hints, const Portions& portions, const Plan& plan,
                       const std::function<Stage()>& build) {
    if (!model_key_) return build();
    std::string text;
    for (const auto& [layer, hint] : hints)
      text += fmt::format("h{} {}", layer.value, hint.most_columns.value_or(0));
    for (const Portion& part : portions)
      text += fmt::format("p{} {} {} {}", part.layer.value, part.cluster, part.pieces.begin, part.pieces.end);
    for (const Replication& replication : plan.replications)
      text += fmt::format("s{} {} {} {}", replication.replicas, replication.copies, replication.pool_units,
                          replication.pool_replicas);
    for (const UnitEstimate& unit : plan.units)
      text += fmt::format("t{} {} {}", unit.runs_on.type, unit.runs_on.is_engine,
                          unit.attends ? unit.buffer_bytes : 0);
    for (const Position corner : plan.packed.corners) text += position_text(corner);
    return cache_.stage((KeyMaker() << *model_key_ << arch_words(arch, decides_tiling) << text).key(), build);
  };
}

PlacementMemo StepCache::placements() const {
  return [&cache = cache_](const std::string& problem, const std::function<std::vector<Position>()>& solve) {
    const std::string key = (KeyMaker() << problem).key();
    if (const std::optional<std::string> bytes = cache.find("place", key)) {
      std::vector<Position> places(bytes->size() / sizeof(Position));
      std::memcpy(places.data(), bytes->data(), bytes->size());
      return places;
    }
    std::vector<Position> places = solve();
    cache.store("place", key,
                {reinterpret_cast<const char*>(places.data()), places.size() * sizeof(Position)});
    return places;
  };
}

Program StepCache::map(const Arch& arch, std::vector<std::string>& notes,
                       const std::function<Program(std::vector<std::string>& notes)>& work) const {
  if (!model_key_ || !cache_.keeps_files() || !cache_.keeps_programs) return work(notes);
  // With a rate or a cap to keep, costs choose among mappings.
  const std::string key =
      (KeyMaker() << *model_key_
                  << (arch.mapping.has_target() ? arch_words(arch) : arch_words(arch, decides_mapping)))
          .key();
  std::vector<std::string> own;
  const std::optional<std::string> bytes = cache_.find("map", key);
  Program program = bytes ? unpack<Program>(*bytes, own) : work(own);
  if (!bytes) cache_.store("map", key, pack(program, own));
  program.arch = arch;
  notes.insert(notes.end(), own.begin(), own.end());
  return program;
}

}  // namespace tilecast
