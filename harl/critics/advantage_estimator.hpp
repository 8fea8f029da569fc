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
  AdvantageEstimator(const Config& config, Rollout& rollout, std::vector<SeriesSetup> series,
                     std::unique_ptr<Critic> critic, const Ranks& ranks);

  /// Null for plain returns.
  Critic* critic() const { return critic_.get(); }
  std::span<CriticBuffer> buffers() { return buffers_; }
  /// The first agent that it serves, which names it among several.
  int first_agent() const { return series_.front().served_agents.front(); }

  /// Fills the buffers' rewards, masks and values from the rollout.
  void evaluate_rollout();
  /// Fills the buffers' returns, and the agents' advantages before standardisation.
  void compute_advantages();
  /// Trains the critic, and readies it for the next rollout.
  void train(Progress progress, RandomStream& random);

  /// What training needs beyond the weights.
  void serialize_training(const Archive& archive);

 private:
  void gather_rewards(const SeriesSetup& series, CriticBuffer& buffer) const;
  void scale_rewards();

  Rollout& rollout_;
  const Ranks& ranks_;
  std::vector<SeriesSetup> series_;
  std::vector<CriticBuffer> buffers_;
  std::unique_ptr<Critic> critic_;
  ReturnRules rules_;
  double entropy_reward_;
  /// With reward scaling: the moments of the discounted sums of past rewards, and each series' sum
  /// in each environment.
  std::optional<RunningMoments> discounted_moments_;
  std::vector<float> discounted_;
};

}  // namespace harl
