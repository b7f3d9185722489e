#include "kernels/analog.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "kernels/cell_physics.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

constexpr CodeRange kTwoBits{0, 3};

/// The sums of `columns` columns whose weights are all `weight`, in as many rows as there are inputs.
std::vector<int64_t> read(const AnalogModel& model, const std::vector<int8_t>& inputs, int8_t weight,
                          AnalogCounts& counts, int64_t columns = 1, uint64_t number = 0) {
  const std::vector<int8_t> row(columns, weight);
  AnalogArray array(std::vector(inputs.size(), row.data()), columns, kTwoBits, kTwoBits, model,
                    chosen_kernel());
  std::vector<int64_t> sums(columns);
  array.multiply(inputs.data(), number, sums, counts);
  return sums;
}

std::pair<double, double> mean_and_deviation(const std::vector<int64_t>& sums) {
  double sum = 0;
  double squares = 0;
  for (const int64_t one : sums) {
    sum += static_cast<double>(one);
    squares += static_cast<double>(one * one);
  }
  const double mean = sum / static_cast<double>(sums.size());
  return {mean, std::sqrt(squares / static_cast<double>(sums.size()) - mean * mean)};
}

TEST(Analog, RoundsAndClipsEachStepsCurrent) {
  // Four rows of 2-bit cells give at most 12. The inputs' low bits draw 3 x 3 = 9, and their high bits 3.
  AnalogModel model{.subarray_rows = 4, .active_rows = 4};
  const std::vector<int8_t> inputs = {1, 1, 3, 0};
  AnalogCounts counts;
  EXPECT_THAT(read(model, inputs, 3, counts), ElementsAre(9 + 2 * 3));
  // Two bits have steps of 4.
  model.adc_bits = 2;
  EXPECT_THAT(read(model, inputs, 3, counts), ElementsAre(8 + 2 * 4));
  EXPECT_EQ(counts.clipped, 0);
  // Over a quarter of the range they have steps of 1, and stop at 3.
  model.adc_range = 0.25;
  EXPECT_THAT(read(model, inputs, 3, counts), ElementsAre(3 + 2 * 3));
  EXPECT_EQ(std::tuple(counts.conversions, counts.clipped, counts.peak), std::tuple(6, 1, 0.75));
}

TEST(Analog, NoiseAndStuckCellsHaveTheSizesAskedFor) {
  // 100 cells at level 2, each with a deviation of 0.1 x 3, add up to 200 with a deviation of 3.
  const std::vector<int8_t> ones(100, 1);
  AnalogCounts counts;
  for (const AnalogModel& model : {AnalogModel{.program_noise = 0.1}, AnalogModel{.read_noise = 0.1}}) {
    const auto [mean, deviation] = mean_and_deviation(read(model, ones, 2, counts, 4000));
    EXPECT_NEAR(mean, 200, 0.2);
    EXPECT_NEAR(deviation, 3, 0.15);
    EXPECT_EQ(read(model, ones, 2, counts, 9, 0) == read(model, ones, 2, counts, 9, 1),
              model.read_noise == 0);
  }
  // 20 cells at 0, 10 at 3 and 70 at 2.
  EXPECT_NEAR(mean_and_deviation(read({.stuck_off = 0.2, .stuck_on = 0.1}, ones, 2, counts, 4000)).first, 170,
              0.5);
}

TEST(Analog, CellsDriftAsInAihwkit) {
  // The mean and deviation of what aihwkit 1.2.0's PCMLikeNoiseModel keeps, after an hour and a year.
  for (const auto& [target, seconds, mean, deviation] :
       {std::array{1 / 15.0, 3600.0, 0.7148, 0.1021}, std::array{1 / 3.0, 3600.0, 0.7758, 0.0323},
        std::array{1 / 15.0, 31536000.0, 0.4175, 0.1657}, std::array{1.0, 31536000.0, 0.5002, 0.0573}}) {
    Random random(1);
    std::vector<int64_t> millionths(40000);
    for (int64_t& kept : millionths) kept = std::llround(1e6 * drift_factor(target, seconds, random));
    EXPECT_NEAR(mean_and_deviation(millionths).first / 1e6, mean, 0.01 * mean);
    EXPECT_NEAR(mean_and_deviation(millionths).second / 1e6, deviation, 0.03 * deviation);
  }
}

