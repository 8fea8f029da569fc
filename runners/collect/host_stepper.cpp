#include "runners/collect/host_stepper.hpp"

#include <algorithm>

namespace harl {
namespace {

/// A fused block's activations stay in the cache up to this size. A LibTorch block is this large to
/// spread the cost of each call.
constexpr int kLargestBlock = 128;

int blocks_for(const StepperSetup& setup) {
  // LibTorch's rounding depends on a batch's size, so its blocks may not follow the thread count.
  const int sharers = setup.roster.acts_row_by_row() ? setup.roster.compute().pool.threads() : 2;
  return sharers * divide_up(setup.ranks.shard_of(setup.envs).own.size(), sharers * kLargestBlock);
}

}  // namespace

HostStepper::HostStepper(const StepperSetup& setup) : HostStepper(setup, blocks_for(setup)) {}

HostStepper::HostStepper(const StepperSetup& setup, int most_blocks)
    : Stepper(setup),
      envs_(setup.make, env_count(), setup.seed, episode_purpose(), first_env()),
      blocks_(envs_.spec().steps_as_one_batch ? 1 : std::min(env_count(), most_blocks)) {
  envs_.limit_episodes(setup.episode_limit);
  if (blocks_ <= roster_.compute().pool.threads()) envs_.join_neighbours();
  if (setup.role == StepperRole::kTraining) envs_.reset(rollout().trajectories, {0, env_count()});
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
      roster_.act(rollout(), t, envs, streams, /*deterministic=*/false);
      envs_.step(rollout().trajectories, t, envs);
    }
  });
}

void HostStepper::play_episodes(std::span<RandomStream> streams, const Playing& playing) {
  for_each_block([&](Range envs) {
    envs_.reset(rollout().trajectories, envs, playing.first_episode);
    do {
      roster_.act(rollout(), 0, envs, streams, playing.deterministic);
      envs_.step(rollout().trajectories, 0, envs);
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
