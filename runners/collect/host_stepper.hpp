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

  void note_training_steps(int64_t steps) override { envs_.note_training_steps(steps); }
  void fill_rollout(std::span<RandomStream> streams) override;
  void play_episodes(std::span<RandomStream> streams, const Playing& playing) override;
  std::vector<Episode>& finished_episodes(int env) override { return envs_.finished_episodes(env); }
  int serialize_environments(const Archive& archive) override;

  void for_each_block(FunctionRef<void(Range)> visit) const;

  VectorEnv envs_;

 private:
  int blocks_;
};

}  // namespace harl
