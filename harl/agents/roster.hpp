#pragma once

#include <memory>
#include <vector>

#include "harl/agents/on_policy_base.hpp"
#include "harl/agents/team_setup.hpp"

namespace harl {

/// Agents that share one actor's weights.
struct ActorGroup {
  std::shared_ptr<OnPolicyBase> actor;
  std::vector<int> agents;
};

/// The actor of every agent, which is all that playing needs.
class Roster {
 public:
  /// Sharing between unlike agents, or an unknown agent or script, is a ConfigError.
  Roster(TaskSpec task, std::vector<TeamSetup> teams, Compute& compute, uint64_t seed);

  const TaskSpec& task() const { return task_; }
  const std::vector<TeamSetup>& teams() const { return teams_; }
  const Actor& actor(int agent) const { return *actors_[agent]; }
  /// The policy of an agent that learns or is frozen; null for a script.
  const StochasticPolicy* policy(int agent) const { return policies_[agent]; }
  const TeamSetup& team_of(int agent) const;
  /// A team's actors that learn; none if it is all scripted or frozen.
  const std::vector<ActorGroup>& groups(int team) const { return groups_[team]; }
  /// The first team that learns. Its return is the run's.
  int lead_team() const;

  /// Whether an environment's actions are the same whichever others are computed with it, so that
  /// environments can be shared out by the number of threads.
  bool acts_row_by_row() const;
  bool on_gpu() const;

  Rollout make_rollout(int steps, int envs) const;

  /// Each policy's weights, under "actor_agent<index>.".
  void serialize_weights(const Archive& archive);

 private:
  void add_scripts(const TeamSetup& team);
  void add_frozen(const TeamSetup& team, Compute& compute);
  std::vector<std::vector<int>> sharing_groups(const TeamSetup& team) const;
  void require_alike(const std::vector<int>& agents, const std::string& key) const;

  TaskSpec task_;
  std::vector<TeamSetup> teams_;
  std::vector<std::shared_ptr<Actor>> actors_;
  std::vector<const StochasticPolicy*> policies_;
  std::vector<std::vector<ActorGroup>> groups_;
};

}  // namespace harl
