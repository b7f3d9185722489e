#include "explore/search/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tilecast {

Surrogate::Surrogate(const std::vector<Features>& examples, const std::vector<double>& values,
                     Random random) {
  constexpr size_t kMembers = 32;
  while (!examples.empty() && members_.size() < kMembers) {
    std::vector<Example> drawn;
    while (drawn.size() < examples.size()) {
      const int64_t index = random.below(std::ssize(examples));
      drawn.push_back({&examples[index], values[index]});
    }
    Member& member = members_.emplace_back();
    fit_line(member, drawn);
    member.tree.emplace_back();
    grow(member.tree, 0, drawn, random);
  }
}

Surrogate Surrogate::pruned(std::vector<Features> examples, const std::vector<double>& values,
                            Random random) {
  constexpr size_t kFolds = 4;
  // Fewer could never show a rise beyond chance.
  constexpr size_t kLeastExamples = 24;
  if (examples.size() < kLeastExamples) return {examples, values, random};
  const auto held_out_errors = [&](const std::vector<Features>& all) {
    std::vector<double> errors(all.size());
    for (size_t fold = 0; fold < kFolds; ++fold) {
      std::vector<Features> kept;
      std::vector<double> kept_values;
      for (size_t index = 0; index < all.size(); ++index) {
        if (index % kFolds == fold) continue;
        kept.push_back(all[index]);
        kept_values.push_back(values[index]);
      }
      const Surrogate surrogate(kept, kept_values, random);
      for (size_t index = fold; index < all.size(); index += kFolds)
        errors[index] = std::abs(surrogate.guess(all[index]).mean - values[index]);
    }
    return errors;
  };
  std::vector<double> errors = held_out_errors(examples);
  for (size_t feature = examples.front().size(); feature-- > 0;) {
    std::vector<Features> without = examples;
    for (Features& example : without) example[feature] = 0;
    std::vector<double> then = held_out_errors(without);
    double rise = 0;
    double squares = 0;
    for (size_t index = 0; index < errors.size(); ++index) {
      rise += then[index] - errors[index];
      squares += std::pow(then[index] - errors[index], 2);
    }
    // Chance seldom gives a rise of two standard errors.
    if (rise > 2 * std::sqrt(squares)) continue;
    examples = std::move(without);
    errors = std::move(then);
  }
  return {examples, values, random};
}

/// By coordinate descent. Each example keeps what the line leaves of its value.
void Surrogate::fit_line(Member& member, std::vector<Example>& examples) {
  constexpr double kRidge = 0.5;
  constexpr int kSweeps = 8;
  const auto count = static_cast<double>(examples.size());
  for (const Example& example : examples) member.intercept += example.rest / count;
  for (Example& example : examples) example.rest -= member.intercept;
  member.slopes.resize(examples.front().features->size());
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t feature = 0; feature < member.slopes.size(); ++feature) {
      double mean = 0;
      for (const Example& example : examples) mean += (*example.features)[feature] / count;
      double along = -kRidge * member.slopes[feature];
      double square = kRidge;
      for (const Example& example : examples) {
        const double offset = (*example.features)[feature] - mean;
        along += offset * example.rest;
        square += offset * offset;
      }
      const double step = along / square;
      member.slopes[feature] += step;
      member.intercept -= step * mean;
      for (Example& example : examples) example.rest -= step * ((*example.features)[feature] - mean);
    }
  }
}

/// Each feature offers one cut at random, and the one that explains most is taken.
void Surrogate::grow(std::vector<Node>& tree, size_t node, std::span<Example> examples, Random& random) {
  constexpr double kLeastExplained = 1e-9;
  const auto count = static_cast<double>(examples.size());
  double mean = 0;
  for (const Example& example : examples) mean += example.rest / count;
  Node best{.threshold = mean};
  double most = kLeastExplained;
  for (size_t feature = 0; feature < examples.front().features->size(); ++feature) {
    const auto value = [&](const Example& example) { return (*example.features)[feature]; };
    const auto [low, high] = std::ranges::minmax(examples, {}, value);
    const double threshold = std::lerp(value(low), value(high), random.unit());
    double below = 0;
    double sum = 0;
    for (const Example& example : examples) {
      below += value(example) <= threshold ? 1 : 0;
      sum += value(example) <= threshold ? example.rest - mean : 0;
    }
    const double explained = below < count ? sum * sum * count / (below * (count - below)) : 0;
    if (explained <= most) continue;
    most = explained;
    best = {.feature = feature, .threshold = threshold, .children = tree.size()};
  }
  tree[node] = best;
  if (best.children == 0) return;
  tree.resize(tree.size() + 2);
  const auto above = std::stable_partition(examples.begin(), examples.end(), [&](const Example& example) {
    return (*example.features)[best.feature] <= best.threshold;
  });
  grow(tree, best.children, {examples.begin(), above}, random);
  grow(tree, best.children + 1, {above, examples.end()}, random);
}

Guess Surrogate::guess(const Features& features) const {
  double sum = 0;
  double squares = 0;
  for (const Member& member : members_) {
    const Node* node = member.tree.data();
    while (node->children != 0)
      node = &member.tree[node->children + (features[node->feature] <= node->threshold ? 0 : 1)];
    const double value = std::inner_product(features.begin(), features.end(), member.slopes.begin(),
                                            member.intercept + node->threshold);
    sum += value;
    squares += value * value;
  }
  const double count = std::max(1.0, static_cast<double>(members_.size()));
  return {sum / count, std::sqrt(std::max(0.0, squares / count - sum * sum / (count * count)))};
}

}  // namespace tilecast
