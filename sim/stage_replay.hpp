#pragma once

#include <functional>

#include "program/observer.hpp"

namespace tilecast {

/// Keeps what happens in one stage, for an observer that cannot follow several at once.
class StageReplay final : public Observer {
 public:
  void work(UnitId unit, Engine engine, Range cycles, int64_t frame, Cycle now) override {
    keep([=, this](Observer& to) { to.work(unit, engine, own(cycles), frame, own(now)); });
  }
  void block(UnitId unit, Cycle start, Cycle now) override {
    keep([=, this](Observer& to) { to.block(unit, own(start), own(now)); });
  }
  void send(FlowId flow, int64_t flits, Cycle now) override {
    keep([=, this](Observer& to) { to.send(flow, flits, own(now)); });
  }
  void receive(ReceiverId receiver, Cycle now) override {
    keep([=, this](Observer& to) { to.receive(receiver, own(now)); });
  }
  void end_frame(Cycle now) override {
    keep([=, this](Observer& to) { to.end_frame(own(now)); });
  }
  void pixel_in(ReceiverId receiver, std::span<const std::byte> pixel) override {
    keep([receiver, kept = std::vector(pixel.begin(), pixel.end())](Observer& to) {
      to.pixel_in(receiver, kept);
    });
  }
  void pixel_out(UnitId unit, std::span<const int32_t> lanes) override {
    keep([unit, kept = std::vector(lanes.begin(), lanes.end())](Observer& to) { to.pixel_out(unit, kept); });
  }
  void multiply(UnitId unit, Range cycles, Cycle now) override {
    keep([=, this](Observer& to) { to.multiply(unit, own(cycles), own(now)); });
  }
  void carry(FlowId flow, int64_t bytes, Range cycles) override {
    keep([=, this](Observer& to) { to.carry(flow, bytes, own(cycles)); });
  }

  /// Tells it all, with cycles that count from `start`.
  void replay(Observer& to, Cycle start) {
    start_ = start;
    for (const auto& event : events_) event(to);
  }

 private:
  void keep(std::function<void(Observer&)> event) { events_.push_back(std::move(event)); }
  Cycle own(Cycle cycle) const { return std::max<Cycle>(0, cycle - start_); }
  Range own(Range cycles) const { return {own(cycles.begin), own(cycles.end)}; }

  std::vector<std::function<void(Observer&)>> events_;
  Cycle start_ = 0;
};

}  // namespace tilecast
