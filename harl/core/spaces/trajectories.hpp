#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harl/core/spaces/step_array.hpp"
#include "harl/core/spaces/task_spec.hpp"
#include "harl/core/util/archive.hpp"

namespace harl {

/// Where one observation goes, laid out as `Space` describes.
struct ObservationSlot {
  std::span<float> values;
  std::span<uint8_t> pixels;
};

struct Observations {
  Observations(const Space& space, int steps, int envs)
      : values(steps, envs, space.value_count()), pixels(steps, envs, space.pixel_count()) {}

  ObservationSlot slot(int t, int env) { return {values.row(t, env), pixels.row(t, env)}; }

  StepArray<float> values;
  StepArray<uint8_t> pixels;
};

/// What one agent saw, did and earned in T steps of N environments. Index t holds what was known
/// before action t, so all but actions and rewards have T + 1 steps.
struct AgentTrajectories {
  AgentTrajectories(const AgentSpec& agent, int steps, int envs);

  Observations obs;
  /// Row k of an environment: the last observation of its k-th episode that a time limit cut.
  Observations final_obs;
  /// Empty for an agent without an action mask.
  StepArray<uint8_t> available_actions;
  /// As they were sampled. The environment gets Box actions clipped to their bounds.
  StepArray<float> actions;
  StepArray<float> rewards;
  /// 0 where step t begins an episode.
  StepArray<float> masks;
  /// 0 while the agent is out and its episode goes on.
  StepArray<float> active_masks;
  /// 0 where a time limit cut the episode before step t.
  StepArray<float> bad_masks;
};

/// The part of a rollout that the environments read and write, in place.
struct Trajectories {
  Trajectories(const TaskSpec& task, int step_count, int env_count);

  /// Copies the last step to the first, where the next rollout starts.
  void carry_over(Range env_range);
  /// Saves or restores the first step, which is all that lasts between rollouts.
  void serialize(const Archive& archive);

  int steps;
  int envs;
  std::vector<AgentTrajectories> agents;
  /// One state for all agents, or one for each.
  std::vector<Observations> states;
  /// Indexed as `final_obs` is.
  std::vector<Observations> final_states;
};

}  // namespace harl
