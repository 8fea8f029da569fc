#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "runners/logging/run_log.hpp"
#include "runners/storage/run_folder.hpp"
#include "runners/train/trainer.hpp"

namespace harl {

/// A Trainer with its schedule and its run folder.
class TrainingRun {
 public:
  /// Sets everything up and checks it, and writes nothing. Any fault is a ConfigError.
  explicit TrainingRun(const Settings& settings, const Ranks& ranks = Ranks::alone());

  const Experiment& experiment() const { return experiment_; }
  Trainer& trainer() { return trainer_; }

  /// Loads the weights that `model_dir` names, if any.
  void load_starting_weights();
  /// `<log_dir>/<env>/<task>/<algo>/<exp_name>/seed-00001-<time>`
  std::filesystem::path default_folder() const;

  /// Goes back to the newest checkpoint that is whole. Returns false if there has been none.
  bool restore(const std::filesystem::path& folder);

  /// Has `run` stop as a signal would, once `due(env_steps, seconds)` holds. No schedule changes.
  void pause_when(std::function<bool(int64_t, double)> due) { pause_due_ = std::move(due); }

  /// Trains until the end, or until a signal asks it to stop, and returns the summary that it has
  /// written. If the run fails, the summary says so, the checkpoints stay, and the error is thrown.
  Json run(const RunFolder& folder);
  /// What every rank but the first does meanwhile. It writes nothing.
  void follow();

 private:
  using Clock = std::chrono::steady_clock;

  struct Schedule {
    explicit Schedule(const Config& config);

    int log_interval;
    std::optional<int> eval_interval;
    int checkpoint_interval;
    std::chrono::duration<double> checkpoint_period;
    int checkpoints_kept;
    std::optional<double> stop_return;
  };

  /// Where the first rank writes.
  struct Output {
    const RunFolder& folder;
    RunLog log;
    ActionHistograms histograms;
  };

  bool finished() const;
  bool paused() const { return pause_due_ && pause_due_(trainer_.env_steps(), seconds()); }
  double seconds() const;
  void announce(const RunFolder& folder);
  /// `output` is null on the other ranks.
  void train(Output* output);
  void write(Output& output, const Metrics& metrics);
  /// The metrics that are due after an update, given the update's own.
  Metrics report(const Metrics& update);
  std::string progress_note() const;
  void save(Output* output);
  void serialize(const Archive& archive);
  Json summary(const std::string& status);

  Experiment experiment_;
  Schedule schedule_;
  Trainer trainer_;

  /// The newest return of each kind, and the best evaluated; NaN until there is one.
  double train_return_;
  double eval_return_;
  double best_return_;
  StoredArrays best_weights_;
  RunLog::Lengths log_lengths_{};
  /// The run's seconds up to `start_`, over all the processes that have trained it.
  double earlier_seconds_ = 0;
  Clock::time_point start_;
  std::function<bool(int64_t, double)> pause_due_;
};

}  // namespace harl
