#pragma once

#include "runners/collect/stepper.hpp"

namespace harl {

/// Policies and environments on the host. The actors do not change meanwhile, so each thread takes
/// a block of environments through all its steps, and waits for no other.
class HostStepper : public Stepper {
 public:
  explicit HostStepper(const StepperSetup& setup);

 protected:
  HostStepper(const StepperSetup& setup, int most_blocks);
  /// As `Stepper`'s with a rollout. It starts no episodes.
  HostStepper(const StepperSetup& setup, int most_blocks, Rollout rollout);

  void note_training_steps(int64_t steps) override { envs_.note_training_steps(steps); }
  void fill_rollout(std::span<RandomStream> streams) override;
  void play_episodes(std::span<RandomStream> streams, const Playing& playing) override;
  std::vector<Episode>& finished_episodes(int env) override { return envs_.finished_episodes(env); }
  int serialize_environments(const Archive& archive) override;

  /// The two halves of a step, for some environments.
  virtual void choose_actions(Rollout& stage, int t, Range envs, std::span<RandomStream> streams,
                              bool deterministic) {
    roster_.act(stage, t, envs, streams, deterministic);
  }
  virtual void step_environments(Rollout& stage, int t, Range envs) {
    envs_.step(stage.trajectories, t, envs);
  }

  /// The blocks for policies that act row by row, or for others.
  static int blocks_for(int envs, bool acts_row_by_row, const ThreadPool& pool);
  void use_blocks(int most) {
    blocks_ = envs_.spec().steps_as_one_batch ? 1 : std::min(env_count(), most);
  }
  void for_each_block(FunctionRef<void(Range)> visit) const;

  VectorEnv envs_;

 private:
  int blocks_ = 1;
};

}  // namespace harl
