#pragma once

#include <string>
#include <vector>

#include "harl/algorithms/team.hpp"

namespace harl {

/// Everything that learns in a run. One iteration is its three steps in order, on a full rollout.
class Learner {
 public:
  /// A run in which no agent learns is a ConfigError.
  explicit Learner(const TeamContext& context);

  /// In the order of the teams.
  const std::vector<AdvantageEstimator*>& estimators() const { return estimators_; }

  void evaluate_rollout();
  /// Computes the advantages first.
  Metrics train_actors(Progress progress);
  /// Returns "critic/<metric>", or with several critics "critic/<team or agent>/<metric>".
  Metrics train_critics(Progress progress);

  /// The critics' weights and normalisers, under HARL's "critic_agent." and "value_normalizer.".
  /// With several teams, the index of the team's first agent comes before the dot; for an actor's
  /// own critic, "_local" and that of the actor's first agent.
  void serialize_weights(const Archive& archive);
  /// What training needs beyond the weights.
  void serialize_training(const Archive& archive);

 private:
  struct Label {
    std::string in_logs;
    std::string file_suffix;
  };

  uint64_t seed_;
  std::vector<Team> teams_;
  std::vector<AdvantageEstimator*> estimators_;
  std::vector<Label> labels_;
};

}  // namespace harl