TEST(Analog, OneGainMakesUpForTheMeanDrift) {
  // 100 cells at level 3 each keep 0.5002 of it after a year, give or take 0.0573.
  AnalogCounts counts;
  const auto [mean, deviation] =
      mean_and_deviation(read({.drift_seconds = 31536000}, std::vector<int8_t>(100, 1), 3, counts, 4000));
  EXPECT_NEAR(mean, 300, 0.3);
  EXPECT_NEAR(deviation, 3 * std::sqrt(100) * 0.0573 / 0.5002, 0.2);
}

TEST(Analog, WiresLoseWhatCrossSimFinds) {
  constexpr int64_t kSide = 128;
  std::vector<int8_t> weights;
  for (int64_t row = 0; row < kSide; ++row) {
    for (int64_t column = 0; column < kSide; ++column)
      weights.push_back(static_cast<int8_t>((7 * row + 13 * column + row * column / 5) % 4));
  }
  std::vector<const int8_t*> rows(kSide);
  for (int64_t row = 0; row < kSide; ++row) rows[row] = &weights[row * kSide];
  // Four columns' currents from the circuit solver of CrossSim (commit 0a2eb1e), for cells of 40,000 ohms.
  const auto spread = [](int64_t row) { return row % 3 > 0; };
  const std::vector<std::tuple<double, bool (*)(int64_t), std::array<double, 4>>> solved = {
      {0.5, spread, {124.64, 113.26, 121.93, 124.81}},
      {2.5, spread, {110.24, 93.14, 93.48, 93.58}},
      {10, spread, {79.51, 57.87, 49.77, 47.12}},
      {10, [](int64_t row) { return row < 20; }, {13.56, 10.96, 9.65, 9.6}},
      {10, [](int64_t row) { return row >= 90; }, {47.16, 31.53, 24.89, 24.25}}};
  for (const auto& [ohms, is_driven, currents] : solved) {
    std::vector<int8_t> inputs(kSide);
    for (int64_t row = 0; row < kSide; ++row) inputs[row] = is_driven(row) ? 1 : 0;
    AnalogArray array(rows, kSide, kTwoBits, kTwoBits, {.wire_resistance = ohms / 40000}, chosen_kernel());
    std::vector<int64_t> sums(kSide);
    AnalogCounts counts;
    array.multiply(inputs.data(), 0, sums, counts);
    size_t next = 0;
    // The ADC rounds to a level.
    for (const int64_t column : {0, 41, 86, 127}) {
      const double current = currents.at(next++);
      EXPECT_NEAR(static_cast<double>(sums[column]), current, 0.5 + 0.01 * current) << ohms;
    }
  }
}

TEST(Analog, RunReportsErrorAndClippingAndRepeatsBySeed) {
  const Scratch scratch;
  const auto result = [&](const std::string& analog, const std::string& mesh = "auto") {
    const Finished done = tilecast({"run", "--frames", "2", "--verify", "--set", "tile.analog=" + analog,
                                    "--set", "mesh=" + mesh, "-o", scratch / "out"});
    EXPECT_EQ(done.status, 0) << done.err;
    return nlohmann::json::parse(contents(scratch / "out/result.json"))["analog"];
  };
  const nlohmann::json ideal = result("on");
  EXPECT_EQ(ideal["outputs"]["scores"]["largest_error"], 0);
  // 2 frames of 28 x 28 windows, in 8 steps, over 32 columns of 4 slices.
  EXPECT_EQ(ideal["crossbars"]["0,0,0,0"]["conversions"], 2 * 784 * 8 * 32 * 4);
  EXPECT_EQ(ideal["crossbars"]["1,0,0,0"]["clipped"], 0);
  EXPECT_GT(result("{adc_range: 0.05}")["crossbars"]["1,0,0,0"]["clipped"], 0);
  const nlohmann::json noisy = result("{read_noise: 0.02, program_noise: 0.02}");
  EXPECT_GT(noisy["outputs"]["scores"]["largest_error"], 0);
  EXPECT_EQ(result("{read_noise: 0.02, program_noise: 0.02}", "2x2")["outputs"], noisy["outputs"]);
  EXPECT_NE(result("{read_noise: 0.02, program_noise: 0.02, seed: 1}")["outputs"], noisy["outputs"]);
  for (const char* error : {"{drift_seconds: 3600}", "{wire_ohms: 1}"}) {
    EXPECT_GT(result(error)["outputs"]["scores"]["largest_error"], 0);
    EXPECT_EQ(result(error, "2x2")["outputs"], result(error)["outputs"]);
  }
  EXPECT_TRUE(result("off").is_null());
}

}  // namespace
}  // namespace tilecast::test
