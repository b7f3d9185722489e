#include "kernels/analog.hpp"

#include <algorithm>
#include <cmath>

#include "ir/matrix.hpp"
#include "kernels/cell_physics.hpp"
#include "support/basics.hpp"

namespace tilecast {
namespace {

constexpr int32_t kDigit = 128;

/// Half to even, for a size below 2^51. It vectorizes anywhere.
double rounded(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

struct Adc {
  double low;
  double high;
  double per_level;
};

/// Adds each current's code, times `worth`, to its total.
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
void digitize(const double* currents, int64_t count, Adc adc, double worth, double* totals, int64_t& clipped, double& peak) {
  double over = 0;
  double most = peak;
#pragma omp simd reduction(+ : over) reduction(max : most)
  for (int64_t i = 0; i < count; ++i) {
    const double code = rounded(currents[i] * adc.per_level);
    const double size = std::abs(currents[i]);
    const double raised = code < adc.low ? adc.low : code;
    // Noise below an unsigned ADC's zero is cut off too, but more range would not help it.
    over += std::abs(code) > adc.high ? 1.0 : 0.0;
    most = size > most ? size : most;
    totals[i] += (raised > adc.high ? adc.high : raised) * worth;
  }
  clipped += static_cast<int64_t>(over);
  peak = most;
}

}  // namespace

AnalogArray::AnalogArray(const std::vector<const int8_t*>& rows, int64_t columns, CodeRange weight_codes,
                         CodeRange input_codes, const AnalogModel& model, const ProductKernel& kernel)
    : model_(model),
      kernel_(&kernel),
      rows_(std::ssize(rows)),
      columns_(columns),
      slices_(weight_slices(weight_codes.bits(), model.cell_bits, model.sign_pairs)),
      steps_(ceil_div(input_codes.bits(), model.dac_bits)),
      weight_base_(weight_base(weight_codes, model.sign_pairs)),
      input_base_(input_codes.low),
      column_sums_(columns),
      fineness_(model.program_noise + model.drift_seconds + model.wire_resistance > 0 ? kDigit * kDigit / 8
                                                                                      : 1),
      full_scale_(static_cast<double>(std::min(model.active_rows, model.subarray_rows) *
                                      ((1 << model.dac_bits) - 1) * ((1 << model.cell_bits) - 1))),
      range_(model.adc_range * full_scale_),
      adc_step_(1) {
  if (const auto bits = model.adc_bits)
    adc_step_ = std::max(
        1.0, range_ / std::max(1.0, std::exp2(static_cast<double>(*bits - (model.sign_pairs ? 1 : 0))) - 1));
  for (const int8_t* row : rows) {
    for (int64_t column = 0; column < columns; ++column) column_sums_[column] += row[column];
  }
  // Reads take the branches from 1 on.
  Programming programming{.errors = model.random.branch(0), .drift = model.random.branch(0).branch(0)};
  for (const Range subarray : pieces({0, rows_}, model.subarray_rows)) {
    for (const Range phase : pieces(subarray, model.active_rows))
      add_phase(std::span(rows).subspan(phase.begin, phase.size()), phase.begin, subarray.end - phase.end,
                programming);
  }
  if (programming.drifted > 0) drift_gain_ = programming.fresh / programming.drifted;
}

AnalogArray::Conductance AnalogArray::program_cell(int32_t level, Programming& programming) const {
  const auto top = static_cast<double>((1 << model_.cell_bits) - 1);
  // Every cell makes the same draws, so that one kind of error does not reshuffle another.
  const double luck = programming.errors.unit();
  const double noise = programming.errors.normal() * model_.program_noise * top;
  const double kept =
      model_.drift_seconds > 0 ? drift_factor(level / top, model_.drift_seconds, programming.drift) : 1;
  if (luck < model_.stuck_off) return {};
  if (luck >= 1 - model_.stuck_on) return {.fresh = top, .drifted = top};
  const double fresh = std::max(0.0, level + noise);
  return {.fresh = fresh, .drifted = fresh * kept};
}

/// Writes the conductance of one slice of a weight; with sign pairs, that of its twin after it.
void AnalogArray::program(int32_t weight, int64_t slice, Programming& programming, double* cells) const {
  const int32_t code = weight - weight_base_;
  const int32_t level = slice_level(std::abs(code), slice, slices_, model_.cell_bits);
  const Conductance positive = program_cell(code > 0 ? level : 0, programming);
  const Conductance negative =
      model_.sign_pairs ? program_cell(code < 0 ? level : 0, programming) : Conductance();
  cells[0] = positive.drifted;
  if (model_.sign_pairs) cells[1] = negative.drifted;
  programming.fresh += std::abs(positive.fresh - negative.fresh);
  programming.drifted += std::abs(positive.drifted - negative.drifted);
}

/// Each sub-array has wires of its own.
void AnalogArray::resist(std::vector<double>& cells, int64_t rows, int64_t idle_rows) const {
  const int64_t across = std::ssize(cells) / rows;
  // Conductances are in levels, so the wires' resistance is taken beside that of one level.
  const ArrayWires wires{.resistance = model_.wire_resistance / ((1 << model_.cell_bits) - 1),
                         .idle_rows = idle_rows};
  std::vector<double> part;
  for (const Range columns : pieces({0, across}, model_.subarray_cols)) {
    part.resize(rows * columns.size());
    for (int64_t row = 0; row < rows; ++row)
      std::copy_n(&cells[row * across + columns.begin], columns.size(), &part[row * columns.size()]);
    pass_through_wires(part, columns.size(), wires);
    for (int64_t row = 0; row < rows; ++row)
      std::copy_n(&part[row * columns.size()], columns.size(), &cells[row * across + columns.begin]);
  }
}

void AnalogArray::add_phase(std::span<const int8_t* const> rows, int64_t first_row, int64_t idle_rows,
                            Programming& programming) {
  const int64_t width = slices_ * columns_;
  const int64_t twins = model_.sign_pairs ? 2 : 1;
  // On the chip a weight's slices lie side by side. The products have all columns of one slice together.
  const auto place_of = [&](int64_t cell) {
    return (cell / width * width + cell % columns_ * slices_ + cell % width / columns_) * twins;
  };
  std::vector<int32_t> cells(rows.size() * width);
  std::vector<double> levels(cells.size() * twins);
  for (int64_t cell = 0; cell < std::ssize(cells); ++cell)
    program(rows[cell / width][cell % columns_], cell % width / columns_, programming,
            &levels[place_of(cell)]);
  if (model_.wire_resistance > 0) resist(levels, std::ssize(rows), idle_rows);
  const auto fine = [&](int64_t place) { return static_cast<int32_t>(rounded(levels[place] * fineness_)); };
  for (int64_t cell = 0; cell < std::ssize(cells); ++cell)
    cells[cell] = fine(place_of(cell)) - (model_.sign_pairs ? fine(place_of(cell) + 1) : 0);
  Phase& phase = phases_.emplace_back(Phase{.first_row = first_row, .rows = std::ssize(rows)});
  std::vector<int8_t> plane(cells.size());
  std::vector<const int8_t*> plane_rows;
  for (int64_t row = 0; row < phase.rows; ++row) plane_rows.push_back(&plane[row * width]);
  do {
    for (size_t i = 0; i < cells.size(); ++i) {
      plane[i] = static_cast<int8_t>(cells[i] % kDigit);
      cells[i] /= kDigit;
    }
    phase.planes.emplace_back(plane_rows, width);
  } while (std::ranges::any_of(cells, [](int32_t rest) { return rest != 0; }));
}

/// Applies every step of the inputs, and leaves the currents.
void AnalogArray::drive(const Phase& phase, const int8_t* inputs) {
  const int64_t stride = phase.planes[0].padded_rows();
  const int64_t width = phase.planes[0].padded_columns();
  const auto mask = static_cast<uint8_t>((1 << model_.dac_bits) - 1);
  const auto base = static_cast<uint8_t>(input_base_);
  digits_.resize(steps_ * stride);
  drives_.resize(steps_);
  products_.resize(steps_ * width);
  currents_.assign(steps_ * width, 0);
  inputs += phase.first_row;
  double worth = 1.0 / fineness_;
  for (const PackedWeights& plane : phase.planes) {
    // A kernel takes int8 and may overwrite it, so digits are less 128, and are made again for each plane.
    for (int64_t step = 0; step < steps_; ++step) {
      int8_t* const digits = &digits_[step * stride];
      const auto shift = static_cast<int>(step * model_.dac_bits);
      uint32_t squares = 0;
      for (int64_t row = 0, rows = phase.rows; row < rows; ++row) {
        const uint32_t digit = static_cast<uint8_t>(inputs[row] - base) >> shift & mask;
        squares += digit * digit;
        digits[row] = static_cast<int8_t>(digit ^ 0x80U);
      }
      drives_[step] = squares;
    }
    kernel_->multiply(plane, digits_.data(), steps_, products_.data());
    for (int64_t step = 0; step < steps_; ++step) {
      for (int64_t i = 0; i < width; ++i)
        currents_[step * width + i] += (products_[step * width + i] + 128.0 * plane.column_sums()[i]) * worth;
    }
    worth *= kDigit;
  }
}

void AnalogArray::convert(const Phase& phase, int64_t step, Random& random, AnalogCounts& counts) {
  const int64_t count = slices_ * columns_;
  counts.conversions += count;
  if (drives_[step] == 0) return;
  double* const currents = &currents_[step * phase.planes[0].padded_columns()];
  if (model_.read_noise > 0) {
    // The noises of all the cells that are driven add up to one.
    const double deviation = model_.read_noise * ((1 << model_.cell_bits) - 1) *
                             std::sqrt(static_cast<double>(drives_[step] * (model_.sign_pairs ? 2 : 1)));
    for (int64_t i = 0; i < count; ++i) currents[i] += deviation * random.normal();
  }
  const double top =
      model_.adc_bits || model_.adc_range < 1 ? std::floor(range_ / adc_step_ + 1e-9) : HUGE_VAL;
  double peak = 0;
  digitize(currents, count, {model_.sign_pairs ? -top : 0, top, 1 / adc_step_},
           static_cast<double>(1 << (step * model_.dac_bits)), totals_.data(), counts.clipped, peak);
  counts.peak = std::max(counts.peak, peak / full_scale_);
}

void AnalogArray::multiply(const int8_t* inputs, uint64_t number, std::span<int64_t> sums,
                           AnalogCounts& counts) {
  Random random = model_.random.branch(number + 1);
  totals_.assign(slices_ * columns_, 0);
  for (const Phase& phase : phases_) {
    drive(phase, inputs);
    for (int64_t step = 0; step < steps_; ++step) convert(phase, step, random, counts);
  }
  int64_t applied = 0;
  for (int64_t row = 0; row < rows_; ++row) applied += inputs[row] - input_base_;
  for (int64_t column = 0; column < columns_; ++column) {
    double total = 0;
    for (int64_t slice = 0; slice < slices_; ++slice)
      total += totals_[slice * columns_ + column] * (1 << (slice * model_.cell_bits));
    sums[column] = static_cast<int64_t>(rounded(total * adc_step_ * drift_gain_)) + weight_base_ * applied +
                   input_base_ * column_sums_[column];
  }
}

}  // namespace tilecast
