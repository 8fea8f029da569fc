#pragma once

#include <memory>
#include <vector>

#include "harl/agents/roster.hpp"
#include "harl/device/gpu/device_vector.hpp"

namespace harl {

struct GpuActors;

/// The policies of a roster, acting on a rollout on the GPU. If all are fused, they act in one
/// kernel. Otherwise those whose networks have one shape act in one batched call of LibTorch,
/// whether or not they share weights.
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
  /// For a kernel that samples their actions at every step of a rollout. Null unless all are fused.
  const GpuActors* fused() const;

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
  std::unique_ptr<GpuActors> fused_;
};

}  // namespace harl
