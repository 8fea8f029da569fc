#pragma once

#include <array>
#include <chrono>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harl/algorithms/team.hpp"
#include "harl/callbacks/callback_list.hpp"
#include "harl/device/torch_scope.hpp"
#include "runners/collect/episode_statistics.hpp"
#include "runners/collect/stepper.hpp"
#include "runners/evaluate/examiners.hpp"
#include "runners/logging/run_log.hpp"
#include "runners/setup/experiment.hpp"
#include "runners/storage/run_folder.hpp"
#include "runners/train/pool.hpp"

namespace harl {

/// The seconds that each phase of a run has taken.
class PhaseTimes {
 public:
  enum Phase : int { kCollect, kValues, kActors, kCritic, kEvaluation, kSaving, kPhaseCount };

  /// Adds its own lifetime to a phase.
  class Timer {
   public:
    Timer(PhaseTimes& times, Phase phase) : total_(times.seconds_[phase]) {}
    ~Timer() { total_ += std::chrono::duration<double>(Clock::now() - start_).count(); }
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;

   private:
    using Clock = std::chrono::steady_clock;

    double& total_;
    Clock::time_point start_ = Clock::now();
  };

  Metrics metrics() const;
  void serialize(const Archive& archive) { archive.field("phase_seconds", seconds_); }

 private:
  std::array<double, kPhaseCount> seconds_{};
};

/// What a run remembers of its own course, besides what it has learnt.
struct RunRecord {
  using Clock = std::chrono::steady_clock;

  /// Over all the processes that have trained it.
  double seconds() const {
    return earlier_seconds + std::chrono::duration<double>(Clock::now() - start).count();
  }

  /// The newest return of each kind, and the best evaluated; NaN until there is one.
  double train_return = NAN;
  double eval_return = NAN;
  double best_return = NAN;
  StoredArrays best_weights;
  RunLog::Lengths log_lengths{};
  /// The last update's metrics, from when its evaluation begins until they are logged with it.
  std::optional<Metrics> unreported;
  /// The run's seconds up to `start`.
  double earlier_seconds = 0;
  Clock::time_point start = Clock::now();
};

/// All that a Trainer works on.
struct TrainerState {
  enum class Stage {
    kBetweenUpdates,
    kCollected,
    /// An environment has failed, which leaves the learning whole.
    kStranded,
    kFailed,
  };

  /// An impossible experiment is a ConfigError.
  TrainerState(Experiment checked, const Ranks& ranks, const DeviceChoice& device);

  Rollout& rollout() const { return stepper->rollout(); }
  int64_t env_steps() const { return updates * steps_per_update; }
  RunProgress progress() const { return {updates, total_updates, env_steps()}; }
  /// The callback that has ended the run, if any.
  std::optional<std::string> stopped_by() const { return callbacks.stopped_by(total_updates); }
  /// "fused", "torch", or "fused+torch" if networks differ.
  std::string backend();
  StoredArrays weights();

  /// All that the rest of the learning depends on. Returns what `Stepper::serialize` does.
  int serialize(const Archive& archive);

  Experiment experiment;
  int64_t steps_per_update;
  int64_t total_updates;
  int64_t updates = 0;
  Compute compute;
  /// Open while the constructor makes the networks and the callbacks.
  std::optional<TorchScope> setting_up;
  Roster roster;
  Pool pool;
  std::unique_ptr<Stepper> stepper;
  std::vector<Team> teams;
  CallbackList callbacks;
  /// Neither is there without `use_eval`.
  std::optional<Examiners> examiners;
  std::unique_ptr<Stepper> evaluator;
  int evaluation_episodes = 0;
  bool evaluates_by_sampling = false;
  /// Whether `eval_episode_limit` has cut an episode in this process.
  bool has_endless_episodes = false;

  Stage stage = Stage::kBetweenUpdates;
  std::shared_ptr<CollectedBatch> batch;
  EpisodeStatistics training_episodes;
  PhaseTimes times;
  RunRecord record;
  /// The one that `Trainer::save` goes on writing to.
  std::optional<RunFolder> folder;
};

}  // namespace harl
