#include "mapper/graph_shaper/step_builder.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tilecast {
namespace {

/// What settled lanes span: float32's 24 bits and a margin, with room left for a sum.
constexpr double kFine = 0x1p26;
/// The same for lanes that will be multiplied by 8-bit codes.
constexpr double kCoarse = 0x1p20;
/// Sums, and a bias folded into them, each stay below this, so that together they fit an int32.
constexpr double kSumLimit = 0x1p30;

constexpr const char* kNoCurve = "no curve of straight pieces is near enough to it";

void require_finite(double number) {
  // Multipliers are float32, and ratios of such numbers must be too.
  if (!(std::abs(number) < 1e30))
    throw Unfit{"a constant or a scale is too large for the vector unit, or is not a number"};
}

}  // namespace

Grid Grid::of(const Quantization& quantization) {
  return {.scale = quantization.scales[0],
          .zero = quantization.zero_points[0] - (quantization.storage == DType::kUint8 ? 128 : 0),
          .element = is_8_bit(quantization.storage) ? Element::kInt8 : Element::kInt32,
          .codes = quantization.codes_on_tiles()};
}

double Grid::reach() const { return element == Element::kInt8 ? 255 : kFine; }

StepBuilder::StepBuilder(Grid grid, int64_t channels) : channels_(channels) {
  hold(grid.scale, grid.zero, grid.reach());
  if (grid.element == Element::kInt8) codes_ = grid;
  is_real_ = tilecast::is_real(grid.element);
}

StepBuilder::StepBuilder(Grid grid, const Matrix& matrix, const std::vector<double>& scales,
                         const std::vector<double>& bias)
    : channels_(matrix.columns.size()) {
  std::vector<int64_t> sums(channels_.size());
  std::vector<int64_t> magnitudes(channels_.size());
  const int64_t inputs = matrix.channels().size();
  const int64_t width = matrix.row_width();
  for (int64_t row = 0, rows = matrix.rows(); row < rows; ++row) {
    const int64_t first = matrix.columns_of(row % inputs).begin;
    const int8_t* weights = matrix.weights.data<int8_t>() + row * width;
    for (int64_t i = 0; i < width; ++i) {
      sums[first + i] += weights[i] - matrix.zero_points[first + i];
      magnitudes[first + i] += std::abs(weights[i] - matrix.zero_points[first + i]);
    }
  }
  const int64_t column_rows = std::ssize(matrix.runs) * matrix.group_inputs;
  for (size_t column = 0; column < channels_.size(); ++column) {
    Channel& channel = channels_[column];
    channel.scale = grid.scale * scales[column];
    channel.reach = grid.reach() * static_cast<double>(magnitudes[column]);
    // The kernels sum the weights before their zero point is taken off.
    const double unshifted =
        channel.reach +
        grid.reach() * static_cast<double>(column_rows * std::abs(matrix.zero_points[column]));
    if (channel.reach >= kSumLimit || unshifted >= 2 * kSumLimit)
      throw Unfit{"its sums could overflow 32 bits"};
    const double real_bias = bias.empty() ? 0 : bias[column];
    require_finite(channel.scale);
    require_finite(real_bias);
    const double rounded = std::nearbyint(real_bias / channel.scale);
    const bool fits = std::abs(rounded) < kSumLimit;
    channel.bias =
        static_cast<int32_t>((fits ? static_cast<int64_t>(rounded) : 0) - grid.zero * sums[column]);
    channel.offset = fits ? 0 : real_bias;
    channel.reach += fits ? std::abs(rounded) : 0;
  }
}

void StepBuilder::hold(double scale, int32_t zero, double reach) {
  std::ranges::fill(channels_, Channel{.scale = scale, .bias = -zero, .offset = 0, .reach = reach});
  limits_ = {-kInfinity, kInfinity};
  codes_.reset();
}

double StepBuilder::real_reach() const {
  double reach = 0;
  for (const Channel& channel : channels_)
    reach = std::max(reach, std::abs(channel.scale) * channel.reach + std::abs(channel.offset));
  const auto limited = [&](double x) { return std::abs(std::clamp(x, limits_.low, limits_.high)); };
  return std::max(limited(-reach), limited(reach));
}

void StepBuilder::rescale(double unit, int32_t zero, double low, double high) {
  const auto code = [&](double real) {
    return static_cast<int32_t>(
        std::clamp(std::nearbyint(static_cast<float>(real / unit)) + static_cast<double>(zero), low, high));
  };
  Rescale step{.zero = zero,
               .low = code(std::max(limits_.low, -0x1p30 * unit)),
               .high = code(std::min(limits_.high, 0x1p30 * unit))};
  for (const Channel& channel : channels_) {
    step.bias.push_back(channel.bias);
    require_finite(step.multipliers.emplace_back(channel.scale / unit));
    require_finite(step.offsets.emplace_back(channel.offset / unit));
  }
  steps_.emplace_back(std::move(step));
}

