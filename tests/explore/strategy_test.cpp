// The search's choices, on made-up scores whose best chip is known.
#include "explore/search/strategy.hpp"

#include <cmath>
#include <set>

#include "support/basics.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// Six keys of ten values: a million chips. The pace is that of the slowest of three parts, and the fourth
/// key is the mesh. Two keys do nothing. The estimate knows nothing of the third part.
struct MadeUpSpace {
  static Grid grid() {
    return Grid(
        std::vector<std::vector<std::string>>(6, {"1", "2", "3", "4", "5", "6", "7", "8", "9", "10"}));
  }
  static Scores scores(const Picks& picks, bool is_simulated) {
    const auto key = [&](size_t axis) { return static_cast<double>(picks[axis] + 1); };
    const double pace = std::min({key(0) * key(3), 8 * key(1), is_simulated ? 10 + 6 * key(2) : HUGE_VAL});
    const double area = key(3) * (4 + key(0) + key(1) + key(2) / 2);
    if (picks[0] == 9) return {};
    return {{std::log(pace), std::log(100.5 / area)}, true};
  }
  static double pace_within_limit(const Picks& picks) {
    const Scores own = scores(picks, true);
    return own.is_sound && own.values[1] >= 0 ? std::exp(own.values[0]) : 0;
  }

  std::vector<Picks> search(Strategy& strategy) {
    std::vector<Picks> simulated;
    const auto scorer = [&](bool is_simulated) {
      return [&, is_simulated](const std::vector<Picks>& chips) {
        std::vector<Scores> all;
        for (const Picks& picks : chips) all.push_back(scores(picks, is_simulated));
        extend(is_simulated ? simulated : screened, chips);
        return all;
      };
    };
    strategy.run(scorer(false), scorer(true));
    return simulated;
  }
  std::vector<Picks> screened;
};

TEST(Strategy, FindsNearlyTheBestOfAMillionChipsInThirtySimulations) {
  double best = 0;
  for (int64_t number = 0; number < 10000; ++number)
    best = std::max(best, MadeUpSpace::pace_within_limit(
                              {number % 10, number / 10 % 10, number / 100 % 10, number / 1000, 0, 0}));
  for (const uint64_t seed : {0, 1, 2}) {
    MadeUpSpace space;
    Strategy strategy(MadeUpSpace::grid(), {0.15, 0}, 30, seed);
    const std::vector<Picks> simulated = space.search(strategy);
    EXPECT_EQ(std::set(simulated.begin(), simulated.end()).size(), 30);
    EXPECT_EQ(std::set(space.screened.begin(), space.screened.end()).size(), space.screened.size());
    EXPECT_LE(std::ssize(space.screened), strategy.most_screened());
    double found = 0;
    for (const Picks& picks : simulated) {
      EXPECT_NE(picks[0], 9) << "a chip that could not be screened was simulated";
      found = std::max(found, MadeUpSpace::pace_within_limit(picks));
    }
    EXPECT_GE(found, 0.95 * best) << seed;
    const std::vector<double> effects = strategy.effects(0);
    EXPECT_GT(std::min(effects[0], effects[3]), 0.2);
    EXPECT_LT(std::max(effects[4], effects[5]), 0.03);
  }
}

TEST(Strategy, GoesByItsSeed) {
  const auto chosen = [](uint64_t seed) {
    Strategy strategy(MadeUpSpace::grid(), {0.15, 0}, 2, seed);
    return MadeUpSpace().search(strategy);
  };
  EXPECT_EQ(chosen(1), chosen(1));
  EXPECT_NE(chosen(1), chosen(2));
}

TEST(Grid, OrdersNumbersAndMeshesButNotWords) {
  const Grid grid({{"8", "2", "4"}, {"4x4", "2x3", "10x1"}, {"snake", "zigzag", "anneal"}});
  EXPECT_THAT(grid.features({0, 2, 1}), ElementsAre(1, 0.5, 0, 1, 0));
  EXPECT_EQ(grid.all().size(), 27);
}

}  // namespace
}  // namespace tilecast::test
