#pragma once

#include <vector>

#include "harl/agents/roster.hpp"

namespace harl {

/// The network of an agent that learns or is frozen.
struct SavedActor {
  int index;
  const AgentSpec* agent;
  Config config;
  const Architecture* architecture;
  /// With the observation statistics, as in the agent's file in `models`.
  StoredArrays weights;
};

/// In the order of the agents, less the scripted ones. They point into the roster. A custom
/// network is a ConfigError.
std::vector<SavedActor> saved_actors(const Roster& roster);

}  // namespace harl
