// Guesses a figure of any chip from those of a few, and says how sure it is.
#pragma once

#include <span>
#include <vector>

#include "support/random.hpp"

namespace tilecast {

using Features = std::vector<double>;

struct Guess {
  double mean = 0;
  double spread = 0;
};

/// Each member is fitted to its own resampling of the examples. It is a ridge regression, since the logarithm
/// of a figure is nearly linear in those of the keys, and then a randomized tree (Geurts, Ernst and Wehenkel,
/// 2006) for the steps and plateaus that the line leaves.
class Surrogate {
 public:
  /// Without examples, it guesses 0 with no spread. Features should span about 1.
  Surrogate(const std::vector<Features>& examples, const std::vector<double>& values, Random random);

  /// The same, but blind to each feature without which it guesses held-out examples about as well. It is
  /// slower,
  /// and takes no chance likeness for an effect.
  static Surrogate pruned(std::vector<Features> examples, const std::vector<double>& values, Random random);

  Guess guess(const Features& features) const;

 private:
  struct Node {
    size_t feature = 0;
    /// In a leaf, its value.
    double threshold = 0;
    /// The first of its two children, or 0 in a leaf.
    size_t children = 0;
  };
  struct Member {
    double intercept = 0;
    std::vector<double> slopes;
    std::vector<Node> tree;
  };
  struct Example {
    const Features* features;
    double rest;
  };

  static void fit_line(Member& member, std::vector<Example>& examples);
  static void grow(std::vector<Node>& tree, size_t node, std::span<Example> examples, Random& random);

  std::vector<Member> members_;
};

}  // namespace tilecast
