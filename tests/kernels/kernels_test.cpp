#include "kernels/lanes.hpp"
#include "kernels/product.hpp"
#include "support/random.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// Every kernel that this CPU has, against the definition. `draw` gives each weight and input.
void expect_exact(int64_t rows, int64_t columns, int64_t count, const std::function<int64_t()>& draw) {
  std::vector<int8_t> weights(rows * columns);
  for (int8_t& weight : weights) weight = static_cast<int8_t>(draw());
  std::vector<const int8_t*> starts;
  for (int64_t row = 0; row < rows; ++row) starts.push_back(&weights[row * columns]);
  const PackedWeights packed(starts, columns);
  std::vector<int8_t> inputs(count * packed.padded_rows());
  for (int8_t& input : inputs) input = static_cast<int8_t>(draw());
  std::vector<int32_t> expected(count * packed.padded_columns());
  for (int64_t window = 0; window < count; ++window) {
    for (int64_t cell = 0; cell < rows * columns; ++cell) {
      expected[window * packed.padded_columns() + cell % columns] +=
          inputs[window * packed.padded_rows() + cell / columns] * weights[cell];
    }
  }
  for (const ProductKernel& kernel : product_kernels()) {
    std::vector<int8_t> scratch = inputs;
    std::vector<int32_t> sums(expected.size(), 7);
    kernel.multiply(packed, scratch.data(), count, sums.data());
    EXPECT_EQ(sums, expected) << kernel.name << ": " << count << " x " << rows << " x " << columns;
  }
}

TEST(Products, AreExactAtEverySize) {
  ASSERT_EQ(product_kernels().back().name, "portable");
  Random random(1);
  for (int trial = 0; trial < 120; ++trial) {
    expect_exact(random.between(1, 70), random.between(1, 280), random.between(1, 15),
                 [&] { return random.between(-128, 127); });
  }
}

TEST(Products, DoNotSaturateAtTheExtremes) {
  for (const int value : {-128, 127}) expect_exact(1280, 20, 3, [=] { return value; });
}

TEST(Lanes, RescaleRoundsHalfToEven) {
  std::vector<int32_t> values = {0, 2, 4, 1000};
  const std::vector<int32_t> bias(4, 1);
  const std::vector<float> halves(4, 0.5);
  const std::vector<float> zeros(4);
  lanes::rescale(values.data(), 4,
                 {.bias = bias.data(),
                  .multipliers = halves.data(),
                  .offsets = zeros.data(),
                  .zero = 10,
                  .low = -128,
                  .high = 127});
  EXPECT_THAT(values, ElementsAre(10, 12, 12, 127));
}

TEST(Lanes, RescaleIsTheSameVectorizedAndPortable) {
  Random random(2);
  for (int64_t count = 1; count < 100; ++count) {
    std::vector<int32_t> values;
    std::vector<int32_t> bias;
    std::vector<float> multipliers;
    for (int64_t i = 0; i < count; ++i) {
      values.push_back(static_cast<int32_t>(random.between(-3000, 3000)));
      bias.push_back(static_cast<int32_t>(random.between(-50, 50)));
      multipliers.push_back(i % 2 == 0 ? 0.0625F : static_cast<float>(random.unit() / 10));
    }
    std::vector<int32_t> portable = values;
    const lanes::FloatRescale by{.bias = bias.data(),
                                 .multipliers = multipliers.data(),
                                 .offsets = multipliers.data(),
                                 .zero = -3,
                                 .low = -100,
                                 .high = 127};
    lanes::rescale(values.data(), count, by);
    lanes::rescale_portable(portable.data(), count, by);
    EXPECT_EQ(values, portable);
  }
}

}  // namespace
}  // namespace tilecast::test
