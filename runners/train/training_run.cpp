#include "runners/train/training_run.hpp"

#include <cmath>
#include <ctime>

#include <nlohmann/json.hpp>

#include "harl/core/util/finite.hpp"
#include "harl/core/util/stored_floats.hpp"
#include "harl/kernels/peak.hpp"
#include "runners/logging/console.hpp"
#include "runners/ranks/shards.hpp"
#include "runners/ranks/world.hpp"
#include "runners/render/training_clips.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/weights.hpp"
#include "runners/storage/checkpoints.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/storage/sha256.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/resume_rules.hpp"
#include "runners/version.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBestPrefix = "best.";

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

/// A finite gradient can still take a weight out of range.
void require_finite(const StoredArrays& weights) {
  for (const auto& [name, array] : weights) {
    const std::span<const float> values = floats_of(array);
    if (const auto bad = first_non_finite(values)) {
      throw NonFiniteError(text("the weight {} is {}", name, values[*bad]));
    }
  }
}

void write_json(const fs::path& file, const Json& document) {
  write_file_atomically(file, json_text(document, 2) + "\n");
}

}  // namespace

TrainingRun::Schedule::Schedule(const Config& config)
    : log_interval(config[run::kLogInterval]),
      checkpoint_interval(config[run::kCheckpointInterval]),
      checkpoint_period(60 * config[run::kCheckpointMinutes]),
      checkpoints_kept(config[run::kCheckpointsKept]),
      stop_return(config[run::kStopReturn]) {
  if (config[run::kUseEval]) eval_interval = config[run::kEvalInterval];
  folder_name(config[run::kExpName], run::kExpName.path());
}

TrainingRun::TrainingRun(const Settings& settings, const Ranks& ranks)
    : experiment_(settings),
      schedule_(experiment_.config()),
      trainer_(experiment_, ranks),
      train_return_(NAN),
      eval_return_(NAN),
      best_return_(NAN) {
  render::check_training_clips(experiment_);
}

void TrainingRun::load_starting_weights() {
  const std::optional<std::string> folder = experiment_.config()[run::kModelDir];
  if (folder && !folder->empty()) {
    load_weights(find_models(*folder), trainer_.roster(), &trainer_.learner());
  } else {
    load_frozen_weights(trainer_.roster());
  }
}

fs::path TrainingRun::default_folder() const {
  const Config& config = experiment_.config();
  return expand_home(config[run::kLogDir]) / config[run::kEnv] /
         folder_name(experiment_.task().name, "the task's name") / config[run::kAlgo] /
         config[run::kExpName] / text("seed-{:05}-{}", experiment_.seed(), local_time());
}

bool TrainingRun::restore(const fs::path& folder) {
  std::optional<LoadedCheckpoint> loaded = Checkpoints(folder / "checkpoints").load_newest();
  const Ranks& ranks = trainer_.compute().ranks;
  require_same_on_all(ranks, loaded ? loaded->file.filename() : "", "newest checkpoint");
  if (!loaded) return false;
  keep_shard(loaded->state, ranks.shard_of(experiment_.config()[run::kEnvs]));
  for (const std::string& damage : loaded->damage) log_warning(damage + "; using an earlier one");
  try {
    serialize(Archive::restoring_from(loaded->state));
  } catch (const ConfigError& error) {
    throw ConfigError(text("{} does not fit the run's config.json: {}",
                           in_quotes(loaded->file.string()), error.what()));
  }
  for (const auto& [name, array] : loaded->state) {
    if (name.starts_with(kBestPrefix)) best_weights_[name.substr(kBestPrefix.size())] = array;
  }
  if (trainer_.iteration() > trainer_.iterations()) {
    throw ConfigError(text("num_env_steps is {}; it must be at least the {} that the run has made",
                           experiment_.config()[run::kTotalSteps], trainer_.env_steps()));
  }
  if (trainer_.restarted_episodes() > 0) {
    log_warning(
        text("{} of {} environments could not be saved or restored in mid-episode, and start new "
             "episodes; the run will differ from one that was never stopped",
             trainer_.restarted_episodes(), experiment_.config()[run::kEnvs]));
  }
  return true;
}

