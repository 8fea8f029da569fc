#include "runners/train/trainer.hpp"

#include <algorithm>
#include <set>

#include "runners/setup/memory_check.hpp"
#include "runners/setup/run_options.hpp"

namespace harl {
namespace {

/// Steps are numbered with `int`s.
constexpr int64_t kMostAgentSteps = int64_t{1} << 30U;

int64_t checked_rollout_size(const Experiment& experiment, const Ranks& ranks) {
  const Config& config = experiment.config();
  const int64_t size = int64_t{config[run::kRolloutSteps]} * config[run::kEnvs];
  const std::string rollout = text("episode_length {} x n_rollout_threads {}",
                                   config[run::kRolloutSteps], config[run::kEnvs]);
  if (config[run::kTotalSteps] < size) {
    throw ConfigError(text("num_env_steps is {}; it must be at least one rollout, {} ({})",
                           config[run::kTotalSteps], size, rollout));
  }
  if (config[run::kEnvs] < ranks.size()) {
    throw ConfigError(text("n_rollout_threads is {}; each of the {} ranks needs an environment",
                           config[run::kEnvs], ranks.size()));
  }
  require_memory_to_train(experiment, ranks.shard_of(config[run::kEnvs]).own.size());
  if (size * experiment.task().agent_count() > kMostAgentSteps) {
    throw ConfigError(text("{} x {} agents is too large a rollout; the most is {} steps", rollout,
                           experiment.task().agent_count(), kMostAgentSteps));
  }
  return size;
}

}  // namespace

Metrics PhaseTimes::metrics() const {
  constexpr std::array<const char*, kPhaseCount> kNames = {"collect_s", "values_s", "actors_s",
                                                           "critic_s",  "eval_s",   "saving_s"};
  Metrics all;
  for (int phase = 0; phase < kPhaseCount; ++phase) all.push_back({kNames[phase], seconds_[phase]});
  return all;
}

Trainer::Trainer(const Experiment& experiment, const Ranks& ranks)
    : seed_(experiment.seed()),
      steps_per_iteration_(checked_rollout_size(experiment, ranks)),
      iterations_(experiment.config()[run::kTotalSteps] / steps_per_iteration_),
      compute_(experiment.config(), ranks),
      roster_(experiment.task(), experiment.teams(), compute_, experiment.seed()),
      collector_(roster_, experiment.environment(), Collector::Role::kTraining,
                 experiment.config()[run::kRolloutSteps], experiment.config()[run::kEnvs],
                 experiment.seed(), compute_.pool, ranks),
      learner_({roster_, collector_.rollout(),
                state_type(experiment.config()) == StateType::kFeaturePruned, compute_,
                experiment.seed()}),
      callbacks_(experiment.config(), roster_, compute_, experiment.seed()),
      training_episodes_(roster_) {
  const Config& config = experiment.config();
  if (!config[run::kUseEval]) return;
  evaluation_episodes_ = config[run::kEvalEpisodes];
  const int envs = std::min(config[run::kEvalEnvs], evaluation_episodes_);
  // With too few environments to share out, every rank plays all the episodes.
  evaluator_.emplace(roster_, experiment.environment(), Collector::Role::kEvaluation, 1, envs,
                     experiment.seed(), compute_.pool,
                     envs < ranks.size() ? Ranks::alone() : ranks);
}

void Trainer::seed_torch_for(PhaseTimes::Phase phase) const {
  seed_torch(RandomStream(seed_, Purpose::kOther, iteration_,
                          compute_.ranks.rank() * PhaseTimes::kPhaseCount + phase)
                 .bits());
}

Metrics Trainer::iterate() {
  const Progress progress{iteration_ + 1, iterations_};
  seed_torch_for(PhaseTimes::kCollect);
  Metrics metrics;
  Metrics of_batch;
  {
    const PhaseTimes::Timer timer(times_, PhaseTimes::kCollect);
    training_episodes_.add(collector_.collect(progress.iteration));
  }
  {
    const PhaseTimes::Timer timer(times_, PhaseTimes::kValues);
    of_batch = callbacks_.on_batch(rollout(), run_progress());
    learner_.evaluate_rollout();
  }
  {
    const PhaseTimes::Timer timer(times_, PhaseTimes::kActors);
    metrics = learner_.train_actors(progress);
  }
  const PhaseTimes::Timer timer(times_, PhaseTimes::kCritic);
  append_metrics(metrics, "", learner_.train_critics(progress));
  rollout().carry_over({0, rollout().trajectories.envs});
  ++iteration_;
  append_metrics(metrics, "", of_batch);
  append_metrics(metrics, "", callbacks_.on_update(metrics, run_progress()));
  return metrics;
}

EpisodeStatistics Trainer::evaluate() {
  const PhaseTimes::Timer timer(times_, PhaseTimes::kEvaluation);
  seed_torch_for(PhaseTimes::kEvaluation);
  EpisodeStatistics statistics(roster_);
  statistics.add(evaluator_.value().play(evaluation_episodes_, iteration_, true));
  callbacks_.on_evaluation(statistics.means(), run_progress());
  return statistics;
}

std::string Trainer::backend() const {
  std::set<std::string> used;
  const auto note = [&](const Network& network) {
    used.insert(network.backend() == Backend::kFused ? "fused" : "torch");
  };
  for (int agent = 0; agent < roster_.task().agent_count(); ++agent) {
    if (roster_.policy(agent)) note(roster_.policy(agent)->network());
  }
  for (const AdvantageEstimator* estimator : learner_.estimators()) {
    if (estimator->critic()) note(estimator->critic()->network());
  }
  return join(std::vector(used.begin(), used.end()), "+");
}

StoredArrays Trainer::weights() {
  StoredArrays arrays;
  roster_.serialize_weights(Archive::saving_to(arrays));
  learner_.serialize_weights(Archive::saving_to(arrays));
  return arrays;
}

void Trainer::serialize(const Archive& archive) {
  archive.field("iteration", iteration_);
  roster_.serialize_weights(archive.scope("weights"));
  learner_.serialize_weights(archive.scope("weights"));
  learner_.serialize_training(archive.scope("training"));
  callbacks_.serialize(archive.scope("callbacks"));
  collector_.serialize(archive);
  training_episodes_.serialize(archive.scope("episodes"));
  times_.serialize(archive);
}

}  // namespace harl
