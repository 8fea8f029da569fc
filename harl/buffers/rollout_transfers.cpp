#include "harl/buffers/rollout_transfers.hpp"

#include <algorithm>

namespace harl {
namespace {

using Arrays = std::vector<gpu::AnyArray>;

void append(Arrays& arrays, std::initializer_list<gpu::AnyArray> more) {
  arrays.insert(arrays.end(), more);
}

Arrays final_arrays(const Trajectories& steps) {
  Arrays arrays;
  for (const AgentTrajectories& agent : steps.agents) {
    append(arrays, {agent.final_obs.values, agent.final_obs.pixels});
  }
  for (const Observations& state : steps.final_states) append(arrays, {state.values, state.pixels});
  return arrays;
}

/// All but the final observations.
Arrays full_arrays(const Rollout& rollout) {
  Arrays arrays = lasting_arrays(rollout);
  for (const ActorBuffer& agent : rollout.agents) {
    append(arrays, {agent.actions, agent.action_log_probs, agent.advantages, agent.factor,
                    rollout.trajectories.agents[agent.agent_id].rewards});
  }
  return arrays;
}

}  // namespace

void move_to_gpu(Rollout& rollout) {
  for (const gpu::AnyArray& array : full_arrays(rollout)) rollout.mirrors.add(array);
  // Few of their rows are ever written.
  for (const gpu::AnyArray& array : final_arrays(rollout.trajectories)) {
    rollout.mirrors.add(array, 1);
  }
}

Arrays observed_arrays(const Trajectories& steps) {
  Arrays arrays;
  for (const AgentTrajectories& agent : steps.agents) {
    append(arrays, {agent.obs.values, agent.obs.pixels, agent.available_actions, agent.masks,
                    agent.active_masks, agent.bad_masks});
  }
  for (const Observations& state : steps.states) append(arrays, {state.values, state.pixels});
  return arrays;
}

Arrays lasting_arrays(const Rollout& rollout) {
  Arrays arrays = observed_arrays(rollout.trajectories);
  for (const ActorBuffer& agent : rollout.agents) {
    append(arrays, {agent.rnn_states, agent.previous_actions});
  }
  return arrays;
}

void add_finals(gpu::Transfer& transfer, const Trajectories& steps) {
  std::vector<int> cuts(steps.envs);
  for (int t = 1; t <= steps.steps; ++t) {
    for (int env = 0; env < steps.envs; ++env) {
      cuts[env] += steps.agents[0].bad_masks(t, env) == 0 ? 1 : 0;
    }
  }
  const int rows = std::ranges::max(cuts);
  for (const gpu::AnyArray& array : final_arrays(steps)) {
    gpu::reserve(array, rows);
    transfer.add(array, {0, rows});
  }
}

gpu::Transfer transfer_of(std::span<ActorBuffer* const> agents) {
  gpu::Transfer transfer;
  for (const ActorBuffer* agent : agents) {
    transfer.add(agent->obs.values).add(agent->obs.pixels).add(agent->available_actions);
    for (const StepArray<float>* array : std::initializer_list<const StepArray<float>*>{
             &agent->actions, &agent->masks, &agent->active_masks, &agent->rnn_states,
             &agent->previous_actions, &agent->action_log_probs, &agent->advantages,
             &agent->factor}) {
      transfer.add(*array);
    }
  }
  return transfer;
}

gpu::Transfer transfer_of(const Rollout& rollout) {
  gpu::Transfer transfer;
  for (const gpu::AnyArray& array : full_arrays(rollout)) transfer.add(array);
  for (const gpu::AnyArray& array : final_arrays(rollout.trajectories)) transfer.add(array);
  return transfer;
}

}  // namespace harl
