#include "ir/quantization.hpp"
#include "ir/step.hpp"
#include "support/text.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

TEST(Quantization, RoundsHalfToEvenAndSaturates) {
  const Tensor codes = quantize(floats({6}, {1, 3, 5, -1, 1000, -1000}), {DType::kUint8, {2}, {10}});
  EXPECT_THAT(codes.to<int32_t>(), ElementsAre(10, 12, 12, 10, 255, 0));
}

TEST(Quantization, ScalesEachChannelByItself) {
  const Tensor codes = Tensor::from<int32_t>(DType::kInt8, {2, 2}, {1, 2, 3, 4});
  EXPECT_THAT(dequantize(codes, {DType::kInt8, {1, 10}, {0, 1}, 1}, DType::kFloat32).to<float>(),
              ElementsAre(1, 10, 3, 30));
}

TEST(Half, FollowsIeee754) {
  EXPECT_EQ(Half(1).bits, 0x3c00);
  EXPECT_EQ(Half(65504).bits, 0x7bff);
  EXPECT_EQ(Half(65520).bits, 0x7c00);
  EXPECT_EQ(Half(0x1p-24).bits, 1);
  EXPECT_EQ(static_cast<double>(Half(2049)), 2048);
  EXPECT_EQ(static_cast<double>(Half(2051)), 2052);
}

TEST(FixedPoint, IsAMantissaAndAShiftThatRoundHalfToEven) {
  const FixedPoint quarter(0.25);
  EXPECT_EQ(quarter.mantissa, 1 << 30);
  EXPECT_EQ(quarter.shift, 32);
  EXPECT_THAT((Shape{quarter.apply(2), quarter.apply(6), quarter.apply(-2), quarter.apply(-7)}),
              ElementsAre(0, 2, 0, -2));
  EXPECT_EQ(FixedPoint(0.5, 1).apply(3), 2);
}

TEST(Window, SkipsThePixelsThatAStrideNeverReads) {
  const WindowReach reach = reach_of({1, {}, {.input = 5, .output = 3, .kernel = 1, .stride = 2}});
  EXPECT_THAT(reach.needed, ElementsAre(1, 3, 5));
  EXPECT_THAT(reach.read, ElementsAre(true, false, true, false, true));
}

TEST(Window, HoldsWhatLaterWindowsRead) {
  const WindowReach reach = reach_of(
      {1,
       {},
       {.input = 4, .output = 4, .kernel = 3, .stride = 1, .dilation = 1, .pad_before = 1, .pad_after = 1}});
  EXPECT_THAT(reach.needed, ElementsAre(2, 3, 4, 4));
  EXPECT_THAT(reach.oldest, ElementsAre(0, 0, 1, 2, 4));
}

TEST(Shape, RefusesATensorPastTheLimit) {
  EXPECT_THAT(refusal([] { element_count({1 << 20, 1 << 20, 1 << 30}); }), HasSubstr("limit"));
}

TEST(Text, ReadsWell) {
  EXPECT_EQ(with_si_prefix(1814073344), "1.81 G");
  EXPECT_EQ(with_commas(-1234567), "-1,234,567");
  EXPECT_EQ(printable("a\033[2Jb\xff"), "a\\x1b[2Jb\\xff");
}

}  // namespace
}  // namespace tilecast::test
