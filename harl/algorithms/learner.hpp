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
  const std::vector<Baseline*>& baselines() const { return baselines_; }

  void evaluate_rollout();
  /// Computes the advantages first.
  Figures train_actors(Progress progress);
  /// Returns "critic/<figure>", or with several critics "critic/<team or agent>/<figure>".
  Figures train_critics(Progress progress);

  /// The critics' weights and normalisers, under HARL's "critic_agent." and "value_normalizer.".
  /// With several critics, the index of each one's first agent comes before the dot.
  void serialize_weights(const Archive& archive);
  /// What training needs beyond the weights.
  void serialize_training(const Archive& archive);

 private:
  uint64_t seed_;
  std::vector<Team> teams_;
  std::vector<Baseline*> baselines_;
  /// The name of each baseline in the logs.
  std::vector<std::string> labels_;
};

}  // namespace harl
