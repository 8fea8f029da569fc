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

void CriticBuffer::move_to_gpu() {
  for (const StepArray<float>* array : {&rnn_states, &masks, &bad_masks, &rewards, &value_preds,
                                        &final_value_preds, &returns, &advantages}) {
    mirrors.add(*array);
  }
  mirrors.add(final_rnn_states, 1);
}

}  // namespace harl
