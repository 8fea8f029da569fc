#pragma once

#include <array>

#include "envs/environment.hpp"

namespace harl::testing {

/// A game of turns for the agents a and b, whose seven moves come in this order.
constexpr std::array kRelayMovers = {0, 1, 1, 0, 1, 0, 0};

struct Relay {
  enum class Pay {
    /// Move i, from 0, gives a i + 1 and b -(i + 1) / 2. With the cue 1, the last gives both 4
    /// more.
    kByMove,
    /// A move earns its mover 1 if its action is the cue.
    kByAnswer,
    /// Each move earns its mover 1.
    kAlways,
  };

  /// An agent observes whether the move is its own, the move one-hot, and the cue, which is 0 or 1.
  EnvironmentFactory factory() const;

  Pay pay = Pay::kByMove;
  /// Whether an agent sees the cue only on its first turn.
  bool hides_cue = false;
  /// Whether a time limit ends the episodes. Nothing is then observed but a constant.
  bool is_cut = false;
  bool are_rivals = false;
};

}  // namespace harl::testing
