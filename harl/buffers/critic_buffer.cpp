#include "harl/buffers/critic_buffer.hpp"

namespace harl {

CriticBuffer::CriticBuffer(const Observations& input, const Observations& final_input, int index,
                           int steps, int envs, int rnn_state_width)
    : obs(input),
      final_obs(final_input),
      agent_id(index),
      rnn_states(steps + 1, envs, rnn_state_width),
      masks(steps + 1, envs, 1),
      bad_masks(steps + 1, envs, 1),
      rewards(steps, envs, 1),
      value_preds(steps + 1, envs, 1),
      final_rnn_states(steps, envs, rnn_state_width),
      final_value_preds(steps, envs, 1),
      returns(steps, envs, 1),
      advantages(steps, envs, 1) {}

void CriticBuffer::compute_returns(const ReturnRules& rules, ValueScale scale) {
  const auto value = [&](float output) { return scale.mean + scale.deviation * output; };
  for (int env = 0; env < envs(); ++env) {
    int cuts = 0;
    for (int t = 1; t <= steps(); ++t) cuts += bad_masks(t, env) == 0 ? 1 : 0;

    double advantage = 0;
    for (int t = steps() - 1; t >= 0; --t) {
      const bool cut = bad_masks(t + 1, env) == 0;
      const double now = value(value_preds(t, env));
      const double goes_on = masks(t + 1, env);
      double next = goes_on * value(value_preds(t + 1, env));
      if (cut && rules.time_limits == TimeLimitMode::kBootstrap) {
        next = value(final_value_preds(--cuts, env));
      }
      const double delta = rewards(t, env) + rules.gamma * next - now;
      advantage = delta + rules.gamma * rules.gae_lambda * goes_on * advantage;
      if (cut && rules.time_limits == TimeLimitMode::kDropStep) advantage = 0;
      advantages(t, env) = advantage;
      returns(t, env) = advantage + now;
    }
  }
}

}  // namespace harl
