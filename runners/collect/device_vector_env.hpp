#pragma once

#include <memory>
#include <vector>

#include "envs/device_environment.hpp"
#include "envs/vector_env.hpp"
#include "harl/device/host_transfer.hpp"

namespace harl {

/// What a `VectorEnv` is, for copies that live on the GPU and write `Trajectories` there.
/// It plays the same episodes and saves the same fields.
class DeviceVectorEnv {
 public:
  /// Null unless the environment has kernels. Copy n draws as that of a `VectorEnv` with the same
  /// `first` does. At most `horizon` steps may pass between two calls of `read_episodes`.
  static std::unique_ptr<DeviceVectorEnv> make(const EnvironmentFactory& make, Trajectories& out,
                                               int first, uint64_t seed, Purpose purpose,
                                               int horizon, int episode_limit = INT32_MAX);

  void note_training_steps(int64_t steps) { model_->note_training_steps(steps); }
  void reset(int64_t episode);
  void step(int t);
  /// Every step of the rollout, with these actors, in one launch. False if the game has no such
  /// kernel.
  bool roll_out(const GpuActors& actors);

  /// Adds the episodes that have ended since the last call to `finished_episodes`, in one download.
  /// A NaN or an infinity in any step since then is a NonFiniteError, and a living agent with no
  /// available action a RunError.
  void read_episodes();
  std::vector<Episode>& finished_episodes(int env) { return episodes_[env]; }

  /// Writes the host's three masks of a whole rollout, from what was last read. The host
  /// plans minibatches by them.
  void write_host_masks();

  void serialize(const Archive& archive);

 private:
  DeviceVectorEnv(std::unique_ptr<Environment> model, Trajectories& out, int first, uint64_t seed,
                  Purpose purpose, int horizon, int episode_limit);

  /// Gives the final observations their room on the GPU, and the agents their views.
  void lay_out_agents(int final_rows);
  void require_no_fault(int env);
  /// `row` counts through the slots of all copies.
  Episode episode_in(size_t row);
  void write_host_active_masks();

  /// It lends its kernels to all copies, and its `serialize` to each in turn.
  std::unique_ptr<Environment> model_;
  DeviceEnvironment& kernels_;
  Trajectories& out_;
  size_t envs_;
  size_t agents_;
  int slots_;
  /// The widths of a row of `finished_returns_`, `finished_statistics_` and `out_bits_`.
  int return_count_;
  int statistic_count_;
  int out_bytes_;

  gpu::DeviceVector<AgentViews> views_;
  gpu::DeviceVector<int> action_counts_;
  gpu::DeviceVector<CopyProgress> progress_;
  gpu::DeviceVector<std::byte> games_;
  gpu::DeviceVector<float> rewards_;
  gpu::DeviceVector<double> returns_;
  gpu::DeviceVector<FinishedEpisode> finished_;
  gpu::DeviceVector<double> finished_returns_;
  gpu::DeviceVector<double> finished_statistics_;
  gpu::DeviceVector<uint8_t> agents_out_;
  gpu::DeviceVector<uint8_t> out_bits_;
  DeviceCopies copies_{};

  /// For each copy, how many episodes have been taken, and the last ones.
  std::vector<int64_t> taken_;
  std::vector<std::vector<FinishedEpisode>> endings_;
  std::vector<std::vector<Episode>> episodes_;
};

}  // namespace harl
