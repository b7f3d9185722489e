#include "sim/chip_module.hpp"

#include "sim/memory/image.hpp"
#include "sim/systemc/open_parts.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

size_t memory_named(const Schedule& schedule, const std::string& name) {
  std::vector<std::string> names;
  for (const Memory& memory : schedule.map.memories) names.push_back(memory.name);
  const auto found = std::ranges::find(names, name);
  require(found != names.end(), "the chip has no memory '{}'{}", name, did_you_mean(name, names));
  return found - names.begin();
}

}  // namespace

struct ChipModule::Inside {
  Inside(const Program& program, std::function<void()> on_end)
      : core(program), scheduler("scheduler", core, std::move(on_end)) {}

  /// The core's chip refers to these to the last.
  std::map<Position, OpenTile> tiles;
  ChipCore core;
  Scheduler scheduler;
  std::map<std::string, MemorySocket> memories;
  RunningChip* chip = nullptr;
};

ChipModule::ChipModule(const sc_core::sc_module_name& name, Program program, const OpenParts& open)
    : sc_module(name), program_(std::move(program)) {
  require(!program_.stages.empty(), "nothing of this model runs on the chip");
  inside_ = std::make_unique<Inside>(program_, [this] { done_.notify(sc_core::SC_ZERO_TIME); });
  ChipCore& core = inside_->core;
  for (const std::string& memory : open.memories) {
    const size_t number = memory_named(core.schedule(), memory);
    core.memory_models[number] = &inside_->memories
                                      .try_emplace(memory, fmt::format("socket_{}", number).c_str(), memory,
                                                   inside_->scheduler, core.memory_alarm(number))
                                      .first->second;
  }
  for (const Position at : open.tiles) {
    require(core.has_tile(at), "the mapping has no unit at {}; floor.svg shows where they are",
            position_text(at));
    core.stand_ins[at] = &inside_->tiles.try_emplace(at, at, inside_->scheduler).first->second.slot;
  }
}

ChipModule::~ChipModule() = default;

tlm::tlm_initiator_socket<>& ChipModule::memory_socket(const std::string& memory) {
  require(inside_->memories.contains(memory), "memory '{}' is not among the module's OpenParts", memory);
  return inside_->memories.at(memory).socket;
}

std::vector<std::byte> ChipModule::memory_image(const std::string& memory) const {
  const Schedule& schedule = inside_->core.schedule();
  return tilecast::memory_image(program_, schedule, memory_named(schedule, memory));
}

TilePort& ChipModule::tile_port(Position at) {
  require(inside_->tiles.contains(at), "the tile at {} is not among the module's OpenParts",
          position_text(at));
  return inside_->tiles.at(at);
}

bool ChipModule::is_busy() const {
  return inside_->scheduler.is_running() ||
         std::ranges::any_of(inside_->memories, [](const auto& entry) { return entry.second.is_serving(); });
}

void ChipModule::start(int64_t frames, HostValues* values) {
  require(!is_busy(), "the chip is started while it is busy; wait for done()");
  require(frames > 0, "the chip is started with {} frames", frames);
  require(values == nullptr || program_.no_values_reason.empty(), "the program gives no values, because {}",
          program_.no_values_reason);

  inside_->chip = nullptr;
  inside_->chip = &inside_->scheduler.start({.frames = frames,
                                             .frames_in_flight = frames,
                                             .values = values,
                                             .after_frame =
                                                 [this](const Counters& /*counters*/) {
                                                   frame_done_.notify(sc_core::SC_ZERO_TIME);
                                                   return true;
                                                 },
                                             .all_stages = true});
}

const Counters& ChipModule::counters() const {
  require(inside_->chip != nullptr, "the chip has not been started");
  if (const std::exception_ptr failure = inside_->scheduler.failure()) std::rethrow_exception(failure);
  return inside_->chip->counters();
}

}  // namespace tilecast
