#include "runners/collect/stepper.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "harl/buffers/rollout_arrays.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/gpu/batched_actors.hpp"
#include "harl/device/host_transfer.hpp"
#include "runners/collect/gpu_steppers.hpp"
#include "runners/collect/host_stepper.hpp"
#include "runners/collect/seated_steppers.hpp"
#include "runners/logging/console.hpp"
#include "runners/ranks/shards.hpp"
#include "runners/train/interrupts.hpp"

namespace harl {
namespace {

/// Every round of evaluation has this many episode numbers to itself.
constexpr int64_t kEpisodesPerRound = int64_t{1} << 31U;

}  // namespace

bool warn_of_cut_episodes(std::span<const Episode> episodes, int limit) {
  const auto cut = std::ranges::count(episodes, limit, &Episode::length);
  if (cut == 0) return false;
  log_warning(
      text("{} of {} episodes were cut at the eval_episode_limit of {} steps, so their returns are "
           "those of that many steps; give the environment a time limit, or set another limit",
           cut, episodes.size(), limit));
  return true;
}

std::unique_ptr<Stepper> Stepper::make(const StepperSetup& setup) {
  if (Seating::is_needed(setup.roster, setup.guests)) return make_seated_stepper(setup);
  if (&ComputeDevice::of(setup.roster.compute()) != &ComputeDevice::host())
    return make_gpu_stepper(setup);
  return std::make_unique<HostStepper>(setup);
}

void Stepper::act_on_stored_steps(const Roster& roster, Rollout& rollout) {
  const Trajectories& steps = rollout.trajectories;
  if (&ComputeDevice::of(roster.compute()) == &ComputeDevice::host()) {
    for (int t = 0; t < steps.steps; ++t) roster.act(rollout, t, {0, steps.envs}, {}, true);
    return;
  }
  BatchedActors actors(roster, rollout, plain_agents(roster));
  actors.prepare({});
  for (int t = 0; t < steps.steps; ++t) actors.act(t, /*deterministic=*/true);
}

Stepper::Stepper(const StepperSetup& setup)
    : Stepper(setup, setup.roster.make_rollout(setup.steps, setup.own_envs())) {
  rollout_.place(ComputeDevice::of(roster_.compute()));
}

Stepper::Stepper(const StepperSetup& setup, Rollout rollout)
    : roster_(setup.roster),
      role_(setup.role),
      seed_(setup.seed),
      steps_(setup.steps),
      ranks_(setup.ranks),
      shard_(ranks_.shard_of(setup.envs)),
      rollout_(std::move(rollout)) {}

std::set<int> Stepper::guests_in_play() const {
  std::vector<int32_t> guests(env_count());
  for (int env = 0; env < env_count(); ++env) guests[env] = lineup(env).guest;
  guests = ranks_.join<int32_t>(guests);
  return {guests.begin(), guests.end()};
}

Purpose Stepper::episode_purpose() const {
  return role_ == StepperRole::kTraining ? Purpose::kEpisodes : Purpose::kEvaluationEpisodes;
}

std::vector<RandomStream> Stepper::action_streams(int64_t round) const {
  const Purpose purpose =
      role_ == StepperRole::kTraining ? Purpose::kActions : Purpose::kEvaluationActions;
  std::vector<RandomStream> streams(env_count());
  for (int env = 0; env < env_count(); ++env) {
    streams[env] = RandomStream(seed_, purpose, first_env() + env, round);
  }
  return streams;
}

bool Stepper::Playing::shrink(Range& envs) const {
  while (envs.size() > 0 && done(envs.begin)) ++envs.begin;
  while (envs.size() > 0 && done(envs.end - 1)) --envs.end;
  return envs.size() > 0;
}

std::vector<Episode> Stepper::collect(int64_t iteration) {
  std::vector<RandomStream> streams = action_streams(iteration);
  fail_together(ranks_, [&] {
    note_training_steps((iteration - 1) * steps_ * shard_.total);
    fill_rollout(streams);
  });
  std::vector<Episode> episodes;
  for (int env = 0; env < env_count(); ++env) {
    std::ranges::move(finished_episodes(env), std::back_inserter(episodes));
    finished_episodes(env).clear();
  }
  return episodes_of_all_ranks(std::move(episodes), roster_.task(), ranks_);
}

std::vector<Episode> Stepper::play(int count, int64_t round, bool deterministic,
                                   const std::function<void(int)>& watch,
                                   const std::function<bool()>& stop) {
  const auto share = [&](int env) {
    return even_part(count, shard_.total, first_env() + env).size();
  };
  const auto done = [&](int env) {
    if (!stop) give_up_if_interrupted();
    return std::ssize(finished_episodes(env)) >= share(env) || (stop && stop());
  };
  const auto after_step = [&](Range envs) {
    for (int env = envs.begin; watch && env < envs.end; ++env) {
      const int just_ended = rollout_.agents[0].masks(1, env) == 0 ? 1 : 0;
      if (std::ssize(finished_episodes(env)) - just_ended < share(env)) watch(env);
    }
  };
  std::vector<RandomStream> streams = action_streams(round);
  fail_together(ranks_, [&] {
    play_episodes(streams, {round * kEpisodesPerRound, deterministic, done, after_step});
  });

  std::vector<Episode> episodes;
  for (int env = 0; env < env_count(); ++env) {
    std::ranges::copy(finished_episodes(env) | std::views::take(share(env)),
                      std::back_inserter(episodes));
  }
  return episodes_of_all_ranks(std::move(episodes), roster_.task(), ranks_);
}

int Stepper::serialize(const Archive& archive) {
  int restarted = 0;
  HostTransfer().add_all(lasting_arrays(rollout_), {0, 1}).around(archive, [&] {
    rollout_.serialize(archive.scope("rollout"));
    serialize_first_steps(archive.scope("rollout"));
    restarted = serialize_environments(archive.scope("envs"));
  });
  return restarted;
}

}  // namespace harl
