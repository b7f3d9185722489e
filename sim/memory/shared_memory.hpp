// A memory's controller. It serves one access at a time, for the first of the earliest stage's flows that can
// use one.
#pragma once

#include <map>

#include "sim/interface/endpoint.hpp"

namespace tilecast {

/// One flow out of a memory, or into it.
struct MemoryStream {
  const Flow& flow;
  const Extent& extent;
  /// One of these two.
  Outflow* outflow = nullptr;
  Inflow* inflow = nullptr;
  PortBuffer buffer = {0, Element::kInt8};
  /// Told when pixels have been written.
  PortWatcher* watcher = nullptr;
  /// The pixels that may be read, and those that have been read or written.
  TimedCount offered;
  int64_t moved = 0;
};

struct MemoryAccess {
  bool is_write = false;
  /// Addresses. Their bytes lie end to end in `bytes`.
  std::vector<Range> pieces;
  std::vector<std::byte> bytes;
};

/// Someone else's model of a memory's cells.
class MemoryModel {
 public:
  virtual ~MemoryModel() = default;
  /// It rings the memory's alarm when it is done.
  virtual void serve(MemoryAccess& access) = 0;
  /// Of the latest access; kNever until then.
  virtual Cycle done_at() const = 0;
};

class SharedMemory final : public Part {
 public:
  struct Setup {
    const Memory& memory;
    size_t number = 0;
    PartAlarm& alarm;
    bool with_values = false;
    /// If null, it has `cells` of its own.
    MemoryModel* model = nullptr;
    std::vector<std::byte> cells;
    Observer* observer = nullptr;
  };
  explicit SharedMemory(Setup setup) : setup_(std::move(setup)) { setup_.alarm.part = this; }
  SharedMemory(const SharedMemory&) = delete;

  /// In the order of their turns.
  void add(MemoryStream& stream) { streams_.push_back(&stream); }
  /// One more frame may be read from that cycle on.
  void offer(MemoryStream& stream, Cycle cycle);
  void remove(const MemoryStream& stream) { std::erase(streams_, &stream); }
  void advance(Cycle now) override;

 private:
  /// How many of its pixels make an access now.
  int64_t ready_pixels(MemoryStream& stream, Cycle now);
  bool begin_access(Cycle now);
  void gather();
  void use_cells();
  void end_access(Range cycles, Cycle now);

  Setup setup_;
  std::vector<MemoryStream*> streams_;
  double free_at_ = 0;
  /// The access in hand.
  MemoryStream* stream_ = nullptr;
  int64_t pixels_ = 0;
  Cycle begun_ = 0;
  MemoryAccess access_;
};

}  // namespace tilecast
