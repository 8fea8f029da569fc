#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harl/core/spaces/space.hpp"

namespace harl {

struct AgentSpec {
  std::string name;
  Space observation;
  Space action;
  /// Whether the environment says at each step which actions are available.
  bool has_action_mask = false;
  std::string team = "team";
};

/// All that a learner needs to know of an environment.
struct TaskSpec {
  /// Names the task and its version in run folders and reports, as "simple_spread_v2-discrete".
  std::string name;
  std::vector<AgentSpec> agents;
  /// The global state. Without one, the critic sees the agents' observations joined.
  std::optional<Space> state;
  /// Whether each agent has its own view of the state, all in the one space.
  bool state_per_agent = false;
  /// Whether each agent's reward already is its team's. Otherwise a team's reward is their sum.
  bool rewards_are_shared = false;
  /// The names of the metrics that the environment reports at the end of an episode.
  std::vector<std::string> statistics;
  /// Whether `step` gets Box actions as they were sampled, also beyond their bounds.
  bool takes_unclipped_actions = false;

  int agent_count() const { return static_cast<int>(agents.size()); }
  std::vector<std::string> agent_names() const;
  /// `state`, or else the space of the joined observations.
  Space state_space() const;
};

}  // namespace harl
