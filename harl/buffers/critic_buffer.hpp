#pragma once

#include "harl/buffers/batch.hpp"
#include "harl/device/device.hpp"

namespace harl {

/// What happens to returns where a time limit cut an episode.
enum class TimeLimitMode {
  /// It counts as a real ending.
  kEnding,
  /// The value of the episode's final state stands in for the rest of it.
  kBootstrap,
  /// The last step's return is its own value, so its reward is lost. This is HARL's way.
  kDropStep,
};

struct ReturnRules {
  double gamma;
  /// 1 gives plain discounted returns.
  double gae_lambda;
  TimeLimitMode time_limits;
};

/// Maps a network's outputs to values: value = mean + deviation * output.
struct ValueScale {
  double mean = 0;
  double deviation = 1;
};

/// One series of values over a rollout: the team's, or one agent's. It lives on the device of its
/// input.
struct CriticBuffer {
  /// Episodes end where those of agent number `index` do, whose steps are `agent`.
  CriticBuffer(const Observations& input, const Observations& final_input,
               const AgentTrajectories& agent, int index, int rnn_state_width);

  Track track() {
    return {.obs = &obs,
            .rnn_states = &rnn_states,
            .masks = &masks,
            .agent_id = agent_id,
            .own_steps = &own_steps,
            .is_by_turn = is_by_turn};
  }
  int steps() const { return rewards.steps(); }
  int envs() const { return rewards.envs(); }

  /// Fills the last three arrays by generalised advantage estimation (Schulman et al., 2016).
  void compute_returns(const ReturnRules& rules, ValueScale scale,
                       ThreadPool* pool = nullptr) const;
  /// Writes the discounted sum of past rewards at each step to `sums`, as [env][step]. `carried`
  /// has each environment's sum before the rollout, and gets that after it. Both are on the
  /// buffer's device.
  void discount_rewards(double gamma, float* carried, float* sums) const;

  const Observations& obs;
  const Observations& final_obs;
  const StepArray<float>& masks;
  const StepArray<float>& bad_masks;
  const StepArray<float>& own_steps;
  bool is_by_turn;
  int agent_id;

  StepArray<float> rnn_states;
  StepArray<float> rewards;
  /// The network's raw outputs, for T + 1 steps.
  StepArray<float> value_preds;
  /// The state and the raw output for each row of `final_obs`.
  StepArray<float> final_rnn_states;
  StepArray<float> final_value_preds;
  /// The value of what follows each step, in the scale of the rewards.
  StepArray<float> next_values;
  StepArray<float> returns;
  StepArray<float> advantages;
};

}  // namespace harl
