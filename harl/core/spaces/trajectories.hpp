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
  void copy_row(int t, int env, const Observations& from, int from_t, int from_env) {
    values.copy_row(t, env, from.values, from_t, from_env);
    pixels.copy_row(t, env, from.pixels, from_t, from_env);
  }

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
  /// 1 at the steps that are the agent's own, and 0 at those that a guest played in its seat and
  /// after its last turn. Nothing learns from the others. Empty if every step is its own.
  StepArray<float> own_steps;
  /// Whether index t counts the agent's own turns, and not the game's moves. After its last whole
  /// step comes the start of the next, which a later rollout completes.
  bool is_by_turn = false;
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
