#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harl/buffers/rollout.hpp"
#include "harl/core/util/running_moments.hpp"
#include "harl/critics/critic.hpp"

namespace harl {

/// One series of values: what the critic sees, whose rewards it adds up, and who learns from it.
struct SeriesSetup {
  const Observations* input;
  const Observations* final_input;
  std::vector<int> rewarded_agents;
  std::vector<int> served_agents;
};

/// Turns a rollout's rewards into advantages for some agents, with one critic or with none.
class AdvantageEstimator {
 public:
  /// `formula`, unless it is empty, takes the place of generalised advantage estimation.
  AdvantageEstimator(const Config& config, Rollout& rollout, std::vector<SeriesSetup> series,
                     std::unique_ptr<Critic> critic, AdvantageFormula formula, Compute& compute);

  /// Null for plain returns.
  Critic* critic() const { return critic_.get(); }
  std::span<CriticBuffer> buffers() { return buffers_; }
  /// The first agent that it serves, which names it among several.
  int first_agent() const { return series_.front().served_agents.front(); }

  /// Fills the buffers' rewards and values from the rollout.
  void compute_values();
  /// Fills the buffers' returns, and the agents' advantages before standardisation.
  void estimate_advantages();
  /// Trains the critic, and readies it for the next rollout.
  void train(Progress progress, RandomStream& random);

  /// What training needs beyond the weights.
  void serialize_training(const Archive& archive);

 private:
  void gather_rewards(const SeriesSetup& series, const CriticBuffer& buffer) const;
  void apply_formula(const CriticBuffer& buffer, ValueScale scale) const;
  void scale_rewards();

  Rollout& rollout_;
  Compute& compute_;
  std::vector<SeriesSetup> series_;
  std::vector<CriticBuffer> buffers_;
  std::unique_ptr<Critic> critic_;
  AdvantageFormula formula_;
  ReturnRules rules_;
  double entropy_reward_;
  /// With reward scaling: the moments of the discounted sums of past rewards, and each series' sum
  /// in each environment.
  std::optional<RunningMoments> discounted_moments_;
  StepArray<float> discounted_;
};

}  // namespace harl
