#pragma once

#include <map>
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

/// Agents that seem to play against each other, though their environment makes one team of them.
struct Rivalry {
  struct Side {
    std::string name;
    std::vector<int> agents;
  };

  /// What shows it, as a clause.
  std::string evidence;
  std::vector<Side> sides;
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
  std::optional<Rivalry> rivalry{};
  /// What a user should know of how the environment is read, as a sentence each.
  std::vector<std::string> warnings{};
  /// What the options that can be `auto` have come to, by name. Reports tell tasks apart by these.
  std::map<std::string, std::string> settled_options{};
  /// Whether one call steps all the copies, which one thread must then do.
  bool steps_as_one_batch = false;
  /// If `pad_agents` has widened the agents, those of the environment itself.
  std::vector<AgentSpec> unpadded_agents{};
  /// What an environment in Python has told of itself, as JSON.
  std::string description{};
  /// Whether `Environment::is_absent` is to be asked, though the game runs in this process.
  bool has_absent_agents = false;
  /// Whether no observation or state can hold a NaN or an infinity, so that none is searched.
  bool observations_are_finite = false;
  /// Whether agents take turns. `Environment::is_absent` then holds for all but those who move
  /// next.
  bool takes_turns = false;

  int agent_count() const { return static_cast<int>(agents.size()); }
  std::vector<std::string> agent_names() const;
  bool may_lack_agents() const { return has_absent_agents || takes_turns; }
  /// `state`, or else the space of the joined observations, each of which is an entity.
  Space state_space() const;
};

}  // namespace harl