Json TrainingRun::run(const RunFolder& folder) {
  start_ = Clock::now();
  announce(folder);
  const fs::path summary_file = folder.path() / "summary.json";
  try {
    write_json(folder.path() / "config.json", experiment_.resolved());
    fs::remove(summary_file);  // It would outlast a kill, and tell of an earlier end.
    Output output{folder, RunLog(folder.path(), log_lengths_),
                  ActionHistograms(experiment_.task(), trainer_.rollout().trajectories)};
    train(&output);
  } catch (const std::exception& error) {
    const std::string message =
        text("{} (after {} updates, {} steps)", split(error.what(), '\n')[0], trainer_.iteration(),
             trainer_.env_steps());
    Json failed = summary("failed");
    failed["error"] = message;
    if (dynamic_cast<const EnvironmentFailure*>(&error) == nullptr) {
      failed["weights_sha256"] = nullptr;  // They are halfway through an update, and not saved.
    }
    try {
      write_json(summary_file, failed);
    } catch (const RunError& second) {
      log_warning(second.what());
    }
    throw RunError(message);
  }
  if (const auto callback = trainer_.stopped_by()) {
    log_info(text(
        "the callback {} has stopped the run; `harl resume` with another --num_env_steps goes on",
        *callback));
  } else if (finished() && trainer_.iteration() < trainer_.iterations()) {
    log_info(
        text("the return has reached stop_return {}; `harl resume` with --stop_return none goes on",
             *schedule_.stop_return));
  }
  Json result = summary(finished() ? "finished" : "interrupted");
  write_json(summary_file, result);
  return result;
}

bool TrainingRun::finished() const {
  const double latest = schedule_.eval_interval ? eval_return_ : train_return_;
  return trainer_.iteration() == trainer_.iterations() || trainer_.stopped_by() ||
         (schedule_.stop_return && latest >= *schedule_.stop_return);
}

double TrainingRun::seconds() const {
  return earlier_seconds_ + std::chrono::duration<double>(Clock::now() - start_).count();
}

void TrainingRun::announce(const RunFolder& folder) {
  const Compute& compute = trainer_.compute();
  if (!compute.notice.empty()) log_info(compute.notice);
  log_info(
      text("{} on {} {}, seed {}: {} backend on {}, {} threads{}", experiment_.config()[run::kAlgo],
           experiment_.config()[run::kEnv], experiment_.task().name, experiment_.seed(),
           trainer_.backend(), compute.device, compute.pool.threads(),
           compute.ranks.size() > 1 ? text(" on each of {} ranks", compute.ranks.size()) : ""));
  log_info("the return is " + describe_return(trainer_.roster()));
  log_info(text("run folder: {}", folder.path().string()));
  if (trainer_.iteration() > 0) log_info(text("resuming at step {}", trainer_.env_steps()));
}

void TrainingRun::follow() {
  start_ = Clock::now();
  train(nullptr);
}

void TrainingRun::train(Output* output) {
  const Ranks& ranks = trainer_.compute().ranks;
  // After a restore this rewrites what a kill may have left behind the checkpoint.
  save(output);
  Clock::time_point saved = Clock::now();
  ProgressLine progress(trainer_.env_steps(), trainer_.total_env_steps());
  for (bool stopping = finished() || paused(); !stopping;) {
    if (output) output->histograms.begin_rollout();
    Metrics metrics;
    try {
      metrics = report(trainer_.iterate());
    } catch (const EnvironmentFailure&) {
      save(output);  // Environments run only between updates, so the learner is whole.
      log_info(text("saved at step {}; `harl resume` carries on", trainer_.env_steps()));
      throw;
    }
    if (output) {
      write(*output, metrics);
      progress.update(trainer_.env_steps(), progress_note());
    }
    // Clocks and signals differ between ranks, and all must stop and save together.
    std::array<double, 2> votes = {paused() || pending_interrupt() != 0 ? 1.0 : 0.0,
                                   Clock::now() - saved >= schedule_.checkpoint_period ? 1.0 : 0.0};
    ranks.sum_in_place(votes);
    stopping = finished() || votes[0] > 0;
    if (stopping || votes[1] > 0 || trainer_.iteration() % schedule_.checkpoint_interval == 0) {
      save(output);
      saved = Clock::now();
    }
  }
}

