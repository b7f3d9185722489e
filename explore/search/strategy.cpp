#include "explore/search/strategy.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "support/basics.hpp"

namespace tilecast {
namespace {

/// The budget is spent in this many batches. Each is screened for by kScreensPerChip times as many chips, and
/// as many again as all of those are screened before the first.
constexpr int64_t kBatches = 10;
constexpr int64_t kScreensPerChip = 4;
/// A smaller budget screens as much as this one does.
constexpr int64_t kLeastScreeningBudget = 8;
constexpr double kLeastSpread = 1e-3;

/// Below this, the normal distribution's tail is taken by its first term, since it would underflow.
constexpr double kFarTail = -6;

double log_density(double z) { return -z * z / 2 - std::log(2 * std::numbers::pi) / 2; }
double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// The logarithm of the expected improvement on `best`, times the chance that no limit is broken.
double log_worth(const std::vector<Guess>& guesses, std::optional<double> best) {
  const double spread = std::max(kLeastSpread, guesses[0].spread);
  const double lead = (guesses[0].mean - best.value_or(0)) / spread;
  double worth = guesses[0].mean;
  if (best)
    worth = std::log(spread) + (lead < kFarTail
                                    ? log_density(lead) - 2 * std::log(-lead)
                                    : std::log(lead * normal_below(lead) + std::exp(log_density(lead))));
  for (size_t limit = 1; limit < guesses.size(); ++limit) {
    const double room = guesses[limit].mean / std::max(kLeastSpread, guesses[limit].spread);
    worth += room < kFarTail ? log_density(room) - std::log(-room) : std::log(normal_below(room));
  }
  return worth;
}

Surrogate fitted(const std::vector<Features>& examples, const std::vector<double>& values, Random random,
                 bool prunes) {
  return prunes ? Surrogate::pruned(examples, values, random) : Surrogate(examples, values, random);
}

double log_excess(const std::vector<Guess>& guesses) {
  double excess = 0;
  for (size_t limit = 1; limit < guesses.size(); ++limit) excess += std::max(0.0, -guesses[limit].mean);
  return excess;
}

}  // namespace

int64_t Strategy::most_screened() const {
  return static_cast<int64_t>(std::min(
      grid_.size(), static_cast<double>(2 * kScreensPerChip * std::max(budget_, kLeastScreeningBudget))));
}

void Strategy::run(const Scorer& screen, const Scorer& simulate) {
  const int64_t most = most_screened();
  const auto screen_up_to = [&](int64_t total, int64_t rounds) {
    for (; rounds > 0; --rounds) {
      if (total > std::ssize(chips_))
        screen_new(screen, next_to_screen(ceil_div(total - std::ssize(chips_), rounds)));
    }
  };
  screen_new(screen,
             static_cast<double>(most) == grid_.size() ? grid_.all() : grid_.spread(most / 5, random_));
  screen_up_to(most / 2, kBatches / 2);
  const int64_t batch = ceil_div(budget_, kBatches);
  for (int64_t spent = 0; spent < budget_;) {
    const int64_t count = std::min(std::max<int64_t>(2, batch), budget_ - spent);
    screen_up_to(most / 2 + (most - most / 2) * (spent + count) / budget_, 1);
    std::vector<Picks> chosen = next_to_simulate(count);
    if (chosen.empty()) {
      screen_up_to(most, kBatches);
      chosen = next_to_simulate(count);
    }
    if (chosen.empty()) return;
    const std::vector<Scores> scores = simulate(chosen);
    for (size_t index = 0; index < chosen.size(); ++index) chips_[chosen[index]].simulated = scores[index];
    spent += std::ssize(chosen);
    correct_estimates();
  }
}

void Strategy::screen_new(const Scorer& screen, std::vector<Picks> chips) {
  std::erase_if(chips, [&](const Picks& picks) { return !chips_.try_emplace(picks).second; });
  if (chips.empty()) return;
  const std::vector<Scores> scores = screen(chips);
  for (size_t index = 0; index < chips.size(); ++index) chips_[chips[index]].estimated = scores[index];
  correct_estimates();
}

void Strategy::correct_estimates(bool prunes) {
  // The model errs most where it promises most, so its own objective is a feature too.
  const auto features = [&](const Picks& picks, const Chip& chip) {
    Features own = grid_.features(picks);
    own.push_back(chip.estimated.values[0]);
    return own;
  };
  for (auto& [picks, chip] : chips_) chip.expected.clear();
  for (size_t score = 0; score < doubts_.size(); ++score) {
    std::vector<Features> examples;
    std::vector<double> errors;
    for (const auto& [picks, chip] : chips_) {
      if (!chip.simulated || chip.simulated->values.empty()) continue;
      examples.push_back(features(picks, chip));
      errors.push_back(chip.simulated->values[score] - chip.estimated.values[score]);
    }
    const Surrogate error = fitted(examples, errors, random_.branch(score), prunes);
    const double doubt = doubts_[score] / std::sqrt(1 + static_cast<double>(errors.size()));
    for (auto& [picks, chip] : chips_) {
      if (chip.known().values.empty()) continue;
      const Guess off = chip.simulated ? Guess() : error.guess(features(picks, chip));
      chip.expected.push_back({chip.known().values[score] + off.mean, std::hypot(off.spread, doubt)});
    }
  }
}

Surrogate Strategy::surrogate_of(size_t score, bool prunes) {
  std::vector<Features> examples;
  std::vector<double> values;
  for (const auto& [picks, chip] : chips_) {
    if (chip.expected.empty()) continue;
    examples.push_back(grid_.features(picks));
    values.push_back(chip.expected[score].mean);
  }
  return fitted(examples, values, Random(random_.next()), prunes);
}

std::optional<double> Strategy::best_objective(bool must_be_simulated) const {
  std::optional<double> best;
  for (const auto& [picks, chip] : chips_) {
    if (chip.known().is_sound && (chip.simulated || !must_be_simulated) && log_excess(chip.expected) == 0)
      best = std::max(best.value_or(-HUGE_VAL), chip.expected[0].mean);
  }
  return best;
}

/// Unscreened chips: some from all over the space, and more that differ in a few keys from the best so far.
std::vector<Picks> Strategy::candidates() {
  constexpr int64_t kParents = 12;
  // An excess over a limit of 1% weighs as much as this many percent of the objective.
  constexpr double kExcessPrice = 3;
  const int64_t count = std::max<int64_t>(2000, 20 * budget_);
  std::vector<Offer> known;
  for (const auto& [picks, chip] : chips_) {
    if (chip.known().is_sound)
      known.push_back({picks, chip.expected[0].mean - kExcessPrice * log_excess(chip.expected)});
  }
  const std::vector<Picks> parents = take_best(known, kParents);
  std::vector<Picks> drawn = grid_.spread(parents.empty() ? count : count / 4, random_);
  while (std::ssize(drawn) < count) {
    Picks& child = drawn.emplace_back(parents[random_.below(random_.between(1, std::ssize(parents)))]);
    for (int64_t moves = random_.between(1, 4); moves > 0; --moves)
      grid_.move(child, random_.below(static_cast<int64_t>(grid_.axes())), random_);
  }
  std::set<Picks> seen;
  std::erase_if(drawn,
                [&](const Picks& picks) { return chips_.contains(picks) || !seen.insert(picks).second; });
  return drawn;
}

std::vector<Picks> Strategy::next_to_screen(int64_t count) {
  std::vector<Surrogate> surrogates;
  for (size_t score = 0; score < doubts_.size(); ++score) surrogates.push_back(surrogate_of(score));
  std::vector<Features> examples;
  std::vector<double> soundness;
  for (const auto& [picks, chip] : chips_) {
    examples.push_back(grid_.features(picks));
    soundness.push_back(chip.known().is_sound ? 1 : 0);
  }
  const Surrogate sound(examples, soundness, Random(random_.next()));
  const std::optional<double> best = best_objective(false);
  std::vector<Offer> offers;
  for (const Picks& picks : candidates()) {
    const Features features = grid_.features(picks);
    std::vector<Guess> guesses;
    for (const Surrogate& surrogate : surrogates) guesses.push_back(surrogate.guess(features));
    offers.push_back(
        {picks, log_worth(guesses, best) + 2 * std::log(std::clamp(sound.guess(features).mean, 0.01, 1.0))});
  }
  return take_best(std::move(offers), count);
}

std::vector<Picks> Strategy::next_to_simulate(int64_t count) const {
  const std::optional<double> best = best_objective(true);
  std::vector<Offer> offers;
  for (const auto& [picks, chip] : chips_) {
    if (!chip.simulated && chip.estimated.is_sound) offers.push_back({picks, log_worth(chip.expected, best)});
  }
  return take_best(std::move(offers), count);
}

/// A chip that is near to one that is taken would teach less, and loses some of its worth.
std::vector<Picks> Strategy::take_best(std::vector<Offer> offers, int64_t count) {
  std::vector<Picks> taken;
  while (std::ssize(taken) < count && !offers.empty()) {
    const auto best = std::ranges::max_element(offers, {}, &Offer::worth);
    taken.push_back(best->picks);
    offers.erase(best);
    for (Offer& offer : offers) {
      const int64_t apart = std::inner_product(offer.picks.begin(), offer.picks.end(), taken.back().begin(),
                                               int64_t{0}, std::plus<>(), std::not_equal_to<>());
      offer.worth -= std::exp2(static_cast<double>(-apart));
    }
  }
  return taken;
}

std::vector<double> Strategy::effects(size_t score) {
  constexpr int64_t kSamples = 512;
  correct_estimates(true);
  const Surrogate surrogate = surrogate_of(score, true);
  const std::vector<Picks> chips = grid_.spread(kSamples, random_);
  const std::vector<Picks> others = grid_.spread(kSamples, random_);
  std::vector<double> shares(grid_.axes());
  for (int64_t index = 0; index < kSamples; ++index) {
    const double own = surrogate.guess(grid_.features(chips[index])).mean;
    for (size_t axis = 0; axis < shares.size(); ++axis) {
      Picks changed = chips[index];
      changed[axis] = others[index][axis];
      shares[axis] += std::pow(surrogate.guess(grid_.features(changed)).mean - own, 2);
    }
  }
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = sum > kLeastSpread * kLeastSpread ? share / sum : 0;
  return shares;
}

}  // namespace tilecast
