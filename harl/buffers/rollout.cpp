#include "harl/buffers/rollout.hpp"

#include <ATen/core/Tensor.h>

#include "harl/buffers/rollout_arrays.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/totals.hpp"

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
      own_steps(steps.own_steps),
      is_by_turn(steps.is_by_turn),
      rnn_states(masks.steps(), envs(), widths.rnn_state),
      previous_actions(masks.steps(), envs(), widths.previous_action),
      action_log_probs(actions.steps(), envs(), widths.log_probs),
      advantages(actions.steps(), envs(), 1),
      factor(actions.steps(), envs(), 1),
      outputs(actions.steps(), envs(), widths.outputs),
      noise(masks.steps(), envs(), widths.noise) {}

Rollout::Rollout(const TaskSpec& task, std::span<const ActorWidths> widths, int steps, int envs)
    : trajectories(task, steps, envs) {
  agents.reserve(task.agents.size());
  for (int index = 0; index < task.agent_count(); ++index) {
    agents.emplace_back(task.agents[index].name, index, trajectories.agents[index], widths[index]);
  }
}

void Rollout::place(const ComputeDevice& device) const {
  for (const AnyArray& array : full_arrays(*this)) device.place(array);
  // Few of their rows are ever written, so they grow when they have to.
  for (const AnyArray& array : final_arrays(trajectories)) device.place(array, 1);
}

void Rollout::carry_over(Range envs) {
  ComputeDevice::of(agents[0].masks).carry_over([&] { return lasting_arrays(*this); });
  trajectories.carry_over(envs);
  for (ActorBuffer& agent : agents) {
    agent.rnn_states.carry_over(envs);
    agent.previous_actions.carry_over(envs);
    agent.noise.carry_over(envs);
  }
}

void Rollout::serialize(const Archive& archive) {
  trajectories.serialize(archive);
  for (ActorBuffer& agent : agents) {
    const Archive scope = archive.scope(text("agent{}", agent.agent_id));
    scope.field("rnn_states", agent.rnn_states.step(0));
    scope.field("previous_actions", agent.previous_actions.step(0));
    if (!agent.noise.empty()) scope.field("noise", agent.noise.step(0));
  }
}

std::vector<Track> tracks_of(std::span<ActorBuffer* const> agents) {
  std::vector<Track> tracks;
  for (ActorBuffer* agent : agents) tracks.push_back(agent->track());
  return tracks;
}

at::Tensor active_steps(const ActorBuffer& agent) {
  return tensor_of(agent.active_masks).narrow(0, 0, agent.steps()).squeeze(2);
}

void standardize_advantages(std::span<ActorBuffer* const> agents, const Ranks& ranks,
                            ThreadPool* pool) {
  std::vector<Series> series;
  series.reserve(agents.size());
  for (const ActorBuffer* agent : agents) {
    series.push_back({view_of(agent->advantages).data, view_of(agent->active_masks).data});
  }
  const StepArray<float>& first = agents[0]->advantages;
  const Queue queue = queue_of(first, pool);
  const at::Tensor totals = totals_over_ranks(
      first, ranks, [&](Totals* own) { launch_totals(queue, series, std::ssize(first), own); });
  launch_standardizing(queue, series, std::ssize(first),
                       static_cast<const Totals*>(totals.const_data_ptr()));
}

}  // namespace harl
