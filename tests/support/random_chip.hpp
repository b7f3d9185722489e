#pragma once

#include "arch/arch.hpp"
#include "support/random.hpp"

namespace tilecast::test {

/// A small chip for property tests, with every key drawn at random.
Arch random_chip(Random& random);

}  // namespace tilecast::test
