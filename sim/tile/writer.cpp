#include "sim/tile/writer.hpp"

#include <cstring>

namespace tilecast {

WeightWriter::WeightWriter(const Loading& loading, const SimulatedStage& simulated,
                           const std::vector<UnitId>& units, FlowEnds& ends)
    : loading_(loading), simulated_(simulated) {
  for (const UnitId id : units) {
    const Unit& unit = loading.stage.units[id];
    Rows& rows = matrices_.emplace_back(Rows{
        .id = id, .count = unit.window.output_pixels(), .buffer = {unit.channels.size(), Element::kInt8}});
    rows.inflow = &ends.add_inflow(simulated.dataflow.units[id].actors.front().inlets.front(), rows.buffer);
  }
}

void WeightWriter::open(Cycle cycle) {
  cycles_.begin = cycle;
  for (const Rows& rows : matrices_) rows.inflow->open(cycle);
}

void WeightWriter::advance(Cycle now, double& free_at) {
  bool is_done = true;
  for (Rows& rows : matrices_) {
    while (rows.written < rows.count && rows.inflow->has(rows.written + 1)) {
      const double start = std::max(free_at, static_cast<double>(now));
      free_at = start + loading_.writes[rows.id].row_cycles;
      rows.inflow->free(++rows.written, rounded_up(free_at));
      if (simulated_.observer != nullptr)
        simulated_.observer->work(rows.id, Engine::kWriter, {rounded_up(start), rounded_up(free_at)}, 0, now);
    }
    rows.inflow->unload();
    is_done = is_done && rows.written == rows.count;
  }
  if (is_done) cycles_.end = std::max(cycles_.begin, rounded_up(free_at));
}

std::optional<Tensor> WeightWriter::weights(UnitId unit) const {
  const auto found =
      std::ranges::find(matrices_, unit, [&](const Rows& rows) { return loading_.writes[rows.id].unit; });
  if (found == matrices_.end() || !simulated_.with_values) return std::nullopt;
  const int64_t width = loading_.stage.units[found->id].channels.size();
  Tensor weights(DType::kInt8, {found->count, width});
  std::memcpy(weights.writable_bytes().data(), found->buffer.pixels.at(0), found->count * width);
  return weights;
}

}  // namespace tilecast
