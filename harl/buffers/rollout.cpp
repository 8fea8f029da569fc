#include "harl/buffers/rollout.hpp"

#include <cmath>

#include "harl/buffers/rollout_transfers.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

ActorBuffer::ActorBuffer(std::string agent_name, int index, AgentTrajectories& steps,
                         ActorWidths widths)
    : name(std::move(agent_name)),
      agent_id(index),
      obs(steps.obs),
      available_actions(steps.available_actions),
      actions(steps.actions),
      masks(steps.masks),
      active_masks(steps.active_masks),
      rnn_states(masks.steps(), envs(), widths.rnn_state),
      previous_actions(masks.steps(), envs(), widths.previous_action),
      action_log_probs(actions.steps(), envs(), widths.log_probs),
      advantages(actions.steps(), envs(), 1),
      factor(actions.steps(), envs(), 1) {}

Rollout::Rollout(const TaskSpec& task, std::span<const ActorWidths> widths, int steps, int envs)
    : trajectories(task, steps, envs) {
  agents.reserve(task.agents.size());
  for (int index = 0; index < task.agent_count(); ++index) {
    agents.emplace_back(task.agents[index].name, index, trajectories.agents[index], widths[index]);
  }
}

void Rollout::carry_over(Range envs) {
  if (on_gpu()) gpu::carry_over(lasting_arrays(*this));
  trajectories.carry_over(envs);
  for (ActorBuffer& agent : agents) {
    agent.rnn_states.carry_over(envs);
    agent.previous_actions.carry_over(envs);
  }
}

void Rollout::serialize(const Archive& archive) {
  trajectories.serialize(archive);
  for (ActorBuffer& agent : agents) {
    const Archive scope = archive.scope(text("agent{}", agent.agent_id));
    scope.field("rnn_states", agent.rnn_states.step(0));
    scope.field("previous_actions", agent.previous_actions.step(0));
  }
}

std::vector<Track> tracks_of(std::span<ActorBuffer* const> agents) {
  std::vector<Track> tracks;
  for (ActorBuffer* agent : agents) tracks.push_back(agent->track());
  return tracks;
}

void standardize_advantages(std::span<ActorBuffer* const> agents, const Ranks& ranks) {
  const auto sum_over_active = [&](const auto& term) {
    double sum = 0;
    for (const ActorBuffer* agent : agents) {
      const std::span<const float> advantages = agent->advantages.all();
      const std::span<const float> active = agent->active_masks.all();
      for (size_t i = 0; i < advantages.size(); ++i) sum += active[i] * term(advantages[i]);
    }
    return ranks.sum(sum);
  };
  const double count = sum_over_active([](double) { return 1.0; });
  if (count == 0) return;
  const double mean = sum_over_active([](double x) { return x; }) / count;
  const double variance =
      sum_over_active([&](double x) { return (x - mean) * (x - mean); }) / count;
  const double scale = 1 / (std::sqrt(variance) + 1e-5);
  for (ActorBuffer* agent : agents) {
    for (float& advantage : agent->advantages.all()) advantage = (advantage - mean) * scale;
  }
}

}  // namespace harl