double StepBuilder::settle(double room, double limit) {
  require_finite(room);
  double base = 0;
  for (const Channel& channel : channels_) base = std::max(base, std::abs(channel.scale));
  if (base == 0) base = 1;
  // A power of two times the present scale, so that codes are carried over exactly.
  // What lies below float32's own range is lost, as it would be there.
  const double unit = std::max<double>(
      FLT_MIN, std::ldexp(base, static_cast<int>(std::ceil(std::log2(std::max(room, base) / base / limit)))));
  const double reach = real_reach() / unit;
  const auto is_settled = [&](const Channel& channel) {
    return channel.scale == unit && channel.bias == 0 && channel.offset == 0;
  };
  if (is_clamped() || !std::ranges::all_of(channels_, is_settled)) rescale(unit, 0, -kLaneLimit, kLaneLimit);
  hold(unit, 0, reach);
  return unit;
}

void StepBuilder::affine(const std::vector<double>& scales, const std::vector<double>& offsets) {
  if (is_clamped()) settle(real_reach(), kFine);
  codes_.reset();
  is_pending_ = is_real_;
  for (size_t i = 0; i < channels_.size(); ++i) {
    require_finite(channels_[i].scale *= scales[i]);
    require_finite(channels_[i].offset = channels_[i].offset * scales[i] + offsets[i]);
  }
}

void StepBuilder::clamp(form::Clamp limits) {
  if (is_real_) throw Unfit{kNoCurve};
  if (!(limits.low < kInfinity && limits.high > -kInfinity)) throw Unfit{"a limit is not a number"};
  const auto limited = [&](double x) { return std::min(std::max(x, limits.low), limits.high); };
  limits_ = {limited(limits_.low), limited(limits_.high)};
  codes_.reset();
}

void StepBuilder::slope(const std::vector<double>& slopes) {
  if (is_real_) throw Unfit{kNoCurve};
  double steepest = 1;
  for (const double slope : slopes) {
    require_finite(slope);
    steepest = std::max(steepest, std::abs(slope));
  }
  const double room = real_reach() * steepest;
  const double unit = settle(room, kFine);
  steps_.emplace_back(Leaky{slopes});
  hold(unit, 0, room / unit);
}

void StepBuilder::pool(const form::Pooling& pooling) {
  if (is_real_) {
    const bool is_padded = std::ranges::any_of(pooling.window.axes(), [](const WindowAxis* axis) {
      return axis->pad_before > 0 || (axis->output - 1) * axis->stride + axis->span() > axis->input;
    });
    if (pooling.kind != PoolKind::kAverage || is_padded)
      throw Unfit{"of real numbers, tiles take only a mean without padding"};
    steps_.emplace_back(Pool{PoolKind::kRealAverage, pooling.window});
    return;
  }
  const bool keeps_order =
      std::ranges::all_of(channels_, [](const Channel& channel) { return channel.scale >= 0; });
  if ((pooling.kind == PoolKind::kMax && keeps_order) || (pooling.kind == PoolKind::kPick && !pooling.fill)) {
    steps_.emplace_back(Pool{pooling.kind, pooling.window});
    return;
  }
  const double fill = pooling.fill.value_or(0);
  require_finite(fill);
  double room = std::max(real_reach(), std::abs(fill));
  for (size_t axis = 0; axis < pooling.weights.size(); ++axis)
    room *= blend_gain(pooling.weights[axis], pooling.window.axes().at(axis)->kernel);
  const double unit = settle(room, kFine);
  steps_.emplace_back(Pool{.kind = pooling.kind,
                           .window = pooling.window,
                           .fill = static_cast<int32_t>(std::lrint(fill / unit)),
                           .weights = pooling.weights});
  hold(unit, 0, room / unit);
}

void StepBuilder::add(SideRead read, Grid side, double factor) {
  if (is_real_) return combine_reals(RealKind::kAdd, read, side, factor);
  const double room = real_reach() + side.scale * side.reach();
  const double unit = settle(room, kFine);
  read.zero = side.zero;
  steps_.emplace_back(AddSide{read, factor * side.scale / unit});
  hold(unit, 0, room / unit);
}

void StepBuilder::multiply(SideRead read, Grid side) {
  if (is_real_) return combine_reals(RealKind::kMultiply, read, side, 1);
  if (side.element != Element::kInt8) throw Unfit{"one of its factors must be quantized to 8 bits"};
  const double room = real_reach();
  const double unit = settle(room, kCoarse);
  read.zero = side.zero;
  steps_.emplace_back(MultiplySide{read});
  hold(unit * side.scale, 0, room / unit * side.reach());
}

