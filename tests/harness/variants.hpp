// Every network and head besides HARL's, for the tests that must hold of them all.
#pragma once

#include <string>
#include <vector>

#include "harl/core/spaces/space.hpp"
#include "tests/support/toy_game.hpp"

namespace harl::testing {

struct Variant {
  /// They choose an algorithm with one actor for all, and small sizes.
  std::string flags;
  Space action;
  bool can_fuse = true;

  /// `noisy_game` for three agents, who see entities of which some are absent.
  EnvironmentFactory game() const;
};

std::vector<Variant> variants();

/// Two values of the observer, which are its position; three things of three values; and two marks
/// of two values and a constant. A thing is at its first two values, and present by its third.
Space seen_entities();

/// A Box, a Discrete, and within a second Dict a MultiBinary and a MultiDiscrete.
Space mixed_action();

}  // namespace harl::testing
