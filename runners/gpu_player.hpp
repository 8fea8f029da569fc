#pragma once

#include <memory>
#include <span>
#include <vector>

#include "harl/device/gpu/batched_actors.hpp"
#include "harl/device/transfer.hpp"

namespace harl {

/// Lets a roster act on a rollout that is kept on the GPU, and carries each step between that and
/// environments on the host. Actors that do not stay on the GPU, such as scripts, act on the host.
class GpuPlayer {
 public:
  /// It moves the rollout to the GPU.
  GpuPlayer(const Roster& roster, Rollout& rollout);

  bool has_host_actors() const { return !host_agents_.empty(); }
  int call_count() const { return actors_.call_count(); }

  /// Takes the present weights, and a stream for each environment.
  void prepare(std::span<const RandomStream> streams);
  /// The GPU's actors act at step t. Nothing is transferred.
  void act_on_gpu(int t, bool deterministic);
  /// All act, and the host gets every action in one download.
  void act_for_host(int t, bool deterministic);

  /// Both are one upload of what the host's environments and actors have written.
  void send_start() const;
  void send_step(int t, bool with_finals);

  /// All that lasts between rollouts.
  gpu::Transfer first_step() const;

 private:
  const Roster& roster_;
  Rollout& rollout_;
  std::vector<int> gpu_agents_;
  std::vector<int> host_agents_;
  BatchedActors actors_;
  gpu::DeviceVector<RandomStream> streams_;
  std::vector<RandomStream> host_streams_;
};

}  // namespace harl
