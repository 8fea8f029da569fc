#pragma once

#include <iosfwd>
#include <string>

#include "runners/evaluate/policy.hpp"

namespace harl {

struct PersonsSeat {
  int agent;
  /// Whether the policy samples its actions.
  bool sampled;
  std::istream& input;
  std::ostream& output;
};

/// Plays games of turns between a person and a policy, until `games` are over or the person leaves.
/// A task that a person cannot play is a ConfigError.
void play_with_person(Policy& policy, const PersonsSeat& seat, int games);

}  // namespace harl
