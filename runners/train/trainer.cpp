// One iteration, from top to bottom: `collect`, then `update`.
#include "runners/train/trainer.hpp"

#include <algorithm>
#include <array>

#include "harl/callbacks/collected_batch.hpp"
#include "runners/logging/console.hpp"
#include "runners/setup/program_options.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/storage/sha256.hpp"
#include "runners/train/device_choice.hpp"
#include "runners/train/saving.hpp"
#include "runners/train/trainer_state.hpp"

namespace harl {
namespace {

using Stage = TrainerState::Stage;
using Timer = PhaseTimes::Timer;

void require_stage(const TrainerState& run, Stage wanted, std::string_view call) {
  if (run.stage == wanted) return;
  constexpr std::array kReasons = {"must come after collect()", "must wait for update()",
                                   "cannot go on after an environment has failed; save and resume",
                                   "cannot go on after an error; resume from the last save"};
  throw ConfigError(text("{}() {}", call, kReasons.at(static_cast<size_t>(run.stage))));
}

/// Makes what users' code draws from LibTorch depend on the seed, the iteration and the phase
/// alone.
void seed_torch_for(const TrainerState& run, PhaseTimes::Phase phase) {
  if (!has_foreign_code()) return;
  seed_torch(RandomStream(run.experiment.seed(), Purpose::kOther, run.updates,
                          run.compute.ranks.rank() * PhaseTimes::kPhaseCount + phase)
                 .bits());
}

}  // namespace

CollectedBatch& Trainer::collect() {
  TrainerState& run = *state_;
  require_stage(run, Stage::kBetweenUpdates, "collect");
  if (run.updates == run.total_updates) {
    throw ConfigError(text("collect() would go past num_env_steps; the run has made its {} steps",
                           run.env_steps()));
  }
  const TorchScope scope(run.compute);
  const Timer timer(run.times, PhaseTimes::kCollect);
  run.pool.prepare(run.updates, run.env_steps(), *run.stepper);
  seed_torch_for(run, PhaseTimes::kCollect);

  run.record.unreported.reset();  // A program that resumes a run keeps no log.
  run.stage = Stage::kFailed;
  try {
    const std::vector<Episode> episodes = run.stepper->collect(run.updates + 1);
    run.training_episodes.add(episodes);
    run.pool.add_results(episodes);
  } catch (const EnvironmentFailure&) {
    run.stage = Stage::kStranded;
    throw;
  }
  run.stage = Stage::kCollected;
  run.batch->set_open(true);
  return *run.batch;
}

Metrics Trainer::update() {
  TrainerState& run = *state_;
  require_stage(run, Stage::kCollected, "update");
  const TorchScope scope(run.compute);
  const Progress progress{run.updates + 1, run.total_updates};
  run.stage = Stage::kFailed;

  Metrics of_batch;
  {
    const Timer timer(run.times, PhaseTimes::kValues);
    run.batch->set_open(false);
    run.batch->hand_back("the program");
    of_batch = run.callbacks.on_batch(run.rollout(), run.progress());
    for (Team& team : run.teams) team.compute_values();
  }
  {
    const Timer timer(run.times, PhaseTimes::kActors);
    RandomStream random(run.experiment.seed(), Purpose::kUpdate, progress.iteration, 0);
    for (Team& team : run.teams) team.update_actors(progress, random);
    run.compute.readings.finish();
  }
  const Timer timer(run.times, PhaseTimes::kCritic);
  RandomStream random(run.experiment.seed(), Purpose::kUpdate, progress.iteration, 1);
  for (Team& team : run.teams) team.train_critics(progress, random);
  run.compute.readings.finish();

  run.rollout().carry_over({0, run.rollout().trajectories.envs});
  ++run.updates;
  Metrics metrics = metrics_of(run.teams);
  append_metrics(metrics, "", of_batch);
  append_metrics(metrics, "", run.callbacks.on_update(metrics, run.progress()));
  run.stage = Stage::kBetweenUpdates;
  return metrics;
}

Metrics Trainer::evaluate() { return evaluate_unless({}).value_or(Metrics()); }

std::optional<Metrics> Trainer::evaluate_unless(const std::function<bool()>& stop) {
  TrainerState& run = *state_;
  require_stage(run, Stage::kBetweenUpdates, "evaluate");
  if (!run.examiners) throw ConfigError("evaluate() needs use_eval to be true");
  const TorchScope scope(run.compute);
  const Timer timer(run.times, PhaseTimes::kEvaluation);
  seed_torch_for(run, PhaseTimes::kEvaluation);

  int64_t missing = 0;
  const std::vector<Episode> played = run.examiners->play([&] {
    std::vector<Episode> some = run.evaluator->play(run.evaluation_episodes, run.updates,
                                                    !run.evaluates_by_sampling, {}, stop);
    missing += run.evaluation_episodes - std::ssize(some);
    return some;
  });
  if (run.compute.ranks.sum(missing) > 0) return std::nullopt;
  run.has_endless_episodes =
      run.has_endless_episodes ||
      warn_of_cut_episodes(played, run.experiment.config()[run::kEvalEpisodeLimit]);

  const EpisodeStatistics episodes = run.examiners->statistics(played);
  Metrics metrics = episodes.means();
  run.callbacks.on_evaluation(metrics, run.progress());
  metrics.push_back({"return_std", episodes.deviation(0)});

  RunRecord& record = run.record;
  record.eval_return = episodes.mean(0);
  if (record.best_weights.empty() || record.eval_return > record.best_return) {
    record.best_return = record.eval_return;
    record.best_weights = weights();
  }
  return metrics;
}

Metrics Trainer::take_episode_metrics() {
  Metrics metrics = state_->training_episodes.means();
  state_->training_episodes.clear();
  append_metrics(metrics, "", state_->pool.take_metrics());
  state_->record.train_return =
      find_metric(metrics, "return").value_or(state_->record.train_return);
  return metrics;
}

void Trainer::save(const std::filesystem::path& run_dir) {
  if (state_->stage != Stage::kStranded) require_stage(*state_, Stage::kBetweenUpdates, "save");
  save_whole_folder(*state_, expand_home(run_dir), finished());
}

Trainer::Trainer(const Experiment& experiment, const Ranks& ranks)
    : Trainer(experiment, ranks, device_to_train_on(experiment)) {}

Trainer::Trainer(const Experiment& experiment, const Ranks& ranks, const DeviceChoice& device)
    : state_(std::make_unique<TrainerState>(experiment, ranks, device)) {
  state_->batch = std::make_shared<CollectedBatch>(state_->roster, state_->rollout(),
                                                   at::Device(state_->compute.device));
}

Trainer::Trainer(const TrainerRequest& request)
    : Trainer(Experiment(program_settings(request.config, request.options)), Ranks::alone()) {
  load_starting_weights(*state_);
  state_->experiment.config()[run::kCheckpointsKept];  // `save` will read it.
  std::ranges::for_each(state_->experiment.unused_settings(true), log_warning);
}

Trainer Trainer::resume(const std::filesystem::path& run_dir, const Json& options) {
  const std::filesystem::path path = expand_home(run_dir);
  const Settings settings = settings_to_resume(path, program_settings({}, options));
  RunFolder folder = RunFolder::open(path);
  const Experiment experiment(settings);
  Trainer trainer(experiment, Ranks::alone(), device_to_train_on(experiment, path));
  trainer.state_->folder.emplace(std::move(folder));
  resume_from(*trainer.state_, path);
  return trainer;
}

Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

const TaskSpec& Trainer::task() const { return state_->experiment.task(); }
int64_t Trainer::updates() const { return state_->updates; }
int64_t Trainer::total_updates() const { return state_->total_updates; }
int64_t Trainer::env_steps() const { return state_->env_steps(); }
bool Trainer::finished() const { return updates() == total_updates() || state_->stopped_by(); }
StoredArrays Trainer::weights() { return state_->weights(); }
std::string Trainer::weights_sha256() { return sha256(weights()); }

}  // namespace harl
