#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/config.hpp"
#include "harl/core/spaces/task_spec.hpp"

namespace harl {

struct Algorithm;

/// Where a frozen agent's weights come from.
struct FrozenSource {
  /// A run folder, and the agent of that run.
  std::filesystem::path run;
  int agent;
  bool best;
  /// Whether a run's config named it. That run then has a copy of the weights.
  bool has_copy;
};

/// An agent whose actor does not follow its team's algorithm and options.
struct AgentSetup {
  int agent;
  const Algorithm* algorithm;
  Config config;
  /// If set, it does not learn, and `config` has only the options of its network.
  std::optional<FrozenSource> frozen;
};

/// Agents that share a reward, an algorithm and its options.
struct TeamSetup {
  std::string name;
  /// In increasing order.
  std::vector<int> agents;
  const Algorithm* algorithm;
  Config config;
  std::vector<AgentSetup> exceptions;

  /// The agent's exception, or else the team's algorithm and options.
  AgentSetup setup_of(int agent) const;
};

/// The agents whose rewards add up to a team's: all its members, or one if the reward is shared.
std::vector<int> rewarded_agents(const TaskSpec& task, const TeamSetup& team);

/// The agents that a name or a list of names stands for, in increasing order. A name is an agent's,
/// one of `teams`, or a pattern such as "adversary_*". One that matches nothing is a ConfigError
/// that begins with `key`.
std::vector<int> select_agents(const Json& names, const TaskSpec& task,
                               std::span<const TeamSetup> teams, std::string_view key);

}  // namespace harl
