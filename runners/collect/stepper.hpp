#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "envs/vector_env.hpp"
#include "harl/agents/roster.hpp"
#include "harl/agents/seating.hpp"

namespace harl {

enum class StepperRole {
  kTraining,
  kEvaluation,
  /// An evaluation whose every step is watched, on the host.
  kRecording,
};

struct StepperSetup {
  const Roster& roster;
  const EnvironmentFactory& make;
  StepperRole role;
  /// Of a rollout; 1 unless it is for training.
  int steps;
  /// Over all the ranks.
  int envs;
  uint64_t seed;
  const Ranks& ranks = Ranks::alone();
  /// The steps after which an episode is cut.
  int episode_limit = INT32_MAX;
  /// They must outlive the stepper.
  const Guests* guests = nullptr;

  int own_envs() const { return ranks.shard_of(envs).own.size(); }
};

/// Warns if `eval_episode_limit`, which is `limit`, has cut some of the episodes, and says whether.
bool warn_of_cut_episodes(std::span<const Episode> episodes, int limit);

/// How policies and environments take a rollout's steps, for training and evaluation alike. It has
/// this rank's shard of the environments, and gives the episodes of all the ranks.
class Stepper {
 public:
  /// The one that keeps the most on the roster's device.
  static std::unique_ptr<Stepper> make(const StepperSetup& setup);
  virtual ~Stepper() = default;

  /// Takes the most likely actions at every step of a rollout whose observations are already there,
  /// by the code that collects on its device. It is for replaying recordings.
  static void act_on_stored_steps(const Roster& roster, Rollout& rollout);

  /// It lives on the roster's device.
  Rollout& rollout() { return rollout_; }

  /// Fills the rollout with sampled actions, from where the last one was carried over. Returns the
  /// episodes that ended, by environment.
  std::vector<Episode> collect(int64_t iteration);

  /// Plays `count` new episodes, each environment a fixed number of them. `round` picks the
  /// episodes. For a recording, `watch(env)` is called after each step of those episodes, from
  /// several threads at once, while the rollout holds that step at t = 0. Once `stop()` holds, it
  /// returns those that have ended.
  std::vector<Episode> play(int count, int64_t round, bool deterministic,
                            const std::function<void(int)>& watch = {},
                            const std::function<bool()>& stop = {});

  /// Returns the number of environments that a restore has given a new episode, as it could not
  /// bring theirs back.
  int serialize(const Archive& archive);

  /// The guests whose episodes may still be under way, on any rank.
  std::set<int> guests_in_play() const;

 protected:
  /// New episodes, to be played at t = 0 until every environment is done.
  struct Playing {
    int64_t first_episode;
    bool deterministic;
    FunctionRef<bool(int)> done;
    /// Gets the environments that have just stepped on the host.
    FunctionRef<void(Range)> after_step;

    /// Leaves out the environments at both ends that are done. Returns whether any is left.
    bool shrink(Range& envs) const;
  };

  explicit Stepper(const StepperSetup& setup);
  /// With a rollout that the derived class has laid out, and places if it has to.
  Stepper(const StepperSetup& setup, Rollout rollout);

  /// Tells the environments what `Environment::note_training_steps` says.
  virtual void note_training_steps(int64_t steps) = 0;
  /// Both take actions from `streams`, which has one for each environment.
  virtual void fill_rollout(std::span<RandomStream> streams) = 0;
  virtual void play_episodes(std::span<RandomStream> streams, const Playing& playing) = 0;
  /// The episodes that an environment has finished since the caller last cleared this list.
  virtual std::vector<Episode>& finished_episodes(int env) = 0;
  /// As `serialize`, while the first step of the rollout is on the host.
  virtual int serialize_environments(const Archive& archive) = 0;
  /// Comes before it, for more flat arrays in the order of the environments.
  virtual void serialize_first_steps(const Archive& /*archive*/) {}
  virtual Lineup lineup(int /*env*/) const { return {}; }

  int env_count() const { return shard_.own.size(); }
  /// The first of this rank's environments among all, and what their streams are for.
  int first_env() const { return shard_.own.begin; }
  Purpose episode_purpose() const;

  const Roster& roster_;

 private:
  std::vector<RandomStream> action_streams(int64_t round) const;

  StepperRole role_;
  uint64_t seed_;
  int steps_;
  const Ranks& ranks_;
  Shard shard_;
  Rollout rollout_;
};

}  // namespace harl
