#include "harl/buffers/critic_buffer.hpp"

namespace harl {
namespace {

/// One environment's steps, from the last to the first.
struct ReturnsKernel {
  HARL_PORTABLE void operator()(int64_t index) const {
    const int env = static_cast<int>(index);
    const auto value = [&](float output) { return scale.mean + scale.deviation * output; };
    int cuts = 0;
    for (int t = 1; t <= steps; ++t) cuts += bad_masks(t, env) == 0 ? 1 : 0;

    double advantage = 0;
    for (int t = steps - 1; t >= 0; --t) {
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
      if (!own_steps.empty() && own_steps(t, env) == 0) advantage = 0;
      next_values(t, env) = next;
      advantages(t, env) = advantage;
      returns(t, env) = advantage + now;
    }
  }

  ReturnRules rules;
  ValueScale scale;
  int steps;
  StepView<float> masks;
  StepView<float> bad_masks;
  StepView<float> own_steps;
  StepView<float> rewards;
  StepView<float> value_preds;
  StepView<float> final_value_preds;
  StepView<float> next_values;
  StepView<float> returns;
  StepView<float> advantages;
};

struct DiscountKernel {
  HARL_PORTABLE void operator()(int64_t index) const {
    const int env = static_cast<int>(index);
    for (int t = 0; t < steps; ++t) {
      if (own_steps.empty() || own_steps(t, env) != 0) {
        carried[env] = carried[env] * gamma * masks(t, env) + rewards(t, env);
      }
      sums[index * steps + t] = carried[env];
    }
  }

  double gamma;
  int steps;
  StepView<float> masks;
  StepView<float> own_steps;
  StepView<float> rewards;
  float* carried;
  float* sums;
};

}  // namespace

void CriticBuffer::compute_returns(const ReturnRules& rules, ValueScale scale,
                                   ThreadPool* pool) const {
  launch(
      queue_of(rewards, pool), envs(),
      ReturnsKernel{rules, scale, steps(), view_of(masks), view_of(bad_masks), view_of(own_steps),
                    view_of(rewards), view_of(value_preds), view_of(final_value_preds),
                    view_of(next_values), view_of(returns), view_of(advantages)});
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes through both.
void CriticBuffer::discount_rewards(double gamma, float* carried, float* sums) const {
  launch(ComputeDevice::of(rewards).queue(), envs(),
         DiscountKernel{gamma, steps(), view_of(masks), view_of(own_steps), view_of(rewards),
                        carried, sums});
}

}  // namespace harl
