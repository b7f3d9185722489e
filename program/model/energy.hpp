// What each event of a program takes in energy, and to which part and layer that belongs.
#pragma once

#include <array>
#include <functional>

#include "arch/cost/crossbar.hpp"
#include "arch/hardware.hpp"
#include "program/model/dataflow.hpp"
#include "program/model/schedule.hpp"

namespace tilecast {

enum class Spent : uint8_t {
  kArrays,
  kDacs,
  kAdcs,
  kVector,
  kBuffers,
  kMesh,
  kHost,
  kWrites,
  kIdle,
  kAdders,
  kControl,
  kClock,
  kLeakage,
  kEngines,
  kMemories,
  kDieLinks
};
inline constexpr std::array<std::string_view, 16> kSpentNames = {
    "arrays", "dacs",   "adcs",    "vector", "buffers", "mesh",    "host",     "writes",
    "idle",   "adders", "control", "clock",  "leakage", "engines", "memories", "die_links"};

/// With the mesh and the buffers that the mapping chose.
Hardware hardware_of(const Program& program);

/// The layer that is charged, and where the energy is spent. What is spent all the time has neither.
struct Owner {
  std::optional<LayerId> layer;
  Position at;
};

/// Prices events, and tells `charge` of each share of them.
class EventPricer {
 public:
  using Charge = std::function<void(Owner owner, Spent part, double pj)>;

  /// The tile whose costs an event has.
  struct Payer {
    const TileHardware& tile;
    Owner owner;
  };

  EventPricer(const Program& program, const Hardware& hardware, Charge charge)
      : program_(program), arch_(program.arch), hardware_(hardware), charge_(std::move(charge)) {}

  /// Only what the crossbar or the matrix engine itself spends.
  void reads(Payer payer, ReadShape shape, int64_t count) const;
  void windows(const Unit& unit, int64_t count) const;
  void passes(const Unit& unit, int64_t count) const;
  /// Rows of a matrix, into a crossbar's cells or an engine's buffers.
  void rows(const Loading& loading, UnitId unit, int64_t count) const;
  void host_work(int64_t operations) const;
  /// A flow's way is charged to its sender; one from the host, to the first tile that receives it.
  void carry(const Stage& stage, const Dataflow& dataflow, const Extents& extents, FlowId id,
             const FlowCounters& counts, const Topology& topology) const;
  /// What is spent whatever the chip does.
  void pass_time(double us) const;

 private:
  Payer payer_of(const Unit& unit) const {
    return {hardware_.types[unit.runs_on.type], {unit.key.layer, unit.position}};
  }
  void queries(const Unit& unit, const Attention& attention, int64_t count) const;
  void cross_mesh(const Route& route, std::optional<LayerId> layer, int64_t bits,
                  const Topology& topology) const;
  void spend(Payer payer, Spent part, Priced item, double events) const;
  void spend(Payer payer, Spent part, Priced item, int64_t events) const {
    spend(payer, part, item, static_cast<double>(events));
  }

  const Program& program_;
  const Arch& arch_;
  const Hardware& hardware_;
  Charge charge_;
};

/// The sum of all that `events` charges.
double total_pj(const Program& program, const Hardware& hardware,
                const std::function<void(const EventPricer&)>& events);

}  // namespace tilecast
