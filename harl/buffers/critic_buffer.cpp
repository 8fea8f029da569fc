#include "harl/buffers/critic_buffer.hpp"

namespace harl {

CriticBuffer::CriticBuffer(const Observations& input, const Observations& final_input,
                           const AgentTrajectories& agent, int index, int rnn_state_width)
    : obs(input),
      final_obs(final_input),
      masks(agent.masks),
      bad_masks(agent.bad_masks),
      own_steps(agent.own_steps),
      is_by_turn(agent.is_by_turn),
      agent_id(index) {
  const int steps = agent.rewards.steps();
  rnn_states = array_beside<float>(obs.values, steps + 1, rnn_state_width);
  value_preds = array_beside<float>(obs.values, steps + 1, 1);
  for (auto* array : {&rewards, &final_value_preds, &next_values, &returns, &advantages}) {
    *array = array_beside<float>(obs.values, steps, 1);
  }
  // Few of its rows are ever written, so it grows when it has to.
  final_rnn_states = {steps, envs(), rnn_state_width};
  ComputeDevice::of(obs.values).place(final_rnn_states, 1);
}

}  // namespace harl
