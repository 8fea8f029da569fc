#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harl/agents/roster.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/critics/advantage_estimator.hpp"

namespace harl {

class TeamActors;

/// What every team of a run is made from.
struct TeamContext {
  const Roster& roster;
  Rollout& rollout;
  /// Whether a centralised critic has a value for each agent (FP) instead of one for all (EP).
  bool values_per_agent;
  uint64_t seed;
};

/// One team's learning. An iteration is its three steps in order, on a full rollout.
class Team {
 public:
  /// The team must have an agent that learns. An impossible set-up is a ConfigError.
  Team(const TeamContext& context, int index);
  Team(Team&& other) noexcept;
  ~Team();

  void compute_values();
  /// Estimates the advantages, and runs the algorithm's TeamUpdate on them.
  void update_actors(Progress progress, RandomStream& random);
  void train_critics(Progress progress, RandomStream& random);

  /// One with a centralised critic, and otherwise one for each actor.
  std::span<AdvantageEstimator> estimators() { return estimators_; }

  /// The critics' weights and normalisers, under HARL's "critic_agent." and "value_normalizer.".
  /// With several teams, the index of the team's first agent comes before the dot; for an actor's
  /// own critic, "_local" and that of the actor's first agent.
  void serialize_weights(const Archive& archive);
  /// What training needs beyond the weights.
  void serialize_training(const Archive& archive);

 private:
  friend Metrics metrics_of(std::span<const Team> teams);

  bool has_central_critic() const {
    return setup_.algorithm->critic == CriticKind::kCentral || has_critic_in_actor();
  }
  bool has_critic_in_actor() const { return setup_.algorithm->critic == CriticKind::kInActor; }
  void add_estimators(const TeamContext& context);

  const Roster& roster_;
  const TeamSetup& setup_;
  std::unique_ptr<TeamActors> actors_;
  std::unique_ptr<TeamUpdate> update_;
  std::vector<AdvantageEstimator> estimators_;
  Metrics update_metrics_;
};

/// The teams that learn. A run in which no agent does is a ConfigError.
std::vector<Team> make_teams(const TeamContext& context);

/// Those of the last iteration, once the run's readings have finished: "actor/<agent>/<metric>",
/// "update/<metric>" and "critic/<metric>". With several teams or critics, the name of the team or
/// agent follows "update/" and "critic/".
Metrics metrics_of(std::span<const Team> teams);

}  // namespace harl
