#pragma once

#include <memory>
#include <vector>

#include "harl/agents/roster.hpp"
#include "harl/device/gpu/device_vector.hpp"

namespace harl {

/// The policies of a roster, acting on a rollout on the GPU. Agents whose networks have one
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

  /// Takes the present weights, and a stream for each environment.
  void prepare(std::span<const RandomStream> streams);

  /// `Actor::act` in every environment, without a transfer.
  void act(int t, bool deterministic) const;

 private:
  class Group;
  /// Agents that follow one another in a group, and in the order of drawing.
  struct Run {
    size_t group;
    Range members;
  };

  std::vector<std::unique_ptr<Group>> groups_;
  std::vector<Run> runs_;
  gpu::DeviceVector<RandomStream> streams_;
};

}  // namespace harl
