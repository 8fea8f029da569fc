#include "runners/train/training_run.hpp"

#include <cmath>
#include <ctime>
#include <utility>

#include <nlohmann/json.hpp>

#include "harl/models/action_scale.hpp"
#include "runners/logging/console.hpp"
#include "runners/render/training_clips.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/device_choice.hpp"
#include "runners/train/interrupts.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

Trainer trainer_for(const Experiment& experiment, const Ranks& ranks, const fs::path& resumed) {
  return {experiment, ranks, device_to_train_on(experiment, resumed)};
}

bool scales_actions(const Experiment& experiment, const Roster& roster) {
  for (const TeamSetup& team : experiment.teams()) {
    for (const int agent : team.agents) {
      const Space& action = experiment.task().agents[agent].action;
      if (roster.policy(agent) && !action_scales(action, team.setup_of(agent).config).empty())
        return true;
    }
  }
  return false;
}

std::string folder_name(const std::string& name, std::string_view what) {
  const auto forbidden = [](unsigned char letter) { return letter == '/' || letter < ' '; };
  if (name.empty() || name == "." || name == ".." || name.size() > 255 ||
      std::ranges::any_of(name, forbidden)) {
    throw ConfigError(
        text("{} is {}; it must be one folder's name, without '/', of up to 255 bytes", what,
             in_quotes(name)));
  }
  return name;
}

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  std::array<char, 32> digits{};
  return {digits.data(), std::strftime(digits.data(), digits.size(), "%Y-%m-%d-%H-%M-%S", &parts)};
}

}  // namespace

TrainingRun::Schedule::Schedule(const Config& config)
    : log_interval(config[run::kLogInterval]),
      checkpoint_interval(config[run::kCheckpointInterval]),
      checkpoint_period(60 * config[run::kCheckpointMinutes]),
      stop_return(config[run::kStopReturn]) {
  config[run::kCheckpointsKept];  // Each save will read it.
  if (config[run::kUseEval]) eval_interval = config[run::kEvalInterval];
  folder_name(config[run::kExpName], run::kExpName.path());
}

TrainingRun::TrainingRun(const Settings& settings, const Ranks& ranks, const fs::path& resumed)
    : trainer_(trainer_for(Experiment(settings), ranks, resumed)),
      schedule_(experiment().config()),
      loggers_(experiment().config()) {
  render::check_training_clips(experiment());
}

fs::path TrainingRun::default_folder(const std::string& stem) const {
  const Config& config = experiment().config();
  return expand_home(config[run::kLogDir]) / config[run::kEnv] /
         folder_name(experiment().task().name, "the task's name") / config[run::kAlgo] /
         config[run::kExpName] / text("{}-{}", stem, local_time());
}

Json TrainingRun::run(const RunFolder& folder) {
  state().record.start = Clock::now();
  if (!on_progress_) announce(folder);
  try {
    write_config(state(), folder);
    Output output{folder, RunLog(folder.path(), state().record.log_lengths),
                  ActionHistograms(experiment().task(), state().rollout().trajectories)};
    loggers_.start(folder.path());
    train(&output);
  } catch (const std::exception& error) {
    const std::string message =
        text("{} (after {} updates, {} steps)", split(error.what(), '\n')[0], trainer_.updates(),
             trainer_.env_steps());
    Json failed = summary_of(state(), "failed");
    failed["error"] = message;
    if (dynamic_cast<const EnvironmentFailure*>(&error) == nullptr) {
      failed["weights_sha256"] = nullptr;  // They are halfway through an update, and not saved.
    }
    try {
      write_summary(folder, failed);
    } catch (const RunError& second) {
      log_warning(second.what());
    }
    loggers_.finish();
    std::throw_with_nested(RunError(message));
  }
  if (const auto callback = state().stopped_by()) {
    log_info(text(
        "the callback {} has stopped the run; `harl resume` with another --num_env_steps goes on",
        *callback));
  } else if (finished() && trainer_.updates() < trainer_.total_updates()) {
    log_info(
        text("the return has reached stop_return {}; `harl resume` with --stop_return none goes on",
             *schedule_.stop_return));
  }
  Json result = summary_of(state(), finished() ? "finished" : "interrupted");
  write_summary(folder, result);
  loggers_.finish();
  return result;
}

bool TrainingRun::finished() const {
  if (state().record.unreported) return false;
  const double latest =
      schedule_.eval_interval ? state().record.eval_return : state().record.train_return;
  return trainer_.finished() || (schedule_.stop_return && latest >= *schedule_.stop_return);
}

bool TrainingRun::paused() const {
  return pause_due_ && pause_due_(trainer_.env_steps(), state().record.seconds());
}

