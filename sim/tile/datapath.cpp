#include "sim/tile/datapath.hpp"

namespace tilecast {
namespace {

std::vector<const PixelRing*> sides_of(const Unit& unit, const std::vector<PortBuffer>& ports) {
  std::vector<const PixelRing*> sides;
  for (size_t port = 0; port < ports.size(); ++port) {
    if (unit.ports[port].role == PortRole::kSide) sides.push_back(&ports[port].pixels);
  }
  return sides;
}

/// Each unit has errors of its own, wherever it is placed.
std::optional<AnalogModel> analog_model(const TileConfig& tile, const Unit& unit) {
  const AnalogConfig& errors = tile.analog;
  const TileKey& key = unit.key;
  if (!errors.is_on() || unit.runs_on.is_engine) return std::nullopt;
  Random random(errors.seed);
  for (const int64_t part : {int64_t{key.layer.value}, key.cluster, key.block, key.index, key.replica})
    random = random.branch(part);
  const ArrayConfig& array = tile.array;
  return AnalogModel{.cell_bits = array.cell_bits,
                     .sign_pairs = array.sign_pairs,
                     .dac_bits = array.dac_bits,
                     .subarray_rows = array.subarray_rows,
                     .active_rows = array.active_rows.value_or(array.subarray_rows),
                     .adc_bits = errors.adc_bits,
                     .adc_range = errors.adc_range,
                     .program_noise = errors.program_noise,
                     .read_noise = errors.read_noise,
                     .stuck_off = errors.stuck_off,
                     .stuck_on = errors.stuck_on,
                     .drift_seconds = errors.drift_seconds,
                     .wire_resistance = errors.wire_ohms / errors.cell_ohms,
                     .subarray_cols = array.subarray_cols,
                     .random = random};
}

}  // namespace

Datapath::Datapath(UnitId id, const SimulatedStage& simulated, const std::vector<PortBuffer>& ports,
                   std::vector<Outflow*> outflows, const Tensor* weights)
    : id_(id),
      unit_(simulated.stage.units[id]),
      observer_(simulated.observer),
      ports_(ports),
      outflows_(std::move(outflows)),
      pipeline_(unit_.steps, unit_.channels.size(), simulated.program.arch.tile.requant,
                sides_of(unit_, ports), [this](int32_t* lanes, int64_t pixel) { emit(lanes, pixel); }),
      sums_(unit_.channels.size()),
      sum_bits_(simulated.program.arch.tile_of(unit_.runs_on.type).sum_bits),
      first_frame_(simulated.first_frame) {
  if (const auto& attention = unit_.attention) {
    attender_ = simulated.caches != nullptr ? &simulated.caches->try_emplace(id, *attention).first->second
                                            : &own_attender_.emplace(*attention);
    for (const PortBuffer& port : ports) attended_.push_back(&port.pixels);
  }
  if (!unit_.matrix) return;
  Matrix matrix = *unit_.matrix;
  if (weights != nullptr) matrix.weights = *weights;
  multiplier_.emplace(matrix, unit_.window, chosen_kernel(),
                      analog_model(simulated.program.arch.tile_of(unit_.runs_on.type), unit_));
}

void Datapath::multiply(int64_t frame, Range firings) {
  windows_.clear();
  for (int64_t firing = firings.begin; firing < firings.end; ++firing)
    windows_.push_back(unit_.windows.member(firing));
  sums_.resize(std::max(std::ssize(sums_), firings.size() * unit_.channels.size()));
  used_ = 0;
  if (!multiplier_) return;
  multiplier_->count_windows_from((first_frame_ + frame) * unit_.window.output_pixels());
  multiplier_->multiply(ports_[0].pixels, frame * unit_.window.input_pixels(), windows_, sums_.data());
}

void Datapath::finish(int64_t frame, int64_t firing) {
  const int64_t pixel = frame * unit_.window.output_pixels() + unit_.windows.member(firing);
  int32_t* lanes = sums_.data();
  if (multiplier_) {
    lanes += used_++ * unit_.channels.size();
  } else if (attender_ != nullptr) {
    attender_->attend(attended_, pixel, lanes);
  } else {
    ports_[0].pixels.read_lanes(pixel, lanes);
  }
  for (size_t port = 1; port < ports_.size(); ++port) {
    if (unit_.ports[port].role != PortRole::kSums) continue;
    lanes::add(lanes, reinterpret_cast<const int32_t*>(ports_[port].pixels.at(pixel)), unit_.channels.size());
  }
  if (multiplier_ && sum_bits_ < 32)
    saturate_sums({lanes, lanes + unit_.channels.size()}, sum_bits_, overflows_);
  pipeline_.push(lanes, pixel);
}

void Datapath::emit(const int32_t* lanes, int64_t pixel) const {
  if (observer_ != nullptr) observer_->pixel_out(id_, {lanes, lanes + unit_.channels.size()});
  for (Outflow* outflow : outflows_) {
    const Flow& flow = outflow->flow();
    if (flow.pixels.period > 1 && !flow.pixels.has(pixel % flow.frame_pixels)) continue;
    const int32_t* first = lanes + flow.channels.begin - unit_.channels.begin;
    if (flow.is_packed()) {
      pack_sums(outflow->append(1), {first, first + flow.channels.size()}, flow.bits());
    } else {
      store_lanes(outflow->append(1), first, flow.channels.size(), flow.element);
    }
  }
}

}  // namespace tilecast
