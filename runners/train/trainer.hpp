#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "harl/algorithms/learner.hpp"
#include "harl/callbacks/callback_list.hpp"
#include "runners/collect/episode_statistics.hpp"
#include "runners/collect/stepper.hpp"
#include "runners/setup/experiment.hpp"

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

/// A run in memory: it collects, learns and evaluates, and touches no file.
class Trainer {
 public:
  /// The experiment must outlive it. An impossible one is a ConfigError.
  explicit Trainer(const Experiment& experiment, const Ranks& ranks = Ranks::alone());

  /// Collects one rollout and learns from it. Returns the metrics of the actors, the critics and
  /// the callbacks.
  Metrics iterate();
  /// The greedy policy's episodes, which depend on the iteration. Needs `use_eval`. The
  /// callbacks hear of them.
  EpisodeStatistics evaluate();

  /// The number of updates made, and to make.
  int64_t iteration() const { return iteration_; }
  int64_t iterations() const { return iterations_; }
  int64_t env_steps() const { return iteration_ * steps_per_iteration_; }
  int64_t total_env_steps() const { return iterations_ * steps_per_iteration_; }

  /// The callback that has ended the run, if any.
  std::optional<std::string> stopped_by() const { return callbacks_.stopped_by(iterations_); }

  /// The training episodes since the caller last cleared them.
  EpisodeStatistics& training_episodes() { return training_episodes_; }
  PhaseTimes& times() { return times_; }
  const Compute& compute() const { return compute_; }
  Roster& roster() { return roster_; }
  Learner& learner() { return learner_; }
  Rollout& rollout() { return collector_.rollout(); }
  /// "fused", "torch", or "fused+torch" if networks differ.
  std::string backend() const;

  /// What a `models` folder holds.
  StoredArrays weights();
  /// All that the rest of the run depends on. Call it between iterations.
  void serialize(const Archive& archive);
  int restarted_episodes() const { return collector_.restarted_episodes(); }

 private:
  RunProgress run_progress() const { return {iteration_, iterations_, env_steps()}; }
  /// Makes what users' code draws from LibTorch depend on the seed, the iteration and the phase
  /// alone.
  void seed_torch_for(PhaseTimes::Phase phase) const;

  uint64_t seed_;
  int64_t steps_per_iteration_;
  int64_t iterations_;
  int64_t iteration_ = 0;
  Compute compute_;
  Roster roster_;
  Collector collector_;
  Learner learner_;
  CallbackList callbacks_;
  std::optional<Collector> evaluator_;
  int evaluation_episodes_ = 0;
  EpisodeStatistics training_episodes_;
  PhaseTimes times_;
};

}  // namespace harl