void TrainingRun::write(Output& output, const Metrics& metrics) {
  if (metrics.empty()) return;
  {
    const PhaseTimes::Timer timer(trainer_.times(), PhaseTimes::kSaving);
    output.log.write(trainer_.env_steps(), seconds(), metrics, output.histograms.count());
  }
  if (!find_metric(metrics, "eval/return")) return;
  const PhaseTimes::Timer timer(trainer_.times(), PhaseTimes::kEvaluation);
  render::save_training_clip(experiment_, trainer_.roster(), output.folder.path(),
                             trainer_.env_steps());
}

Metrics TrainingRun::report(const Metrics& update) {
  const auto due = [&](int interval) {
    return trainer_.iteration() % interval == 0 || trainer_.iteration() == trainer_.iterations();
  };
  Metrics metrics;
  if (schedule_.eval_interval && due(*schedule_.eval_interval)) {
    const EpisodeStatistics episodes = trainer_.evaluate();
    append_metrics(metrics, "eval/", episodes.means());
    metrics.push_back({"eval/return_std", episodes.deviation(0)});
    eval_return_ = episodes.mean(0);
    if (best_weights_.empty() || eval_return_ > best_return_) {
      best_return_ = eval_return_;
      best_weights_ = trainer_.weights();
    }
  }
  if (due(schedule_.log_interval) || finished()) {
    append_metrics(metrics, "train/", trainer_.training_episodes().means());
    trainer_.training_episodes().clear();
    train_return_ = find_metric(metrics, "train/return").value_or(train_return_);
    append_metrics(metrics, "", update);
    append_metrics(metrics, "time/", trainer_.times().metrics());
    metrics.push_back({"time/steps_per_s", trainer_.env_steps() / seconds()});
  }
  return metrics;
}

std::string TrainingRun::progress_note() const {
  std::string note;
  if (!std::isnan(train_return_)) note += text("  train {:.2f}", train_return_);
  if (!std::isnan(eval_return_)) note += text("  eval {:.2f}", eval_return_);
  return note;
}

void TrainingRun::save(Output* output) {
  const PhaseTimes::Timer timer(trainer_.times(), PhaseTimes::kSaving);
  const StoredArrays weights = trainer_.weights();
  require_finite(weights);
  if (output) log_lengths_ = output->log.sync();
  earlier_seconds_ = seconds();
  start_ = Clock::now();

  StoredArrays state;
  serialize(Archive::saving_to(state));
  join_shards(state, trainer_.compute().ranks);
  if (!output) return;
  const RunFolder& folder = output->folder;
  for (const auto& [name, array] : best_weights_) state[std::string(kBestPrefix) + name] = array;
  Checkpoints(folder.path() / "checkpoints")
      .save(trainer_.env_steps(), state, schedule_.checkpoints_kept);
  write_models(folder.path() / "models", weights, best_weights_);
}

void TrainingRun::serialize(const Archive& archive) {
  const std::string present = json_text(experiment_.resolved());
  std::vector<uint8_t> config(present.begin(), present.end());
  archive.resizable_field("config", config);
  if (archive.restoring()) {
    require_same_run(parse_json(std::string(config.begin(), config.end()), "the saved config"),
                     parse_json(present, "the config"));
  }
  trainer_.serialize(archive);
  archive.field("train_return", train_return_);
  archive.field("eval_return", eval_return_);
  archive.field("best_return", best_return_);
  archive.field("log_lengths", log_lengths_);
  archive.field("seconds", earlier_seconds_);
}

Json TrainingRun::summary(const std::string& status) {
  const auto or_null = [](double value) { return std::isnan(value) ? Json() : Json(value); };
  Json phases = Json::object();
  for (const auto& [name, value] : trainer_.times().metrics()) phases[name] = value;
  return {{"format_version", kFormatVersion},
          {"status", status},
          {"task", experiment_.task().name},
          {"env_steps", trainer_.env_steps()},
          {"train_seconds", seconds()},
          {"eval_return", or_null(eval_return_)},
          {"best_eval_return", or_null(best_return_)},
          {"return_is", describe_return(trainer_.roster())},
          {"weights_sha256", sha256(trainer_.weights())},
          {"versions", {{"harl", harl_version()}, {"libtorch", torch_version()}}},
          {"device", trainer_.compute().device},
          {"backend", trainer_.backend()},
          {"instruction_set", instruction_set()},
          {"threads", trainer_.compute().pool.threads()},
          {"ranks", trainer_.compute().ranks.size()},
          {"time", phases}};
}

}  // namespace harl
