// One step's share of a `ValueLoss`, for the CPU's tiles, a GPU's, and autograd.
#pragma once

#include "harl/losses/dual.hpp"
#include "harl/losses/value_loss.hpp"

namespace harl {

/// Real is Dual or at::Tensor.
template <class Real>
HARL_PORTABLE Real value_step_loss(const ValueLossRules& rules, const Real& value,
                                   const Real& stored, const Real& target) {
  const auto penalty = [&](const Real& error) {
    const Real bounded =
        rules.huber_delta ? clamp(error, -*rules.huber_delta, *rules.huber_delta) : error;
    return bounded * (error - bounded * 0.5);
  };
  if (!rules.clip) return penalty(target - value);
  const Real clipped = stored + clamp(value - stored, -*rules.clip, *rules.clip);
  return maximum(penalty(target - value), penalty(target - clipped));
}

struct ValueTerms {
  /// Returns the step's share of the loss, and writes that of the gradient.
  HARL_PORTABLE double share(float value, float stored, float step_return, float& gradient) const {
    const auto loss = value_step_loss<Dual>(rules, {value, 1}, stored,
                                            (step_return - scale->mean) / scale->deviation);
    gradient = static_cast<float>(loss.slope * rules.coefficient * weight);
    return loss.value * weight;
  }

  ValueLossRules rules;
  const ValueScale* scale;
  double weight;
};

struct CriticViews {
  StepView<float> value_preds;
  StepView<float> returns;
};

/// `series` has one for each track.
void launch_value_loss(GpuPass& pass, const ValueTerms& terms, std::span<const CriticViews> series);

}  // namespace harl