void TrainingRun::describe(const std::string& seeds) const {
  const Compute& compute = state().compute;
  if (!compute.notice.empty()) log_info(compute.notice);
  log_info(
      text("{} on {} {}, {}: {} backend on {}, {} threads{}", experiment().config()[run::kAlgo],
           experiment().config()[run::kEnv], experiment().task().name, seeds, state().backend(),
           compute.device, compute.pool.threads(),
           compute.ranks.size() > 1 ? text(" on each of {} ranks", compute.ranks.size()) : ""));
  log_info("the return is " + describe_return(state().roster));
  if (const std::string pool = state().pool.describe(); !pool.empty()) log_info(pool);
  if (scales_actions(experiment(), state().roster)) {
    log_info(
        "the policy is centred and stretched to its Box; with action_scaling false it starts at 0");
  }
}

void TrainingRun::announce(const RunFolder& folder) const {
  describe(text("seed {}", experiment().seed()));
  log_info(text("run folder: {}", folder.path().string()));
  if (trainer_.updates() > 0) log_info(text("resuming at step {}", trainer_.env_steps()));
}

void TrainingRun::follow() {
  state().record.start = Clock::now();
  train(nullptr);
}

void TrainingRun::train(Output* output) {
  const Ranks& ranks = state().compute.ranks;
  // After a restore this rewrites what a kill may have left behind the checkpoint.
  save(output);
  Clock::time_point saved = Clock::now();
  std::optional<ProgressLine> progress;
  if (output && !on_progress_) {
    progress.emplace(trainer_.env_steps(), trainer_.total_updates() * state().steps_per_update);
  }
  for (bool stopping = !state().record.unreported && (finished() || paused()); !stopping;) {
    try {
      turn_taker_([&] { state().record.unreported ? evaluate(output) : iterate(output); });
    } catch (const EnvironmentFailure&) {
      save(output);  // Environments run only between updates, so the learner is whole.
      log_info(text("saved at step {}; `harl resume` carries on", trainer_.env_steps()));
      throw;
    }
    if (progress) progress->update(trainer_.env_steps(), progress_note());
    if (on_progress_) on_progress_();
    // Clocks and signals differ between ranks, and all must stop and save together.
    std::array<double, 2> votes = {paused() || pending_interrupt() != 0 ? 1.0 : 0.0,
                                   Clock::now() - saved >= schedule_.checkpoint_period ? 1.0 : 0.0};
    ranks.sum_in_place(votes);
    stopping = finished() || votes[0] > 0;
    if (stopping || votes[1] > 0 || trainer_.updates() % schedule_.checkpoint_interval == 0) {
      save(output);
      saved = Clock::now();
    }
  }
}

void TrainingRun::iterate(Output* output) {
  if (output) output->histograms.begin_rollout();
  trainer_.collect();
  has_collected_ = true;
  const Metrics update = trainer_.update();
  if (!schedule_.eval_interval || !is_due(*schedule_.eval_interval)) {
    return report(output, {}, update);
  }
  state().record.unreported = update;
  // Nothing tells yet how long an evaluation takes, or it is known to take long.
  if (!has_evaluated_ || state().has_endless_episodes) save(output);
  evaluate(output);
}

bool TrainingRun::is_due(int interval) const {
  return trainer_.updates() % interval == 0 || trainer_.updates() == trainer_.total_updates();
}

void TrainingRun::evaluate(Output* output) {
  const auto evaluation = trainer_.evaluate_unless([] { return pending_interrupt() != 0; });
  if (!evaluation) return;
  has_evaluated_ = true;
  report(output, *evaluation, std::exchange(state().record.unreported, {}).value_or(Metrics()));
  if (!output) return;
  const PhaseTimes::Timer timer(state().times, PhaseTimes::kEvaluation);
  render::save_training_clip(experiment(), state().roster, output->folder.path(),
                             trainer_.env_steps());
}

void TrainingRun::report(Output* output, const Metrics& evaluation, const Metrics& update) {
  Metrics metrics;
  append_metrics(metrics, "eval/", evaluation);
  if (is_due(schedule_.log_interval) || finished()) {
    append_metrics(metrics, "train/", trainer_.take_episode_metrics());
    append_metrics(metrics, "", update);
    append_metrics(metrics, "time/", state().times.metrics());
    metrics.push_back({"time/steps_per_s", trainer_.env_steps() / state().record.seconds()});
  }
  if (!output || metrics.empty()) return;
  const PhaseTimes::Timer timer(state().times, PhaseTimes::kSaving);
  // A checkpoint does not hold its rollout's actions.
  output->log.write(trainer_.env_steps(), state().record.seconds(), metrics,
                    has_collected_ ? output->histograms.count() : std::span<const Histogram>());
}

std::string TrainingRun::progress_note() const {
  const RunRecord& record = state().record;
  std::string note;
  if (!std::isnan(record.train_return)) note += text("  train {:.2f}", record.train_return);
  if (!std::isnan(record.eval_return)) note += text("  eval {:.2f}", record.eval_return);
  return note;
}

void TrainingRun::save(Output* output) const {
  if (output) {
    const PhaseTimes::Timer timer(state().times, PhaseTimes::kSaving);
    state().record.log_lengths = output->log.sync();
  }
  write_checkpoint(state(), output ? &output->folder : nullptr);
}

}  // namespace harl
