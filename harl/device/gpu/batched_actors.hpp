#pragma once

#include <memory>
#include <vector>

#include "harl/agents/roster.hpp"

namespace harl {

/// The policies of a roster, acting on the mirrors of a rollout. Agents whose networks have one
/// shape act in one batched call, whether or not they share weights.
class BatchedActors {
 public:
  /// `agents` have policies, and are in increasing order.
  BatchedActors(const Roster& roster, Rollout& rollout, const std::vector<int>& agents);
  ~BatchedActors();
  BatchedActors(const BatchedActors&) = delete;
  BatchedActors& operator=(const BatchedActors&) = delete;

  /// The calls of a network that a step takes.
  int call_count() const;

  /// Takes the present weights.
  void prepare();
  /// `Actor::act` in every environment, without a transfer. `random` has their streams, in device
  /// memory; if it is null, the most likely actions are taken.
  void act(int t, RandomStream* random) const;

 private:
  class Group;
  /// Agents that follow one another in a group, and in the order of drawing.
  struct Run {
    size_t group;
    Range members;
  };

  std::vector<std::unique_ptr<Group>> groups_;
  std::vector<Run> runs_;
};

}  // namespace harl