void StepBuilder::look_up(const Tensor& reals, const std::optional<Quantization>& output) {
  if (!codes_) throw Unfit{"a table needs 8-bit codes"};
  const std::vector<double> values = reals.to<double>();
  Lookup step;
  if (output) {
    step.entries = to_stream(quantize(reals.reshaped({reals.count()}), *output), 0).to<int32_t>();
    codes_ = Grid::of(*output);
    std::ranges::fill(
        channels_,
        Channel{.scale = codes_->scale, .bias = -codes_->zero, .offset = 0, .reach = codes_->reach()});
  } else {
    double room = 0x1p-60;
    for (const double value : values) {
      require_finite(value);
      room = std::max(room, std::abs(value));
    }
    const double unit = std::exp2(std::ceil(std::log2(room / kFine)));
    for (const double value : values) step.entries.push_back(static_cast<int32_t>(std::lrint(value / unit)));
    hold(unit, 0, room / unit);
  }
  steps_.emplace_back(std::move(step));
}

void StepBuilder::look_up(const form::FineTable& table, const Quantization& output) {
  if (is_real_) throw Unfit{kNoCurve};
  constexpr double kHalf = static_cast<double>(kFineTableSize) / 2;
  affine(std::vector<double>(channels_.size(), 1),
         std::vector<double>(channels_.size(), -table.first - kHalf * table.step));
  rescale(table.step, 0, -kHalf, kHalf - 1);
  steps_.emplace_back(Lookup{
      to_stream(quantize(table.reals.reshaped({kFineTableSize}), output), 0).to<int32_t>(), kFineTableSize});
  const Grid grid = Grid::of(output);
  hold(grid.scale, grid.zero, grid.reach());
  codes_ = grid;
}

void StepBuilder::softmax(const Quantization& output) {
  const Grid grid = Grid::of(output);
  const Grid plain = Grid::of(softmax_grid());
  if (!codes_) throw Unfit{"its input is not quantized to 8 bits with one scale"};
  Softmax step{.is_fine = grid.scale != plain.scale || grid.zero != plain.zero || grid.codes != plain.codes};
  const bool is_fine = step.is_fine;
  for (int below = 0; below < kTableSize; ++below)
    step.exponentials.push_back(
        static_cast<int32_t>(std::lrint(std::exp(-below * codes_->scale) * kLaneLimit)));
  steps_.emplace_back(std::move(step));
  if (is_fine) return hold(1.0 / Softmax::kFineOne, 0, Softmax::kFineOne);
  hold(grid.scale, grid.zero, grid.reach());
  codes_ = grid;
}

void StepBuilder::round(const Quantization& quantization) {
  const Grid grid = Grid::of(quantization);
  if (is_real_) {
    apply({.kind = RealKind::kToCodes,
           .factor = static_cast<float>(grid.scale),
           .zero = grid.zero,
           .codes = grid.codes});
    is_real_ = false;
    codes_ = grid;
  }
  if (!codes_ || codes_->scale != grid.scale || codes_->zero != grid.zero || codes_->codes != grid.codes)
    rescale(grid.scale, grid.zero, grid.codes.low, grid.codes.high);
  hold(grid.scale, grid.zero, grid.reach());
  codes_ = grid;
}

Quantization StepBuilder::close_wide() {
  return {DType::kInt32, {static_cast<float>(settle(real_reach(), kFine))}};
}

void StepBuilder::add_affine_step(RealKind kind) {
  RealStep step{.kind = kind};
  for (const Channel& channel : channels_) {
    if (kind == RealKind::kFromCodes) step.bias.push_back(channel.bias);
    step.scales.push_back(static_cast<float>(channel.scale));
    step.offsets.push_back(static_cast<float>(channel.offset));
  }
  steps_.emplace_back(std::move(step));
  hold(1, 0, 0);
  is_pending_ = false;
}

void StepBuilder::make_real() {
  if (is_real_) return;
  if (is_clamped()) settle(real_reach(), kFine);
  add_affine_step(RealKind::kFromCodes);
  is_real_ = true;
}

void StepBuilder::close_real() {
  make_real();
  if (is_pending_) add_affine_step(RealKind::kAffine);
}

void StepBuilder::apply(const RealStep& step) {
  close_real();
  steps_.emplace_back(step);
  if (step.kind != RealKind::kRoundToken) return;
  // The lanes that will hold the scale go through the earlier steps too.
  channels_.resize(channels_.size() + scale_lanes(step.codes));
  for (Step& earlier : steps_) {
    auto* real = std::get_if<RealStep>(&earlier);
    if (real == nullptr) throw Unfit{"the lanes have no room for the token's scale"};
    if (!real->bias.empty()) real->bias.resize(channels_.size());
    if (!real->scales.empty()) real->scales.resize(channels_.size());
    if (!real->offsets.empty()) real->offsets.resize(channels_.size());
  }
  is_real_ = false;
  codes_ = Grid{.codes = step.codes};
}

void StepBuilder::scale_by_token(SideRead read, CodeRange codes) {
  apply({.kind = RealKind::kTokenScale, .read = read, .codes = codes});
}

void StepBuilder::combine_reals(RealKind kind, SideRead read, Grid side, double factor) {
  read.zero = side.zero;
  apply({.kind = kind,
         .read = read,
         .side_has_codes = !tilecast::is_real(side.element),
         .factor = static_cast<float>(factor * side.scale)});
}

}  // namespace tilecast
