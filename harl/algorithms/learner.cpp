#include "harl/algorithms/learner.hpp"

#include "harl/core/errors.hpp"

namespace harl {

Learner::Learner(const TeamContext& context) : seed_(context.seed) {
  for (int index = 0; index < std::ssize(context.roster.teams()); ++index) {
    if (!context.roster.groups(index).empty()) teams_.emplace_back(context, index);
  }
  if (teams_.empty()) throw ConfigError("scripted leaves no agent to train");
  for (Team& team : teams_) {
    for (Baseline& baseline : team.baselines()) {
      baselines_.push_back(&baseline);
      labels_.push_back(team.critic_kind() == CriticKind::kCentral
                            ? team.name()
                            : context.roster.task().agents[baseline.first_agent()].name);
    }
  }
}

void Learner::evaluate_rollout() {
  for (Baseline* baseline : baselines_) baseline->evaluate_rollout();
}

Figures Learner::train_actors(Progress progress) {
  for (Baseline* baseline : baselines_) baseline->compute_advantages();
  RandomStream random(seed_, Purpose::kUpdate, progress.iteration, 0);
  Figures figures;
  for (Team& team : teams_) append_figures(figures, "", team.train_actors(progress, random));
  return figures;
}

Figures Learner::train_critics(Progress progress) {
  RandomStream random(seed_, Purpose::kUpdate, progress.iteration, 1);
  Figures figures;
  for (size_t index = 0; index < baselines_.size(); ++index) {
    append_figures(figures, baselines_.size() > 1 ? text("critic/{}/", labels_[index]) : "critic/",
                   baselines_[index]->train(progress, random));
  }
  return figures;
}

void Learner::serialize_weights(const Archive& archive) {
  for (Baseline* baseline : baselines_) {
    Critic* critic = baseline->critic();
    if (critic == nullptr) continue;
    const std::string suffix = baselines_.size() > 1 ? std::to_string(baseline->first_agent()) : "";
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
