#include "harl/buffers/rollout_arrays.hpp"

namespace harl {
namespace {

void append(AnyArrays& arrays, const AnyArrays& more) {
  arrays.insert(arrays.end(), more.begin(), more.end());
}

/// Those that are not carried over.
AnyArrays acted_arrays(const ActorBuffer& agent) {
  return {agent.actions, agent.action_log_probs, agent.advantages,
          agent.factor,  agent.outputs,          agent.own_steps};
}

}  // namespace

AnyArrays observed_arrays(const Trajectories& steps) {
  AnyArrays arrays;
  for (const AgentTrajectories& agent : steps.agents) {
    append(arrays, {agent.obs.values, agent.obs.pixels, agent.available_actions, agent.masks,
                    agent.active_masks, agent.bad_masks});
  }
  for (const Observations& state : steps.states) append(arrays, {state.values, state.pixels});
  return arrays;
}

AnyArrays lasting_arrays(const Rollout& rollout) {
  AnyArrays arrays = observed_arrays(rollout.trajectories);
  for (const ActorBuffer& agent : rollout.agents) {
    append(arrays, {agent.rnn_states, agent.previous_actions, agent.noise});
  }
  return arrays;
}

AnyArrays final_arrays(const Trajectories& steps) {
  AnyArrays arrays;
  for (const AgentTrajectories& agent : steps.agents) {
    append(arrays, {agent.final_obs.values, agent.final_obs.pixels});
  }
  for (const Observations& state : steps.final_states) append(arrays, {state.values, state.pixels});
  return arrays;
}

void add_final_rows(const Trajectories& steps, HostTransfer& transfer) {
  int rows = 0;
  for (const AgentTrajectories& agent : steps.agents) {
    for (int env = 0; env < steps.envs; ++env) {
      int cuts = 0;
      for (int t = 1; t <= steps.steps; ++t) cuts += agent.bad_masks(t, env) == 0 ? 1 : 0;
      rows = std::max(rows, cuts);
    }
    if (!agent.is_by_turn) break;  // All agents have the same episodes.
  }
  for (const AnyArray& array : final_arrays(steps)) {
    ComputeDevice::of(array).place(array, rows);
    transfer.add(array, {0, rows});
  }
}

AnyArrays full_arrays(const Rollout& rollout) {
  AnyArrays arrays = lasting_arrays(rollout);
  for (const ActorBuffer& agent : rollout.agents) {
    append(arrays, acted_arrays(agent));
    arrays.emplace_back(rollout.trajectories.agents[agent.agent_id].rewards);
  }
  return arrays;
}

AnyArrays all_arrays(const Rollout& rollout) {
  AnyArrays arrays = full_arrays(rollout);
  append(arrays, final_arrays(rollout.trajectories));
  return arrays;
}

AnyArrays actor_arrays(std::span<ActorBuffer* const> agents) {
  AnyArrays arrays;
  for (const ActorBuffer* agent : agents) {
    append(arrays, {agent->obs.values, agent->obs.pixels, agent->available_actions, agent->masks,
                    agent->active_masks, agent->rnn_states, agent->previous_actions, agent->noise});
    append(arrays, acted_arrays(*agent));
  }
  return arrays;
}

}  // namespace harl
