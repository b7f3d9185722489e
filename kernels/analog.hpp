// A crossbar's read as currents and conversions. docs/analog.md has the model.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/analog_counts.hpp"
#include "ir/quantization.hpp"
#include "kernels/product.hpp"
#include "support/random.hpp"

namespace tilecast {

/// The keys of `tile.array` and `tile.analog`.
struct AnalogModel {
  int64_t cell_bits = 2;
  bool sign_pairs = false;
  int64_t dac_bits = 1;
  int64_t subarray_rows = 128;
  int64_t active_rows = 128;
  std::optional<int64_t> adc_bits;
  double adc_range = 1;
  double program_noise = 0;
  double read_noise = 0;
  double stuck_off = 0;
  double stuck_on = 0;
  double drift_seconds = 0;
  /// `wire_ohms` over `cell_ohms`.
  double wire_resistance = 0;
  int64_t subarray_cols = 128;
  Random random = Random(0);
};

/// Weights that are programmed into cells. Currents are summed in integers, so every CPU gives the same.
class AnalogArray {
 public:
  /// `rows` has a pointer to `columns` weights for each row.
  AnalogArray(const std::vector<const int8_t*>& rows, int64_t columns, CodeRange weight_codes,
              CodeRange input_codes, const AnalogModel& model, const ProductKernel& kernel);

  /// sums[columns] = inputs[rows] x weights, as read. `number` picks the read's noise.
  void multiply(const int8_t* inputs, uint64_t number, std::span<int64_t> sums, AnalogCounts& counts);

  int64_t column_sum(int64_t column) const { return column_sums_[column]; }

 private:
  /// Rows whose currents meet in one conversion. Its columns are each slice's in turn.
  struct Phase {
    int64_t first_row;
    int64_t rows;
    /// The conductances, in digits of base 128, lowest first.
    std::vector<PackedWeights> planes;
  };

  /// What carries over from one phase's programming to the next.
  struct Programming {
    Random errors;
    Random drift;
    /// The sums of the sizes of all slices, in levels.
    double fresh = 0;
    double drifted = 0;
  };
  /// In levels.
  struct Conductance {
    double fresh = 0;
    double drifted = 0;
  };

  Conductance program_cell(int32_t level, Programming& programming) const;
  void program(int32_t weight, int64_t slice, Programming& programming, double* cells) const;
  void resist(std::vector<double>& cells, int64_t rows, int64_t idle_rows) const;
  void add_phase(std::span<const int8_t* const> rows, int64_t first_row, int64_t idle_rows,
                 Programming& programming);
  void drive(const Phase& phase, const int8_t* inputs);
  void convert(const Phase& phase, int64_t step, Random& random, AnalogCounts& counts);

  AnalogModel model_;
  const ProductKernel* kernel_;
  int64_t rows_;
  int64_t columns_;
  int64_t slices_;
  int64_t steps_;
  /// Cells and DACs are given their codes less these. The periphery makes up for that exactly.
  int32_t weight_base_;
  int32_t input_base_;
  std::vector<int64_t> column_sums_;
  /// Conductances count in levels over this.
  int32_t fineness_;
  /// In levels: the greatest possible current, that at which the ADC clips, and the ADC's step.
  double full_scale_;
  double range_;
  double adc_step_;
  /// What the periphery multiplies sums by, to make up for the mean drift.
  double drift_gain_ = 1;
  std::vector<Phase> phases_;

  std::vector<int8_t> digits_;
  /// By step: the sum of the squares of its digits.
  std::vector<int64_t> drives_;
  std::vector<int32_t> products_;
  /// By step, slice and column, in levels.
  std::vector<double> currents_;
  /// By slice and column, in ADC steps.
  std::vector<double> totals_;
};

}  // namespace tilecast
