#pragma once

#include <vector>

#include "harl/agents/roster.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/critics/advantage_estimator.hpp"

namespace harl {

/// What every team of a run is made from.
struct TeamContext {
  const Roster& roster;
  Rollout& rollout;
  /// Whether a centralised critic has a value for each agent (FP) instead of one for all (EP).
  bool values_per_agent;
  Compute& compute;
  uint64_t seed;
};

/// One team's learning: its estimators, and the order in which its actors update.
class Team {
 public:
  /// The team must have an agent that learns. An impossible set-up is a ConfigError.
  Team(const TeamContext& context, int index);

  const std::string& name() const { return setup_.name; }
  std::span<AdvantageEstimator> estimators() { return estimators_; }
  CriticKind critic_kind() const { return setup_.algorithm->critic; }

  /// Updates every actor, once the estimators have computed the advantages.
  void train_actors(Progress progress, RandomStream& random);
  /// Each agent's metrics of the last update as "actor/<agent>/<metric>", in the agents' order,
  /// whatever that of the updates. On a GPU they arrive when the open `gpu::Readings` finish.
  Metrics actor_metrics() const;

  /// What training needs beyond the weights.
  void serialize_training(const Archive& archive);

 private:
  void add_baselines(const TeamContext& context);
  std::vector<ActorBuffer*> buffers_of(const std::vector<int>& agents) const;
  OnPolicyBase& actor_of(int agent) const;

  void standardize();
  /// One call of the actor's `train`, on these agents' rollouts.
  void take_turn(OnPolicyBase& actor, const std::vector<int>& agents, RandomStream& random);
  void train_sequentially(RandomStream& random);

  const TeamSetup& setup_;
  const std::vector<ActorGroup>& groups_;
  Rollout& rollout_;
  const Ranks& ranks_;
  /// The agents that learn, in increasing order.
  std::vector<int> learners_;
  bool values_per_agent_;
  bool sequential_;
  bool fixed_order_;
  std::vector<AdvantageEstimator> estimators_;
  /// For each agent of the task. Agents that take one turn together share theirs.
  std::vector<std::shared_ptr<MeanOfMetrics>> metrics_;
};

}  // namespace harl
