#include "runners/collect/seated_steppers.hpp"

#include "harl/buffers/rollout_arrays.hpp"
#include "harl/device/host_transfer.hpp"
#include "runners/collect/host_stepper.hpp"
#include "runners/collect/turn_log.hpp"

namespace harl {
namespace {

/// By itself, it serves for evaluation.
class SeatedStepper : public HostStepper {
 public:
  SeatedStepper(const StepperSetup& setup, Rollout rollout)
      : HostStepper(setup,
                    blocks_of(setup.roster, setup.own_envs(), setup.roster.acts_row_by_row()),
                    std::move(rollout)),
        seating_(setup.roster, setup.guests, env_count()) {}

 protected:
  void play_episodes(std::span<RandomStream> streams, const Playing& playing) override {
    prepare();
    HostStepper::play_episodes(streams, playing);
  }

  void choose_actions(Rollout& stage, int t, Range envs, std::span<RandomStream> streams,
                      bool deterministic) override {
    seating_.act(stage, t, envs, streams, deterministic);
  }

  void step_environments(Rollout& stage, int t, Range envs) override {
    HostStepper::step_environments(stage, t, envs);
    for (int env = envs.begin; env < envs.end; ++env) {
      if (stage.agents[0].masks(t + 1, env) == 0)
        finished_episodes(env).back().lineup = lineup(env);
    }
  }

  Lineup lineup(int env) const override { return seating_.lineup(env); }

  void prepare() {
    seating_.prepare();
    use_blocks(blocks_of(roster_, env_count(), seating_.acts_row_by_row()));
  }

  /// For a stepper that trains, once its rollout has its first step.
  void place_rollout() {
    for (AgentTrajectories& agent : rollout().trajectories.agents)
      agent.own_steps = {agent.masks.steps(), env_count(), 1};
    rollout().place(ComputeDevice::of(roster_.compute()));
    HostTransfer().add_all(lasting_arrays(rollout()), {0, 1}).upload();
  }

  void send_rollout() {
    HostTransfer transfer;
    add_final_rows(rollout().trajectories, transfer.add_all(full_arrays(rollout())));
    transfer.upload();
  }

  int serialize_with(Rollout& stage, const Archive& archive) {
    envs_.serialize(archive);
    for (int env = 0; env < env_count(); ++env) {
      seating_.serialize(archive.scope(std::to_string(first_env() + env)).scope("seating"), env);
    }
    return archive.restoring() ? envs_.restart_lost_episodes(stage.trajectories) : 0;
  }

  Seating seating_;

 private:
  /// A block has four times the usual environments, since each policy gets only some of them, and a
  /// pool's weights do not stay in the cache. A GPU is given its work by one thread.
  static int blocks_of(const Roster& roster, int envs, bool acts_row_by_row) {
    const bool on_host = &ComputeDevice::of(roster.compute()) == &ComputeDevice::host();
    return on_host ? blocks_for(divide_up(envs, 4), acts_row_by_row, roster.compute().pool) : 1;
  }
};

/// Trains where all act at once. A guest's steps stay in the rollout, and are marked.
class GuestStepper : public SeatedStepper {
 public:
  explicit GuestStepper(const StepperSetup& setup)
      : SeatedStepper(setup, setup.roster.make_rollout(setup.steps, setup.own_envs())) {
    envs_.reset(rollout().trajectories, {0, env_count()});
    place_rollout();
  }

 protected:
  void fill_rollout(std::span<RandomStream> streams) override {
    prepare();
    HostStepper::fill_rollout(streams);
    send_rollout();
  }

  void step_environments(Rollout& stage, int t, Range envs) override {
    for (ActorBuffer& agent : stage.agents) {
      for (int env = envs.begin; env < envs.end; ++env) {
        agent.own_steps(t, env) = seating_.is_guest(agent.agent_id, env) ? 0 : 1;
        agent.active_masks(t, env) *= agent.own_steps(t, env);
      }
    }
    SeatedStepper::step_environments(stage, t, envs);
  }

  int serialize_environments(const Archive& archive) override {
    return serialize_with(rollout(), archive);
  }
};

/// Trains in a game of turns. The game is played one move at a time, and the rollout gets each
/// agent's own turns.
class TurnStepper : public SeatedStepper {
 public:
  explicit TurnStepper(const StepperSetup& setup)
      : SeatedStepper(setup, TurnLog::make_rollout(setup.roster, setup.steps, setup.own_envs())),
        moves_(setup.steps),
        stage_(roster_.make_rollout(1, env_count())),
        log_(roster_, stage_, rollout()) {
    envs_.reset(stage_.trajectories, {0, env_count()});
    place_rollout();
  }

 protected:
  void fill_rollout(std::span<RandomStream> streams) override {
    prepare();
    for_each_block([&](Range envs) {
      log_.begin(envs);
      for (int move = 0; move < moves_; ++move) {
        choose_actions(stage_, 0, envs, streams, /*deterministic=*/false);
        step_environments(stage_, 0, envs);
        log_.add_move(envs, seating_);
        stage_.carry_over(envs);
      }
      log_.end(envs);
    });
    send_rollout();
  }

  void serialize_first_steps(const Archive& archive) override {
    stage_.serialize(archive.scope("stage"));
    log_.serialize(archive);
  }

  int serialize_environments(const Archive& archive) override {
    return serialize_with(stage_, archive);
  }

 private:
  int moves_;
  Rollout stage_;
  TurnLog log_;
};

}  // namespace

std::unique_ptr<Stepper> make_seated_stepper(const StepperSetup& setup) {
  if (setup.role != StepperRole::kTraining) {
    return std::make_unique<SeatedStepper>(setup, setup.roster.make_rollout(1, setup.own_envs()));
  }
  if (setup.roster.task().takes_turns) return std::make_unique<TurnStepper>(setup);
  return std::make_unique<GuestStepper>(setup);
}

}  // namespace harl
