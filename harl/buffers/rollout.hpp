#pragma once

#include <string>
#include <vector>

#include "harl/buffers/batch.hpp"
#include "harl/core/spaces/trajectories.hpp"
#include "harl/device/device.hpp"
#include "harl/released/gpu.hpp"

namespace harl {

/// The widths of what an actor stores for each step.
struct ActorWidths {
  int rnn_state = 0;
  int log_probs = 0;
  int previous_action = 0;
  int outputs = 0;
  int noise = 0;
};

/// One agent's rollout: what the environments wrote, and what its actor adds.
struct ActorBuffer {
  ActorBuffer(std::string agent_name, int index, AgentTrajectories& steps, ActorWidths widths);

  Track track() {
    return {&obs,   &rnn_states, &masks,        &previous_actions, agent_id,
            &noise, &actions,    &active_masks, &own_steps,        is_by_turn};
  }
  int steps() const { return actions.steps(); }
  int envs() const { return actions.envs(); }

  std::string name;
  int agent_id;

  Observations& obs;
  StepArray<uint8_t>& available_actions;
  StepArray<float>& actions;
  StepArray<float>& masks;
  StepArray<float>& active_masks;
  StepArray<float>& own_steps;
  bool& is_by_turn;

  StepArray<float> rnn_states;
  StepArray<float> previous_actions;
  StepArray<float> action_log_probs;
  /// Standardised.
  StepArray<float> advantages;
  /// The product of the ratios of the agents that were updated before this one.
  StepArray<float> factor;
  /// The network's outputs when it acted; empty unless the actor keeps its old distribution.
  StepArray<float> outputs;
  /// The exploration noise of each step, and last the number of steps that it has served; empty for
  /// a policy without any.
  StepArray<float> noise;
};

/// T steps of N environments, for every agent.
struct Rollout {
  Rollout(const TaskSpec& task, std::span<const ActorWidths> widths, int steps, int envs);

  /// Moves every array to a device, before anything is written. Of the host's memory, only that of
  /// the masks and `own_steps` is then kept current, since minibatches are planned from them.
  void place(const ComputeDevice& device) const;

  /// Copies the last step to the first, where the next rollout starts. Only a rollout that lives on
  /// the host can do so for some of its environments.
  void carry_over(Range envs);
  /// Saves or restores the first step, which is all that lasts between rollouts.
  void serialize(const Archive& archive);
  Trajectories trajectories;
  std::vector<ActorBuffer> agents;

  // Released names.
  bool on_gpu() const;
  gpu::Mirrors mirrors;
};

/// A batch, with the buffers that its tracks stand for.
struct ActorBatch {
  std::span<ActorBuffer* const> agents;
  Batch batch;
};

std::vector<Track> tracks_of(std::span<ActorBuffer* const> agents);

/// [T, N]: 1 where the agent acted, and 0 where it was out.
at::Tensor active_steps(const ActorBuffer& agent);

/// Shifts and scales the advantages by the mean and deviation of the agents' active steps together.
void standardize_advantages(std::span<ActorBuffer* const> agents, const Ranks& ranks,
                            ThreadPool* pool = nullptr);

}  // namespace harl
