#include "runners/collector.hpp"

#include <algorithm>

#include "runners/ranks/shards.hpp"

namespace harl {
namespace {

/// A fused block's activations stay in the cache up to this size. A LibTorch block is this large to
/// spread the cost of each call.
constexpr int kLargestBlock = 128;

/// Every round of evaluation has this many episode numbers to itself.
constexpr int64_t kEpisodesPerRound = int64_t{1} << 31U;

}  // namespace

Collector::Collector(const Roster& roster, const EnvironmentFactory& make, Role role, int steps,
                     int envs, uint64_t seed, ThreadPool& pool, const Ranks& ranks)
    : roster_(roster),
      role_(role),
      seed_(seed),
      pool_(pool),
      ranks_(ranks),
      shard_(ranks.shard_of(envs)),
      envs_(make, shard_.own.size(), seed,
            role == Role::kTraining ? Purpose::kEpisodes : Purpose::kEvaluationEpisodes,
            shard_.own.begin),
      rollout_(roster.make_rollout(steps, envs_.size())),
      action_streams_(envs_.size()) {
  if (block_count() <= pool.threads()) envs_.join_neighbours();
  if (role == Role::kTraining) envs_.reset(rollout_.trajectories, {0, envs_.size()});
}

void Collector::seed_actions(int64_t round) {
  const Purpose purpose =
      role_ == Role::kTraining ? Purpose::kActions : Purpose::kEvaluationActions;
  for (int env = 0; env < envs_.size(); ++env) {
    action_streams_[env] = RandomStream(seed_, purpose, shard_.own.begin + env, round);
  }
}

int Collector::block_count() const {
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

std::vector<Episode> Collector::collect(int64_t iteration) {
  seed_actions(iteration);
  for_each_block([&](Range envs) {
    for (int t = 0; t < rollout_.trajectories.steps; ++t) step(t, envs, false);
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
  for_each_block([&](Range envs) {
    envs_.reset(rollout_.trajectories, envs, round * kEpisodesPerRound);
    while (envs.size() > 0) {
      step(0, envs, deterministic);
      for (int env = envs.begin; watch && env < envs.end; ++env) {
        const int just_ended = rollout_.agents[0].masks(1, env) == 0 ? 1 : 0;
        if (std::ssize(envs_.finished_episodes(env)) - just_ended < share(env)) watch(env);
      }
      rollout_.carry_over(envs);
      while (envs.size() > 0 && done(envs.begin)) ++envs.begin;
      while (envs.size() > 0 && done(envs.end - 1)) --envs.end;
    }
  });
  std::vector<Episode> episodes;
  for (int env = 0; env < envs_.size(); ++env) {
    std::copy_n(envs_.finished_episodes(env).begin(), share(env), std::back_inserter(episodes));
  }
  return episodes_of_all_ranks(std::move(episodes), roster_.task(), ranks_);
}

void Collector::serialize(const Archive& archive) {
  envs_.serialize(archive.scope("envs"));
  rollout_.serialize(archive.scope("rollout"));
  if (archive.restoring()) restarted_episodes_ = envs_.restart_lost_episodes(rollout_.trajectories);
}

}  // namespace harl
