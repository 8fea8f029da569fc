#include "runners/collect/gpu_steppers.hpp"

#include <algorithm>

#include "harl/buffers/rollout_arrays.hpp"
#include "harl/device/gpu/batched_actors.hpp"
#include "harl/device/host_transfer.hpp"
#include "runners/collect/device_vector_env.hpp"
#include "runners/collect/host_stepper.hpp"

namespace harl {
namespace {

/// An evaluation on the GPU asks which episodes have ended once in this many steps.
constexpr int kStepsBetweenReadings = 25;

bool is_plain(const Roster& roster, const TeamMove& move) {
  const StochasticPolicy* policy = roster.policy(move.agents[0]);
  return move.policy->is_plain(move.agents) && policy != nullptr && policy->acts_on_any_device();
}

/// Policies on the GPU and environments on the host. Each step is one download, of the actions, and
/// one upload. Any other `act` than a network's own is called on the host, which has the
/// observations.
class HostEnvironmentStepper : public HostStepper {
 public:
  explicit HostEnvironmentStepper(const StepperSetup& setup)
      : HostStepper(setup, setup.roster.compute().pool.threads()),
        plain_agents_(plain_agents(roster_)),
        actors_(roster_, rollout(), plain_agents_) {
    send_start();
  }

 protected:
  void fill_rollout(std::span<RandomStream> streams) override {
    prepare(streams);
    Trajectories& steps = rollout().trajectories;
    for (int t = 0; t < steps.steps; ++t) {
      act(t, streams, /*deterministic=*/false);
      for_each_block([&](Range envs) { envs_.step(steps, t, envs); });
      HostTransfer written = written_at(t);
      if (t + 1 == steps.steps) add_final_rows(steps, written);
      written.upload();
    }
  }

  void play_episodes(std::span<RandomStream> streams, const Playing& playing) override {
    prepare(streams);
    Trajectories& steps = rollout().trajectories;
    for_each_block([&](Range envs) { envs_.reset(steps, envs, playing.first_episode); });
    send_start();
    for (Range left{0, env_count()}; playing.shrink(left);) {
      act(0, streams, playing.deterministic);
      for_each_block([&](Range envs) {
        if (playing.shrink(envs)) envs_.step(steps, 0, envs);
        playing.after_step(envs);
      });
      written_at(0).upload();
      rollout().carry_over({0, env_count()});
    }
  }

 private:
  void prepare(std::span<RandomStream> streams) {
    actors_.prepare(streams);
    if (plain_agents_.empty()) return;
    // If both sides draw, they may not draw the same numbers.
    for (RandomStream& stream : streams) stream = RandomStream(stream.bits());
  }

  void act(int t, std::span<RandomStream> streams, bool deterministic) {
    actors_.act(t, deterministic);
    HostTransfer actions;
    for (const int agent : plain_agents_) actions.add(rollout().agents[agent].actions, {t, t + 1});
    actions.download();
    for (const TeamMove& move : roster_.moves()) {
      if (is_plain(roster_, move)) continue;
      roster_.make_move(move, rollout(), t, {0, env_count()}, streams, deterministic);
    }
  }

  void send_start() {
    HostTransfer().add_all(observed_arrays(rollout().trajectories), {0, 1}).upload();
  }

  /// What the host's environments and actors write in a step.
  HostTransfer written_at(int t) {
    const Range now{t, t + 1};
    const Range next{t + 1, t + 2};
    HostTransfer transfer;
    transfer.add_all(observed_arrays(rollout().trajectories), next);
    for (const ActorBuffer& agent : rollout().agents) {
      transfer.add(rollout().trajectories.agents[agent.agent_id].rewards, now);
      if (std::ranges::binary_search(plain_agents_, agent.agent_id)) continue;
      transfer.add_all({agent.actions, agent.action_log_probs, agent.outputs}, now);
      transfer.add_all({agent.rnn_states, agent.previous_actions}, next);
      transfer.add(agent.noise, {t, t + 2});
    }
    return transfer;
  }

  std::vector<int> plain_agents_;
  BatchedActors actors_;
};

/// Policies and environments on the GPU. With fused actors, a rollout is one launch.
class DeviceEnvironmentStepper : public Stepper {
 public:
  explicit DeviceEnvironmentStepper(const StepperSetup& setup)
      : Stepper(setup),
        actors_(roster_, rollout(), plain_agents(roster_)),
        envs_(DeviceVectorEnv::make(
            setup.make, rollout().trajectories, first_env(), setup.seed, episode_purpose(),
            setup.role == StepperRole::kTraining ? setup.steps : kStepsBetweenReadings,
            setup.episode_limit)) {}

  bool has_kernels() const { return envs_ != nullptr; }

 protected:
  void note_training_steps(int64_t steps) override { envs_->note_training_steps(steps); }

  void fill_rollout(std::span<RandomStream> streams) override {
    actors_.prepare(streams);
    const bool is_launched = actors_.fused() != nullptr && envs_->roll_out(*actors_.fused());
    for (int t = 0; !is_launched && t < rollout().trajectories.steps; ++t) {
      actors_.act(t, /*deterministic=*/false);
      envs_->step(t);
    }
    envs_->read_episodes();
    envs_->write_host_masks();
  }

  void play_episodes(std::span<RandomStream> streams, const Playing& playing) override {
    actors_.prepare(streams);
    envs_->reset(playing.first_episode);
    for (Range left{0, env_count()}; playing.shrink(left); envs_->read_episodes()) {
      for (int count = 0; count < kStepsBetweenReadings; ++count) {
        actors_.act(0, playing.deterministic);
        envs_->step(0);
        rollout().carry_over({0, env_count()});
      }
    }
  }

  std::vector<Episode>& finished_episodes(int env) override {
    return envs_->finished_episodes(env);
  }

  int serialize_environments(const Archive& archive) override {
    envs_->serialize(archive);
    return 0;
  }

 private:
  BatchedActors actors_;
  std::unique_ptr<DeviceVectorEnv> envs_;
};

}  // namespace

std::vector<int> plain_agents(const Roster& roster) {
  std::vector<int> agents;
  for (const TeamMove& move : roster.moves()) {
    if (is_plain(roster, move)) agents.push_back(move.agents[0]);
  }
  return agents;
}

std::unique_ptr<Stepper> make_gpu_stepper(const StepperSetup& setup) {
  const bool all_plain =
      std::ssize(plain_agents(setup.roster)) == setup.roster.task().agent_count();
  if (all_plain && setup.role != StepperRole::kRecording) {
    auto stepper = std::make_unique<DeviceEnvironmentStepper>(setup);
    if (stepper->has_kernels()) return stepper;
  }
  return std::make_unique<HostEnvironmentStepper>(setup);
}

}  // namespace harl
