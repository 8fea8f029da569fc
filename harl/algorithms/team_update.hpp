// The multi-agent part of an algorithm: who learns when, and on which advantages and factors. What
// an actor does with them in its turn is its own business.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

#include "harl/agents/roster.hpp"

namespace harl {

class AdvantageEstimator;

/// The agents of a team that learn, and their rollout of T steps in N environments. An agent is
/// given by its index in the task. Tensors are on the run's device. In a game of turns, row t of an
/// agent is its own t-th turn.
class TeamActors {
 public:
  TeamActors(const std::vector<ActorGroup>& groups, Rollout& rollout, bool has_value_per_agent,
             const Ranks& ranks);

  /// In increasing order.
  const std::vector<int>& agents() const { return agents_; }
  /// The same, by the actor that they share.
  const std::vector<ActorGroup>& groups() const { return groups_; }
  const std::string& name(int agent) const { return buffer(agent).name; }
  /// To change its weights, use `train`, or `log_probs` will not know of it.
  OnPolicyBase& actor(int agent) const;
  /// Whether one centralised critic gives each agent a value of its own, as with state_type FP.
  bool has_value_per_agent() const { return has_value_per_agent_; }

  /// These two are [T, N], and are what the agent's next turn will learn from: change them in
  /// place. An update begins with raw advantages, and with factors of 1.
  at::Tensor advantages(int agent) const;
  at::Tensor factor(int agent) const;

  /// Gives these agents' advantages, taken together, a mean of 0 and a deviation of 1.
  void standardize_advantages(const std::vector<int>& agents) const;
  /// The mean of [T, N] over the steps where the agent acted. Every rank gets the same.
  double mean(int agent, const at::Tensor& values) const;

  /// One turn: the actor of these agents, who must share it, trains on their steps.
  void train(const std::vector<int>& agents, RandomStream& random);

  /// [T, N, dimensions]: those of the agent's actions, under its actor's present weights.
  at::Tensor log_probs(int agent) const;
  /// [T, N]: the present probability of the agent's actions over that of earlier `log_probs`, or 1
  /// where it was out.
  at::Tensor ratio(int agent, const at::Tensor& earlier_log_probs) const;
  /// Sets the factor of `next` to the agent's own times that ratio, in one kernel. In a game of
  /// turns it does nothing.
  void pass_on_factor(int agent, const at::Tensor& earlier_log_probs, int next) const;

  // The rest is for the framework.

  /// For a critic in the actor's network, which every turn then fits.
  void share_network_with(AdvantageEstimator& estimator) { shared_values_ = &estimator; }
  /// Both come once in each update.
  void begin(Progress progress);
  void end(Readings& readings);
  /// Each agent's means over its turns as "actor/<agent>/<metric>", in the agents' order. They are
  /// whole once the readings have finished.
  Metrics metrics() const;

 private:
  struct Turn {
    std::vector<int> agents;
    std::shared_ptr<MeanOfMetrics> metrics;
  };

  ActorBuffer& buffer(int agent) const;
  std::vector<ActorBuffer*> buffers(const std::vector<int>& agents) const;
  ThreadPool& pool() const;
  /// What `log_probs` copies. It lasts until the next call for that agent.
  const StepArray<float>& present_log_probs(int agent) const;
  /// Writes `ratio` to [T, N] floats, times `factor` unless that is null.
  void write_ratios(int agent, const at::Tensor& earlier_log_probs, const float* factor,
                    float* out) const;

  const std::vector<ActorGroup>& groups_;
  Rollout& rollout_;
  bool has_value_per_agent_;
  const Ranks& ranks_;
  std::vector<int> agents_;
  std::vector<Turn> turns_;
  /// The actors that have had a turn in this update.
  std::set<const OnPolicyBase*> changed_;
  mutable std::map<int, StepArray<float>> replayed_;
  AdvantageEstimator* shared_values_ = nullptr;
};

/// What a team's update is made from.
struct TeamUpdateSetup {
  const Config& config;
  const TaskSpec& task;
  /// Those that learn, in increasing order.
  const std::vector<int>& agents;
};

class TeamUpdate {
 public:
  virtual ~TeamUpdate() = default;

  /// Trains the actors on one rollout. Returns metrics of its own, to log as "update/<metric>".
  /// With several ranks, all must give the same agents their turns in the same order.
  virtual Metrics run(TeamActors& team, RandomStream& random) = 0;

  /// Lists what it must have back after a resume.
  virtual void serialize(const Archive& /*archive*/) {}
};

/// The built-in ones.
std::unique_ptr<TeamUpdate> happo_update(const TeamUpdateSetup& setup);
std::unique_ptr<TeamUpdate> mappo_update(const TeamUpdateSetup& setup);
std::unique_ptr<TeamUpdate> ippo_update(const TeamUpdateSetup& setup);

}  // namespace harl
