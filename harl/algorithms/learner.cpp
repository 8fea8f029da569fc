#include "harl/algorithms/learner.hpp"

#include "harl/core/util/errors.hpp"
#include "harl/device/transfer.hpp"

namespace harl {

Learner::Learner(const TeamContext& context) : seed_(context.seed) {
  for (int index = 0; index < std::ssize(context.roster.teams()); ++index) {
    if (!context.roster.groups(index).empty()) teams_.emplace_back(context, index);
  }
  if (teams_.empty()) throw ConfigError("scripted and frozen leave no agent to train");
  const std::vector<TeamSetup>& setups = context.roster.teams();
  for (Team& team : teams_) {
    // A file's name may not depend on who is scripted, or weights would not carry between runs.
    const int first = std::ranges::find(setups, team.name(), &TeamSetup::name)->agents.front();
    for (AdvantageEstimator& estimator : team.estimators()) {
      estimators_.push_back(&estimator);
      if (team.critic_kind() == CriticKind::kCentral) {
        labels_.push_back({team.name(), setups.size() > 1 ? std::to_string(first) : ""});
      } else {
        const int agent = estimator.first_agent();
        labels_.push_back({context.roster.task().agents[agent].name, text("_local{}", agent)});
      }
    }
  }
}

void Learner::evaluate_rollout() {
  for (AdvantageEstimator* estimator : estimators_) estimator->evaluate_rollout();
}

Metrics Learner::train_actors(Progress progress) {
  for (AdvantageEstimator* estimator : estimators_) estimator->compute_advantages();
  RandomStream random(seed_, Purpose::kUpdate, progress.iteration, 0);
  gpu::Readings readings;
  for (Team& team : teams_) team.train_actors(progress, random);
  readings.finish();
  Metrics metrics;
  for (const Team& team : teams_) append_metrics(metrics, "", team.actor_metrics());
  return metrics;
}

Metrics Learner::train_critics(Progress progress) {
  RandomStream random(seed_, Purpose::kUpdate, progress.iteration, 1);
  gpu::Readings readings;
  for (AdvantageEstimator* estimator : estimators_) estimator->train(progress, random);
  readings.finish();
  Metrics metrics;
  for (size_t index = 0; index < estimators_.size(); ++index) {
    const Critic* critic = estimators_[index]->critic();
    if (critic == nullptr) continue;
    append_metrics(metrics,
                   estimators_.size() > 1 ? text("critic/{}/", labels_[index].in_logs) : "critic/",
                   critic->metrics());
  }
  return metrics;
}

void Learner::serialize_weights(const Archive& archive) {
  for (size_t index = 0; index < estimators_.size(); ++index) {
    Critic* critic = estimators_[index]->critic();
    if (critic == nullptr) continue;
    const std::string& suffix = labels_[index].file_suffix;
    critic->network().serialize(archive.scope("critic_agent" + suffix));
    if (ValueNorm* normalizer = critic->normalizer()) {
      normalizer->serialize(archive.scope("value_normalizer" + suffix));
    }
  }
}

void Learner::serialize_training(const Archive& archive) {
  for (Team& team : teams_) team.serialize_training(archive);
}

}  // namespace harl
