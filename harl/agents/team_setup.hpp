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
  /// That of a checkpoint or a snapshot, in place of the latest weights.
  std::optional<int64_t> step{};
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
  /// Under self-play with one policy for all seats, the team is made of sides that play against
  /// each other, each for its own reward. Otherwise this is empty.
  std::vector<std::vector<int>> sides{};
  /// Whether guests take some of its seats beside agents that learn.
  bool has_partners = false;

  /// The agent's side, or else the whole team.
  const std::vector<int>& side_of(int agent) const;

  /// The agent's exception, or else the team's algorithm and options.
  AgentSetup setup_of(int agent) const;
};

/// The agents whose rewards add up to a side's: all its members, or one if the reward is shared.
std::vector<int> rewarded_agents(const TaskSpec& task, const std::vector<int>& side);
/// The same for a team, or for the first of its sides.
std::vector<int> rewarded_agents(const TaskSpec& task, const TeamSetup& team);
/// Those whose rewards an agent of the team learns from, as `reward_mode` says.
std::vector<int> agents_rewarding(int agent, const TaskSpec& task, const TeamSetup& team);

/// Those who have a reward of their own: each team, or each of its sides.
std::vector<std::vector<int>> rival_sides(std::span<const TeamSetup> teams);

/// The agents that a name or a list of names stands for, in increasing order. A name is an agent's,
/// one of `teams`, or a pattern such as "adversary_*". One that matches nothing is a ConfigError
/// that begins with `key`.
std::vector<int> select_agents(const Json& names, const TaskSpec& task,
                               std::span<const TeamSetup> teams, std::string_view key);

}  // namespace harl
