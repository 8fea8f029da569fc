#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "harl/core/util/function_ref.hpp"
#include "runners/logging/loggers.hpp"
#include "runners/logging/run_log.hpp"
#include "runners/storage/run_folder.hpp"
#include "runners/train/saving.hpp"
#include "runners/train/trainer.hpp"

namespace harl {

/// What `harl train` does with a Trainer: it steps it, and evaluates, logs and saves on a schedule.
class TrainingRun {
 public:
  using TurnTaker = std::function<void(FunctionRef<void()>)>;

  /// Sets everything up and checks it, and writes nothing. Any fault is a ConfigError. A run that
  /// is going to be restored from the folder `resumed` keeps its device.
  explicit TrainingRun(const Settings& settings, const Ranks& ranks = Ranks::alone(),
                       const std::filesystem::path& resumed = {});

  TrainerState& state() const { return trainer_.state(); }
  const Experiment& experiment() const { return state().experiment; }

  /// Loads the weights that `model_dir` names, if any.
  void load_starting_weights() const { harl::load_starting_weights(state()); }

  /// `<log_dir>/<env>/<task>/<algo>/<exp_name>/<stem>-<time>`
  std::filesystem::path default_folder(const std::string& stem) const;

  /// Goes back to the newest checkpoint that is whole. Returns false if there has been none.
  bool restore(const std::filesystem::path& folder) const {
    return restore_checkpoint(state(), folder);
  }

  /// Has `run` stop as a signal would, once `due(env_steps, seconds)` holds. No schedule changes.
  void pause_when(std::function<bool(int64_t, double)> due) { pause_due_ = std::move(due); }

  /// Hands each piece of computing, an iteration with its evaluation, to `taker`, which must call
  /// it once on the same thread. Only after a signal may it leave the piece out.
  void take_turns(TurnTaker taker) { turn_taker_ = std::move(taker); }

  /// Has `run` neither announce itself nor show its progress, but call `on_progress` instead.
  void share_console(std::function<void()> on_progress) { on_progress_ = std::move(on_progress); }
  /// Logs what is trained, and on what. `seeds` is as "seed 1".
  void describe(const std::string& seeds) const;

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
    std::optional<double> stop_return;
  };

  /// Where the first rank writes.
  struct Output {
    const RunFolder& folder;
    RunLog log;
    ActionHistograms histograms;
  };

  bool finished() const;
  bool paused() const;
  void announce(const RunFolder& folder) const;
  /// `output` is null on the other ranks.
  void train(Output* output);
  /// One update, and what is due after it.
  void iterate(Output* output);
  bool is_due(int interval) const;
  /// Evaluates and logs the `unreported` update, unless a signal comes first.
  void evaluate(Output* output);
  /// Logs the evaluation's metrics, and if they are due the others, given the update's own.
  void report(Output* output, const Metrics& evaluation, const Metrics& update);
  std::string progress_note() const;
  void save(Output* output) const;

  Trainer trainer_;
  Schedule schedule_;
  Loggers loggers_;
  std::function<bool(int64_t, double)> pause_due_;
  TurnTaker turn_taker_ = [](FunctionRef<void()> work) { work(); };
  std::function<void()> on_progress_;
  /// Whether this process has got through a rollout, and through an evaluation.
  bool has_collected_ = false;
  bool has_evaluated_ = false;
};

}  // namespace harl
