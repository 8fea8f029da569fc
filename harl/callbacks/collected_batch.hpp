#pragma once

#include <map>
#include <memory>

#include <ATen/core/Tensor.h>

#include "harl/agents/roster.hpp"
#include "harl/device/host_transfer.hpp"

namespace harl {

/// A rollout of T steps in N environments, as tensors on the run's device. They are copies. In a
/// game of turns, row t of an agent is its own t-th turn, with the reward that it learns from.
class CollectedBatch {
 public:
  CollectedBatch(const Roster& roster, Rollout& rollout, at::Device device)
      : roster_(roster), rollout_(rollout), device_(device) {}

  int agent_count() const { return roster_.task().agent_count(); }
  /// The arrays themselves, with images, states and action masks.
  Rollout& rollout() const;

  /// [T, N, values]: what the agent saw before each action.
  at::Tensor observations(int agent) const;
  /// [T, N, values]: what it saw after, also where a time limit ended the episode.
  at::Tensor next_observations(int agent) const;
  /// [T, N] of bool: the agent acted, and the next observation is of the same episode. It is false
  /// at a real ending, whose last observation is not kept.
  at::Tensor has_next(int agent) const;
  /// [T, N, action width]: indices of Discrete parts, as floats, or a Box's values before clipping.
  at::Tensor actions(int agent) const;
  /// [T, N] of bool: the agent acted.
  at::Tensor active(int agent) const;
  /// [T, N]
  at::Tensor rewards(int agent) const;

  /// Adds [T, N] to the agent's rewards. A team's reward is their sum; but where the environment
  /// gives each agent its team's, that changes by the mean of what the team's agents were given.
  void add_rewards(int agent, const at::Tensor& bonus);

  /// For the framework, once its user is done. It evens out shared rewards, and returns the rollout
  /// to its device. A reward that is no longer finite is a NonFiniteError that begins with `user`.
  void hand_back(const std::string& user = "a callback");
  /// While it is closed, every use is a ConfigError.
  void set_open(bool is_open) { is_open_ = is_open; }

 private:
  const AgentTrajectories& steps_of(int agent) const;
  /// The T steps from `first` on, as [T, N, width].
  at::Tensor copy_of(const StepArray<float>& array, int first) const;

  const Roster& roster_;
  Rollout& rollout_;
  at::Device device_;
  /// For each team, what has been added to each of its agents' shared rewards.
  std::map<const std::vector<int>*, std::map<int, at::Tensor>> shared_changes_;
  bool is_open_ = true;
  /// Taken when the rollout is first looked at.
  mutable std::shared_ptr<HostLoan> loan_;
};

}  // namespace harl
