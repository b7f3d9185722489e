#pragma once

#include <map>

#include "program/observer.hpp"
#include "report/figures.hpp"
#include "report/file_sink.hpp"

namespace tilecast {

/// Keeps what chosen units receive and make in a run with values, and writes it as test vectors.
class VectorRecorder final : public Observer {
 public:
  /// Refuses a key that no unit has.
  VectorRecorder(const Program& program, const std::vector<std::string>& keys);

  void begin_stage(const Stage& stage, const Dataflow& dataflow, Range reload) override;
  void pixel_in(ReceiverId receiver, std::span<const std::byte> pixel) override;
  void pixel_out(UnitId unit, std::span<const int32_t> lanes) override;
  void write(int64_t frames, const FileSink& sink) const;

  struct Record {
    const Stage* stage = nullptr;
    const Unit* unit = nullptr;
    /// By port and inlet.
    std::map<std::pair<size_t, size_t>, std::vector<std::byte>> inlets;
    std::vector<int32_t> output;
  };

 private:
  std::map<std::string, Record> records_;
  /// For the stage that is running; null where nothing is kept.
  IdVector<ReceiverId, std::vector<std::byte>*> inlets_;
  IdVector<UnitId, Record*> units_;
};

}  // namespace tilecast
