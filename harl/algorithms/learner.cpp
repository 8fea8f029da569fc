#include "harl/algorithms/learner.hpp"

#include "harl/core/errors.hpp"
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
    for (Baseline& baseline : team.baselines()) {
      baselines_.push_back(&baseline);
      if (team.critic_kind() == CriticKind::kCentral) {
        labels_.push_back({team.name(), setups.size() > 1 ? std::to_string(first) : ""});
      } else {
        const int agent = baseline.first_agent();
        labels_.push_back({context.roster.task().agents[agent].name, text("_local{}", agent)});
      }
    }
  }
}

void Learner::evaluate_rollout() {
  for (Baseline* baseline : baselines_) baseline->evaluate_rollout();
}

Figures Learner::train_actors(Progress progress) {
  for (Baseline* baseline : baselines_) baseline->compute_advantages();
  RandomStream random(seed_, Purpose::kUpdate, progress.iteration, 0);
  gpu::Readings readings;
  for (Team& team : teams_) team.train_actors(progress, random);
  readings.finish();
  Figures figures;
  for (const Team& team : teams_) append_figures(figures, "", team.actor_figures());
  return figures;
}

Figures Learner::train_critics(Progress progress) {
  RandomStream random(seed_, Purpose::kUpdate, progress.iteration, 1);
  gpu::Readings readings;
  for (Baseline* baseline : baselines_) baseline->train(progress, random);
  readings.finish();
  Figures figures;
  for (size_t index = 0; index < baselines_.size(); ++index) {
    const Critic* critic = baselines_[index]->critic();
    if (critic == nullptr) continue;
    append_figures(figures,
                   baselines_.size() > 1 ? text("critic/{}/", labels_[index].in_logs) : "critic/",
                   critic->figures());
  }
  return figures;
}

void Learner::serialize_weights(const Archive& archive) {
  for (size_t index = 0; index < baselines_.size(); ++index) {
    Critic* critic = baselines_[index]->critic();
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
