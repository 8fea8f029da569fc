#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "envs/vector_env.hpp"
#include "harl/agents/roster.hpp"

namespace harl {

class DeviceVectorEnv;
class GpuPlayer;

/// Lets a roster play in some environments. The actors do not change meanwhile, so each thread
/// takes a block of environments through all its steps, and waits for no other. On a GPU all
/// environments go through each step together, and those that have kernels step there.
class Collector {
 public:
  enum class Role { kTraining, kEvaluation };

  /// It has this rank's shard of the `envs` environments, and gives the episodes of all the ranks.
  Collector(const Roster& roster, const EnvironmentFactory& make, Role role, int steps, int envs,
            uint64_t seed, ThreadPool& pool, const Ranks& ranks = Ranks::alone());
  ~Collector();

  Rollout& rollout() { return rollout_; }

  /// Fills the rollout with sampled actions, from where the last one was carried over. Returns the
  /// episodes that ended, by environment.
  std::vector<Episode> collect(int64_t iteration);

  /// Plays `count` new episodes, each environment a fixed number of them. `round` picks the
  /// episodes. `watch(env)` is called after each step of those episodes, from several threads at
  /// once, while the rollout holds that step at t = 0.
  std::vector<Episode> play(int count, int64_t round, bool deterministic,
                            const std::function<void(int)>& watch = {});

  void serialize(const Archive& archive);
  /// The environments that the last restore gave a new episode, as it could not bring theirs back.
  int restarted_episodes() const { return restarted_episodes_; }

 private:
  void seed_actions(int64_t round);
  int block_count() const;
  void for_each_block(FunctionRef<void(Range)> visit);
  void step(int t, Range envs, bool deterministic);
  void collect_on_gpu();
  /// Adds the episodes that have ended on the GPU to those of the host's environments.
  void take_device_episodes();
  /// Both start at `episode`, and go on until every environment is `done`. `after_step` gets the
  /// environments that have just stepped.
  void play_on_host(int64_t episode, bool deterministic, FunctionRef<bool(int)> done,
                    FunctionRef<void(Range)> after_step);
  void play_on_device(int64_t episode, bool deterministic, FunctionRef<bool(int)> done);

  const Roster& roster_;
  Role role_;
  uint64_t seed_;
  ThreadPool& pool_;
  const Ranks& ranks_;
  Shard shard_;
  VectorEnv envs_;
  Rollout rollout_;
  /// One for each environment.
  std::vector<RandomStream> action_streams_;
  int restarted_episodes_ = 0;
  /// Null without a GPU.
  std::unique_ptr<GpuPlayer> gpu_player_;
  /// Null unless the environments can step on the GPU. They then play in the place of `envs_`.
  std::unique_ptr<DeviceVectorEnv> device_envs_;
};

}  // namespace harl
