#include "runners/collect/host_stepper.hpp"

#include <algorithm>

namespace harl {
namespace {

/// A fused block's activations stay in the cache up to this size. A LibTorch block is this large to
/// spread the cost of each call.
constexpr int kLargestBlock = 128;

}  // namespace

int HostStepper::blocks_for(int envs, bool acts_row_by_row, const ThreadPool& pool) {
  // LibTorch's rounding depends on a batch's size, so its blocks may not follow the thread count.
  const int sharers = acts_row_by_row ? pool.threads() : 2;
  return sharers * divide_up(envs, sharers * kLargestBlock);
}

HostStepper::HostStepper(const StepperSetup& setup)
    : HostStepper(setup, blocks_for(setup.own_envs(), setup.roster.acts_row_by_row(),
                                    setup.roster.compute().pool)) {}

HostStepper::HostStepper(const StepperSetup& setup, int most_blocks)
    : HostStepper(setup, most_blocks, setup.roster.make_rollout(setup.steps, setup.own_envs())) {
  rollout().place(ComputeDevice::of(roster_.compute()));
  if (setup.role == StepperRole::kTraining) envs_.reset(rollout().trajectories, {0, env_count()});
}

HostStepper::HostStepper(const StepperSetup& setup, int most_blocks, Rollout rollout)
    : Stepper(setup, std::move(rollout)),
      envs_(setup.make, env_count(), setup.seed, episode_purpose(), first_env()) {
  use_blocks(most_blocks);
  envs_.limit_episodes(setup.episode_limit);
  if (blocks_ <= roster_.compute().pool.threads()) envs_.join_neighbours();
}

void HostStepper::for_each_block(FunctionRef<void(Range)> visit) const {
  ThreadPool& pool = roster_.compute().pool;
  // A batch stays on the thread that made it. Otherwise one thread's single block goes through the
  // pool too, so that a `SectionProfile` does not take it for serial work.
  if (blocks_ == 1 && (pool.threads() > 1 || envs_.spec().steps_as_one_batch)) {
    return visit({0, env_count()});
  }
  pool.run(blocks_, [&](int block) { visit(even_part(env_count(), blocks_, block)); });
}

void HostStepper::fill_rollout(std::span<RandomStream> streams) {
  for_each_block([&](Range envs) {
    for (int t = 0; t < rollout().trajectories.steps; ++t) {
      choose_actions(rollout(), t, envs, streams, /*deterministic=*/false);
      step_environments(rollout(), t, envs);
    }
  });
}

void HostStepper::play_episodes(std::span<RandomStream> streams, const Playing& playing) {
  for_each_block([&](Range envs) {
    envs_.reset(rollout().trajectories, envs, playing.first_episode);
    do {
      choose_actions(rollout(), 0, envs, streams, playing.deterministic);
      step_environments(rollout(), 0, envs);
      playing.after_step(envs);
      rollout().carry_over(envs);
    } while (playing.shrink(envs));
  });
}

int HostStepper::serialize_environments(const Archive& archive) {
  envs_.serialize(archive);
  return archive.restoring() ? envs_.restart_lost_episodes(rollout().trajectories) : 0;
}

}  // namespace harl
