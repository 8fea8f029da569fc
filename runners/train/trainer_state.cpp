#include "runners/train/trainer_state.hpp"

#include <algorithm>
#include <set>

#include "runners/setup/memory_check.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/weights.hpp"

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

/// Only a centralised critic looks at the state.
bool has_values_per_agent(const Experiment& experiment) {
  const auto is_central = [](const TeamSetup& team) {
    return team.algorithm->critic == CriticKind::kCentral;
  };
  return !experiment.task().takes_turns && std::ranges::any_of(experiment.teams(), is_central) &&
         state_type(experiment.config()) == StateType::kFeaturePruned;
}

}  // namespace

Metrics PhaseTimes::metrics() const {
  constexpr std::array<const char*, kPhaseCount> kNames = {"collect_s", "values_s", "actors_s",
                                                           "critic_s",  "eval_s",   "saving_s"};
  Metrics all;
  for (int phase = 0; phase < kPhaseCount; ++phase) all.push_back({kNames[phase], seconds_[phase]});
  return all;
}

TrainerState::TrainerState(Experiment checked, const Ranks& ranks, const DeviceChoice& device)
    : experiment(std::move(checked)),
      steps_per_update(checked_rollout_size(experiment, ranks)),
      total_updates(experiment.config()[run::kTotalSteps] / steps_per_update),
      compute(experiment.config(), ranks, device),
      setting_up(std::in_place, compute),
      roster(experiment.task(), experiment.teams(), compute, experiment.seed()),
      pool(experiment, roster),
      stepper(
          Stepper::make({roster, experiment.environment(), StepperRole::kTraining,
                         experiment.config()[run::kRolloutSteps], experiment.config()[run::kEnvs],
                         experiment.seed(), ranks, INT32_MAX, pool.guests()})),
      teams(make_teams({roster, rollout(), has_values_per_agent(experiment), experiment.seed()})),
      callbacks(experiment.config(), roster, compute, experiment.seed()),
      training_episodes(roster) {
  setting_up.reset();
  const Config& config = experiment.config();
  if (!config[run::kUseEval]) return;
  evaluation_episodes = config[run::kEvalEpisodes];
  evaluates_by_sampling = run::evaluates_by_sampling(config);
  const int envs = std::min(config[run::kEvalEnvs], evaluation_episodes);
  // With too few environments to share out, every rank plays all the episodes.
  evaluator = Stepper::make({roster, experiment.environment(), StepperRole::kEvaluation, 1, envs,
                             experiment.seed(), envs < ranks.size() ? Ranks::alone() : ranks,
                             config[run::kEvalEpisodeLimit],
                             examiners.emplace(experiment, roster).guests()});
}

std::string TrainerState::backend() {
  std::set<std::string> used;
  const auto note = [&](const Network& network) {
    used.insert(network.backend() == Backend::kFused ? "fused" : "torch");
  };
  for (int agent = 0; agent < roster.task().agent_count(); ++agent) {
    if (roster.policy(agent)) note(roster.policy(agent)->network());
  }
  for (Team& team : teams) {
    for (const AdvantageEstimator& estimator : team.estimators()) {
      if (estimator.critic()) note(estimator.critic()->network());
    }
  }
  return join(std::vector(used.begin(), used.end()), "+");
}

StoredArrays TrainerState::weights() {
  StoredArrays arrays;
  serialize_weights(Archive::saving_to(arrays), roster, teams);
  return arrays;
}

int TrainerState::serialize(const Archive& archive) {
  archive.field("iteration", updates);
  serialize_weights(archive.scope("weights"), roster, teams);
  for (Team& team : teams) team.serialize_training(archive.scope("training"));
  callbacks.serialize(archive.scope("callbacks"));
  pool.serialize(archive.scope("pool"));
  if (examiners) examiners->serialize(archive.scope("examiners"));
  const int restarted = stepper->serialize(archive);
  training_episodes.serialize(archive.scope("episodes"));
  times.serialize(archive);
  return restarted;
}

}  // namespace harl
