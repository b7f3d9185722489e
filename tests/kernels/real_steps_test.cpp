#include "kernels/real_steps.hpp"

#include <bit>
#include <cmath>

#include "kernels/attender.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

std::vector<int32_t> lanes_of(const std::vector<float>& reals) {
  std::vector<int32_t> lanes(reals.size());
  std::ranges::transform(reals, lanes.begin(), [](float x) { return std::bit_cast<int32_t>(x); });
  return lanes;
}

std::vector<float> reals_of(const std::vector<int32_t>& lanes) {
  std::vector<float> reals(lanes.size());
  std::ranges::transform(lanes, reals.begin(), [](int32_t x) { return std::bit_cast<float>(x); });
  return reals;
}

std::vector<float> after_step(const RealStep& step, const std::vector<float>& reals) {
  std::vector<int32_t> lanes = lanes_of(reals);
  apply_real_step(step, lanes, nullptr);
  return reals_of(lanes);
}

TEST(RealSteps, NormsWorkOnEachRunOfLanes) {
  EXPECT_THAT(after_step({.kind = RealKind::kNormalize, .width = 2, .epsilon = 3.5F}, {3, 4, 1, 0}),
              Pointwise(FloatNear(1e-6F), {0.75F, 1.0F, 0.5F, 0.0F}));
  EXPECT_THAT(after_step({.kind = RealKind::kStandardize, .width = 2}, {3, 7}), ElementsAre(-1, 1));
}

TEST(RealSteps, ASoftmaxFollowsTheExponentialAndGivesZerosWhereAllIsMasked) {
  for (int step = 0; step < 200; ++step) {
    const float x = -0.4F * static_cast<float>(step);
    const std::vector<float> shares = after_step({.kind = RealKind::kSoftmax, .width = 2}, {0, x});
    EXPECT_NEAR(shares[1] / shares[0] / std::exp(x), 1, 1e-5) << x;
  }
  EXPECT_THAT(after_step({.kind = RealKind::kSoftmax, .width = 2}, {-INFINITY, -INFINITY}),
              ElementsAre(0, 0));
}

TEST(RealSteps, ATokensScaleTravelsInCodesOfAnyWidth) {
  for (int64_t bits = 2; bits <= 8; ++bits) {
    const CodeRange codes = CodeRange::of(bits, true);
    std::vector<int32_t> lanes = lanes_of({-3, 1, 0});
    lanes.resize(3 + scale_lanes(codes));
    apply_real_step({.kind = RealKind::kRoundToken, .codes = codes, .width = 3}, lanes, nullptr);
    EXPECT_THAT(std::vector(lanes.begin(), lanes.begin() + 3),
                ElementsAre(-codes.high, std::lrint(codes.high / 3.0), 0));
    EXPECT_TRUE(std::ranges::all_of(lanes, [&](int32_t lane) { return codes.has(lane); }));
    EXPECT_EQ(token_scale(&lanes[3], codes), 3 / static_cast<float>(codes.high));
  }
}

TEST(Attender, WeighsTheValuesOfTheKeysThatAreShown) {
  const auto port = [](const std::vector<float>& reals) {
    PixelRing ring(1, Element::kFloat32, std::ssize(reals));
    std::memcpy(ring.at(0), reals.data(), reals.size() * sizeof(float));
    return ring;
  };
  // The scores are 0, ln 3 and a masked one, so the shares are a quarter and three quarters.
  const PixelRing queries = port({1});
  const PixelRing keys = port({0, 2, 50});
  const PixelRing values = port({-4, 4, 100});
  const PixelRing mask = port({1, 1, 0});
  std::vector<int32_t> lanes(1);
  Attender({.keys = 3, .scale = std::log(3.0F) / 2, .has_mask = true})
      .attend({&queries, &keys, &values, &mask}, 0, lanes.data());
  EXPECT_NEAR(reals_of(lanes)[0], 2, 1e-5);
}

}  // namespace
}  // namespace tilecast::test
