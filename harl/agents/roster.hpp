#pragma once

#include <memory>
#include <vector>

#include "harl/agents/on_policy_base.hpp"
#include "harl/agents/team_policy.hpp"
#include "harl/agents/team_setup.hpp"

namespace harl {

/// Agents that share one actor's weights.
struct ActorGroup {
  std::shared_ptr<OnPolicyBase> actor;
  std::vector<int> agents;
};

/// Agents whose actions one call of their team's policy chooses.
struct TeamMove {
  std::shared_ptr<const TeamPolicy> policy;
  std::vector<int> agents;
  /// The algorithm, if the policy is its own.
  const Algorithm* author;
};

/// The agents of one of the teams that learn, in groups that share an actor.
std::vector<std::vector<int>> sharing_groups(const TeamSetup& team,
                                             std::span<const TeamSetup> teams,
                                             const TaskSpec& task);

/// The actor of every agent and the policy of every team, which is all that playing needs.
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

  /// Those of a team whose actions one network chooses in turn, as MAT's does where all act at
  /// once; often none.
  std::vector<int> agents_in_turn(const TeamSetup& team) const;
  /// Whether an environment's actions are the same whichever others are computed with it, so that
  /// environments can be shared out by the number of threads.
  bool acts_row_by_row() const;

  /// Every agent acts at step t of some environments, as in `Actor::act`, on the host's arrays.
  void act(Rollout& rollout, int t, Range envs, std::span<RandomStream> random,
           bool deterministic) const;
  /// What that consists of, in order.
  const std::vector<TeamMove>& moves() const { return moves_; }
  /// One of them. An algorithm's own policy is held to the agents' spaces, and must give the
  /// log-probability of each learning agent's action; otherwise it is a RunError.
  void make_move(const TeamMove& move, Rollout& rollout, int t, Range envs,
                 std::span<RandomStream> random, bool deterministic) const;

  Compute& compute() const { return *compute_; }
  /// On the host, until it is placed.
  Rollout make_rollout(int steps, int envs) const;

  /// Each policy's weights, under "actor_agent<index>.".
  void serialize_weights(const Archive& archive);

  /// A released name.
  bool on_gpu() const;

 private:
  void add_moves(const TeamSetup& team);
  void add_scripts(const TeamSetup& team);
  void add_frozen(const TeamSetup& team, Compute& compute);

  TaskSpec task_;
  std::vector<TeamSetup> teams_;
  std::vector<std::shared_ptr<Actor>> actors_;
  std::vector<const StochasticPolicy*> policies_;
  std::vector<std::vector<ActorGroup>> groups_;
  std::vector<TeamMove> moves_;
  Compute* compute_;
};

}  // namespace harl
