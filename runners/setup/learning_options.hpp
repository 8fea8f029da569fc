// An actor reads its options when it is made, before it is known what it is made for. These take
// back the reads that turn out to have no effect, so that a user who sets such an option is told.
#pragma once

#include <span>

#include "harl/agents/team_setup.hpp"

namespace harl {

/// For networks whose weights have all been loaded.
void forget_options_of_first_weights(std::span<const TeamSetup> teams);

/// For actors that are loaded only to play.
void forget_options_of_learning(std::span<const TeamSetup> teams);

}  // namespace harl
