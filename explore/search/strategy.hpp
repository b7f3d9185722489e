// Chooses which chips to screen and which to simulate. It knows only scores, so a test can make them up.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "explore/search/grid.hpp"

namespace tilecast {

/// What a chip gives, as logarithms in which more is better.
struct Scores {
  /// The objective, and then the room under each limit, which is negative beyond it. It is empty if the chip
  /// could not run. An estimate has 0 for what it cannot tell.
  std::vector<double> values;
  /// It ran, and has no problem.
  bool is_sound = false;
};

using Scorer = std::function<std::vector<Scores>(const std::vector<Picks>& chips)>;

/// The performance model screens many chips, and a surrogate of its scores says where to screen next. A
/// second surrogate learns from the simulations how far the model errs. Both choose by the expected
/// improvement, times the chance of being within the limits (Schonlau, Welch and Jones, 1998).
class Strategy {
 public:
  /// `doubts` has, for each score, how far its estimate may be off before any chip is simulated.
  Strategy(Grid grid, std::vector<double> doubts, int64_t budget, uint64_t seed)
      : grid_(std::move(grid)), doubts_(std::move(doubts)), budget_(budget), random_(seed) {}

  /// Only a chip that was screened as sound is simulated. The batches do not depend on the number of workers.
  void run(const Scorer& screen, const Scorer& simulate);

  int64_t most_screened() const;
  /// For each axis, its share of that score's variance over the whole space (Sobol's total effect).
  std::vector<double> effects(size_t score);

 private:
  struct Chip {
    Scores estimated;
    std::optional<Scores> simulated;
    /// For each score: the simulation's, or else the estimate with what the simulations have taught.
    std::vector<Guess> expected;

    const Scores& known() const { return simulated ? *simulated : estimated; }
  };
  struct Offer {
    Picks picks;
    double worth = 0;
  };

  void screen_new(const Scorer& screen, std::vector<Picks> chips);
  void correct_estimates(bool prunes = false);
  Surrogate surrogate_of(size_t score, bool prunes = false);
  std::vector<Picks> candidates();
  std::vector<Picks> next_to_screen(int64_t count);
  std::vector<Picks> next_to_simulate(int64_t count) const;
  std::optional<double> best_objective(bool must_be_simulated) const;
  static std::vector<Picks> take_best(std::vector<Offer> offers, int64_t count);

  Grid grid_;
  std::vector<double> doubts_;
  int64_t budget_;
  Random random_;
  std::map<Picks, Chip> chips_;
};

}  // namespace tilecast
