#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config.hpp"
#include "harl/core/task_spec.hpp"

namespace harl {

struct Algorithm;

/// Agents that share a reward, an algorithm and its options.
struct TeamSetup {
  std::string name;
  /// In increasing order.
  std::vector<int> agents;
  const Algorithm* algorithm;
  Config config;
};

/// The agents whose rewards add up to a team's: all its members, or one if the reward is shared.
std::vector<int> rewarded_agents(const TaskSpec& task, const TeamSetup& team);

/// The agents that a name or a list of names stands for, in increasing order. A name is an agent's,
/// one of `teams`, or a pattern such as "adversary_*". One that matches nothing is a ConfigError
/// that begins with `key`.
std::vector<int> select_agents(const Json& names, const TaskSpec& task,
                               std::span<const TeamSetup> teams, std::string_view key);

}  // namespace harl
