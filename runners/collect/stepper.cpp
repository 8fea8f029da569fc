#include "runners/collect/stepper.hpp"

#include <algorithm>

#include "runners/collect/device_vector_env.hpp"
#include "runners/gpu_player.hpp"
#include "runners/ranks/shards.hpp"

namespace harl {
namespace {

/// A fused block's activations stay in the cache up to this size. A LibTorch block is this large to
/// spread the cost of each call.
constexpr int kLargestBlock = 128;

/// Every round of evaluation has this many episode numbers to itself.
constexpr int64_t kEpisodesPerRound = int64_t{1} << 31U;

/// An evaluation on the GPU asks which episodes have ended once in this many steps.
constexpr int kStepsBetweenReadings = 25;

Purpose episode_purpose(Collector::Role role) {
  return role == Collector::Role::kTraining ? Purpose::kEpisodes : Purpose::kEvaluationEpisodes;
}

/// Leaves out the environments at both ends that are done.
void shrink(Range& envs, FunctionRef<bool(int)> done) {
  while (envs.size() > 0 && done(envs.begin)) ++envs.begin;
  while (envs.size() > 0 && done(envs.end - 1)) --envs.end;
}

}  // namespace

Collector::Collector(const Roster& roster, const EnvironmentFactory& make, Role role, int steps,
                     int envs, uint64_t seed, ThreadPool& pool, const Ranks& ranks)
    : roster_(roster),
      role_(role),
      seed_(seed),
      pool_(pool),
      ranks_(ranks),
      shard_(ranks.shard_of(envs)),
      envs_(make, shard_.own.size(), seed, episode_purpose(role), shard_.own.begin),
      rollout_(roster.make_rollout(steps, envs_.size())),
      action_streams_(envs_.size()) {
  if (block_count() <= pool.threads()) envs_.join_neighbours();
  if (roster.on_gpu()) gpu_player_ = std::make_unique<GpuPlayer>(roster, rollout_);
  if (gpu_player_ && !gpu_player_->has_host_actors()) {
    device_envs_ = DeviceVectorEnv::make(make, rollout_.trajectories, shard_.own.begin, seed,
                                         episode_purpose(role),
                                         role == Role::kTraining ? steps : kStepsBetweenReadings);
  }
  if (role != Role::kTraining) return;
  if (device_envs_) {
    device_envs_->reset(0);
  } else {
    envs_.reset(rollout_.trajectories, {0, envs_.size()});
    if (gpu_player_) gpu_player_->send_start();
  }
}

Collector::~Collector() = default;

void Collector::seed_actions(int64_t round) {
  const Purpose purpose =
      role_ == Role::kTraining ? Purpose::kActions : Purpose::kEvaluationActions;
  for (int env = 0; env < envs_.size(); ++env) {
    action_streams_[env] = RandomStream(seed_, purpose, shard_.own.begin + env, round);
  }
  if (gpu_player_) gpu_player_->prepare(action_streams_);
}

int Collector::block_count() const {
  if (roster_.on_gpu()) return std::min(envs_.size(), pool_.threads());
  // LibTorch's rounding depends on a batch's size, so its blocks may not follow the thread count.
  const int sharers = roster_.acts_row_by_row() ? pool_.threads() : 2;
  const int rounds = divide_up(envs_.size(), sharers * kLargestBlock);
  return std::min(envs_.size(), sharers * rounds);
}

void Collector::for_each_block(FunctionRef<void(Range)> visit) {
  const int blocks = block_count();
  pool_.run(blocks, [&](int block) { visit(even_part(envs_.size(), blocks, block)); });
}

void Collector::step(int t, Range envs, bool deterministic) {
  for (ActorBuffer& agent : rollout_.agents) {
    roster_.actor(agent.agent_id).act(agent, t, envs, action_streams_, deterministic);
  }
  envs_.step(rollout_.trajectories, t, envs);
}

void Collector::take_device_episodes() {
  std::vector<std::vector<Episode>> taken = device_envs_->take_episodes();
  for (int env = 0; env < envs_.size(); ++env) {
    std::ranges::move(taken[env], std::back_inserter(envs_.finished_episodes(env)));
  }
}

void Collector::collect_on_gpu() {
  const int steps = rollout_.trajectories.steps;
  for (int t = 0; t < steps; ++t) {
    if (device_envs_) {
      gpu_player_->act_on_gpu(t, false);
      device_envs_->step(t);
    } else {
      gpu_player_->act_for_host(t, false);
      for_each_block([&](Range envs) { envs_.step(rollout_.trajectories, t, envs); });
      gpu_player_->send_step(t, /*with_finals=*/t + 1 == steps);
    }
  }
  if (!device_envs_) return;
  take_device_episodes();
  device_envs_->write_host_masks();
}

void Collector::play_on_host(int64_t episode, bool deterministic, FunctionRef<bool(int)> done,
                             FunctionRef<void(Range)> after_step) {
  if (!gpu_player_) {
    return for_each_block([&](Range envs) {
      envs_.reset(rollout_.trajectories, envs, episode);
      for (; envs.size() > 0; shrink(envs, done)) {
        step(0, envs, deterministic);
        after_step(envs);
        rollout_.carry_over(envs);
      }
    });
  }
  for_each_block([&](Range envs) { envs_.reset(rollout_.trajectories, envs, episode); });
  gpu_player_->send_start();
  for (Range left{0, envs_.size()}; left.size() > 0; shrink(left, done)) {
    gpu_player_->act_for_host(0, deterministic);
    for_each_block([&](Range envs) {
      shrink(envs, done);
      if (envs.size() > 0) envs_.step(rollout_.trajectories, 0, envs);
      after_step(envs);
    });
    gpu_player_->send_step(0, /*with_finals=*/false);
    rollout_.carry_over({0, envs_.size()});
  }
}

void Collector::play_on_device(int64_t episode, bool deterministic, FunctionRef<bool(int)> done) {
  for (int env = 0; env < envs_.size(); ++env) envs_.finished_episodes(env).clear();
  device_envs_->reset(episode);
  for (Range left{0, envs_.size()}; left.size() > 0; shrink(left, done)) {
    for (int count = 0; count < kStepsBetweenReadings; ++count) {
      gpu_player_->act_on_gpu(0, deterministic);
      device_envs_->step(0);
      rollout_.carry_over({0, envs_.size()});
    }
    take_device_episodes();
  }
}

std::vector<Episode> Collector::collect(int64_t iteration) {
  seed_actions(iteration);
  fail_together(ranks_, [&] {
    if (gpu_player_) return collect_on_gpu();
    for_each_block([&](Range envs) {
      for (int t = 0; t < rollout_.trajectories.steps; ++t) step(t, envs, false);
    });
  });
  std::vector<Episode> episodes;
  for (int env = 0; env < envs_.size(); ++env) {
    std::ranges::move(envs_.finished_episodes(env), std::back_inserter(episodes));
    envs_.finished_episodes(env).clear();
  }
  return episodes_of_all_ranks(std::move(episodes), roster_.task(), ranks_);
}

std::vector<Episode> Collector::play(int count, int64_t round, bool deterministic,
                                     const std::function<void(int)>& watch) {
  seed_actions(round);
  const auto share = [&](int env) {
    return even_part(count, shard_.total, shard_.own.begin + env).size();
  };
  const auto done = [&](int env) { return std::ssize(envs_.finished_episodes(env)) >= share(env); };
  fail_together(ranks_, [&] {
    if (device_envs_ && !watch)
      return play_on_device(round * kEpisodesPerRound, deterministic, done);
    play_on_host(round * kEpisodesPerRound, deterministic, done, [&](Range envs) {
      for (int env = envs.begin; watch && env < envs.end; ++env) {
        const int just_ended = rollout_.agents[0].masks(1, env) == 0 ? 1 : 0;
        if (std::ssize(envs_.finished_episodes(env)) - just_ended < share(env)) watch(env);
      }
    });
  });
  std::vector<Episode> episodes;
  for (int env = 0; env < envs_.size(); ++env) {
    std::copy_n(envs_.finished_episodes(env).begin(), share(env), std::back_inserter(episodes));
  }
  return episodes_of_all_ranks(std::move(episodes), roster_.task(), ranks_);
}

void Collector::serialize(const Archive& archive) {
  (gpu_player_ ? gpu_player_->first_step() : gpu::Transfer()).around(archive, [&] {
    rollout_.serialize(archive.scope("rollout"));
    if (device_envs_) return device_envs_->serialize(archive.scope("envs"));
    envs_.serialize(archive.scope("envs"));
    if (archive.restoring())
      restarted_episodes_ = envs_.restart_lost_episodes(rollout_.trajectories);
  });
}

}  // namespace harl
