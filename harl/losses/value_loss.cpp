#include "harl/losses/value_loss.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/clamp.h>
#include <ATen/ops/maximum.h>

#include "harl/losses/dual.hpp"
#include "harl/models/torch/gather.hpp"

namespace harl {
namespace {

/// Real is Dual or at::Tensor.
template <class Real>
Real step_loss(const ValueLossRules& rules, const Real& value, const Real& stored,
               const Real& target) {
  const auto penalty = [&](const Real& error) {
    const Real bounded =
        rules.huber_delta ? clamp(error, -*rules.huber_delta, *rules.huber_delta) : error;
    return bounded * (error - bounded * 0.5);
  };
  if (!rules.clip) return penalty(target - value);
  const Real clipped = stored + clamp(value - stored, -*rules.clip, *rules.clip);
  return maximum(penalty(target - value), penalty(target - clipped));
}

}  // namespace

double ValueLoss::target(const Step& step) const {
  return (buffers_[step.track].returns(step.t, step.env) - scale_.mean) / scale_.deviation;
}

double ValueLoss::stored_value(const Step& step) const {
  return buffers_[step.track].value_preds(step.t, step.env);
}

void ValueLoss::differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                              std::span<double> sums) const {
  double sum = 0;
  for (int row = 0; row < outputs.rows; ++row) {
    const Step& step = steps[row];
    if (step.padding) continue;
    const auto loss =
        step_loss<Dual>(rules_, {outputs[row][0], 1}, stored_value(step), target(step));
    gradient[row][0] = loss.slope * rules_.coefficient * weight_;
    sum += loss.value;
  }
  sums[0] += sum * weight_;
}

at::Tensor ValueLoss::evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                               const at::Tensor& sums) const {
  const auto gather = [&](StepArray<float> CriticBuffer::* array) {
    const auto array_of = [&](int track) -> const auto& { return buffers_[track].*array; };
    return gather_rows(steps, outputs.device(), array_of).squeeze(1);
  };
  const at::Tensor returns = gather(&CriticBuffer::returns).to(at::kDouble);
  const at::Tensor targets = scale_on_gpu_ ? (returns - (*scale_on_gpu_)[0]) / (*scale_on_gpu_)[1]
                                           : (returns - scale_.mean) / scale_.deviation;
  const auto losses = step_loss<at::Tensor>(
      rules_, outputs.squeeze(1), gather(&CriticBuffer::value_preds), targets.to(at::kFloat));
  const at::Tensor mean = losses.dot(real_steps(steps, outputs.device()) * weight_);
  sums.add_(mean.detach());
  return mean * rules_.coefficient;
}

}  // namespace harl
