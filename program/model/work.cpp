#include "program/model/work.hpp"
#include "program/model/attention_work.hpp"

namespace tilecast {

UnitShape UnitShape::of(const Unit& unit) {
  return {
      .read = unit.matrix ? std::optional(ReadShape::of(*unit.matrix, unit.runs_on.is_engine)) : std::nullopt,
      .copies = unit.copies,
      .lanes = unit.channels.size(),
      .windows = static_cast<double>(unit.windows.below(unit.window.output_pixels())),
      .steps = unit.steps,
      .tile_type = unit.runs_on.type,
      .attention = unit.attention ? &*unit.attention : nullptr,
      .attends_on_engine = unit.runs_on.is_engine};
}

double passes_per_frame(const UnitShape& shape) {
  double passes = shape.windows;
  for (const Step& step : shape.steps) {
    const ExtraPasses extra = extra_passes(step);
    passes += shape.windows * static_cast<double>(extra.per_window);
    if (const auto* pool = std::get_if<Pool>(&step))
      passes += shape.pooled_share *
                static_cast<double>(pool->outputs.below(pool->window.output_pixels()) * extra.per_result);
  }
  return passes;
}

EngineCycles engine_cycles(const UnitShape& shape, const Arch& arch) {
  const TileView view(arch, shape.tile_type);
  const int64_t read = shape.read ? read_cycles(view, *shape.read, shape.copies) : 0;
  // A read may take the last windows of one frame and the first of the next.
  EngineCycles cycles{
      .crossbar = shape.windows * static_cast<double>(read) / static_cast<double>(shape.copies),
      .vector = passes_per_frame(shape) * static_cast<double>(pass_cycles(shape.lanes, view.tile))};
  if (shape.attention == nullptr) return cycles;
  const AttentionWork work(*shape.attention, view, shape.attends_on_engine);
  for (int64_t number = 0; number < shape.attention->queries; ++number) {
    const Query query = Query::of(*shape.attention, number);
    cycles.crossbar += static_cast<double>(shape.attention->batch * work.product_cycles(query));
    cycles.vector += static_cast<double>(shape.attention->batch * work.vector_cycles(query));
  }
  return cycles;
}

UnitWork work_per_frame(const Unit& unit, const Arch& arch) {
  const EngineCycles cycles = engine_cycles(UnitShape::of(unit), arch);
  return {static_cast<int64_t>(cycles.crossbar), static_cast<int64_t>(cycles.vector)};
}

int64_t read_cycles(const Unit& unit, const Arch& arch) {
  if (unit.attention)
    return ceil_div(work_per_frame(unit, arch).crossbar_cycles, unit.window.output_pixels());
  return unit.matrix ? read_cycles({arch, unit.runs_on.type},
                                   ReadShape::of(*unit.matrix, unit.runs_on.is_engine), unit.copies)
                     : 0;
}

}  // namespace tilecast
