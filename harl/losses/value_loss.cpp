#include "harl/losses/value_loss.hpp"

#include <array>

#include <ATen/TensorOperators.h>
#include <ATen/ops/clamp.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/maximum.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include "harl/agents/own_modules.hpp"
#include "harl/core/util/users_code.hpp"
#include "harl/critics/critic_steps.hpp"
#include "harl/losses/dual.hpp"
#include "harl/losses/kept_steps.hpp"
#include "harl/models/torch/adoption.hpp"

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

void ValueLoss::differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                              std::span<double> sums) const {
  const ValueScale scale{scale_.const_data_ptr<double>()[0], scale_.const_data_ptr<double>()[1]};
  double sum = 0;
  for (int row = 0; row < outputs.rows; ++row) {
    const auto [track, t, env, padding] = steps[row];
    if (padding) continue;
    const CriticBuffer& buffer = buffers_[track];
    const auto loss = step_loss<Dual>(rules_, {outputs[row][0], 1}, buffer.value_preds(t, env),
                                      (buffer.returns(t, env) - scale.mean) / scale.deviation);
    gradient[row][0] = loss.slope * rules_.coefficient * weight_;
    sum += loss.value;
  }
  sums[0] += sum * weight_;
}

CriticSteps ValueLoss::steps_of(std::span<const Step> steps, const at::Tensor& outputs) const {
  const auto gather = [&](StepArray<float> CriticBuffer::* array) {
    const auto array_of = [&](int track) -> auto& { return buffers_[track].*array; };
    return gather_rows(steps, outputs, array_of).squeeze(1);
  };
  const at::Tensor returns = gather(&CriticBuffer::returns).to(at::kDouble);
  return {.values = outputs.squeeze(1),
          .old_values = gather(&CriticBuffer::value_preds),
          .returns = ((returns - scale_[0]) / scale_[1]).to(at::kFloat)};
}

at::Tensor ValueLoss::evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                               const at::Tensor& sums) const {
  const auto [values, old_values, returns] = steps_of(steps, outputs);
  const at::Tensor mean = step_loss<at::Tensor>(rules_, values, old_values, returns)
                              .dot(ComputeDevice::of(outputs).real_steps(steps) * weight_);
  sums.add_(mean.detach());
  return mean * rules_.coefficient;
}

void CustomValueLoss::differentiate(std::span<const Step> steps, ConstMatrix outputs,
                                    Matrix gradient, std::span<double> sums) const {
  const auto column = [](ConstMatrix matrix) {
    return at::from_blob(const_cast<float*>(matrix.data), {matrix.rows, 1}, {matrix.stride, 1},
                         at::kFloat);
  };
  const c10::AutoGradMode with_gradients(true);
  const at::Tensor values = column(outputs).clone().requires_grad_();
  const at::Tensor loss = evaluate(steps, values, at::from_blob(sums.data(), {1}, at::kDouble));
  column(gradient).copy_(torch::autograd::grad({loss}, {values})[0]);
}

at::Tensor CustomValueLoss::evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                                     const at::Tensor& sums) const {
  const KeptSteps real(steps, [](const Step& step) { return !step.padding; });
  const CriticSteps batch = steps_of(real.steps, real.select(outputs));
  const at::Tensor loss = call_users_code("loss of", owner_, [&] { return function_(batch); });
  require_scalar_loss(loss, owner_);
  require_only_known_leaves(loss, std::array{outputs}, "the loss of " + owner_);
  // This rank's share of a mean over the steps of all the ranks.
  const at::Tensor share = loss.reshape({}) * (real.steps.size() * weight_);
  sums.add_(share.detach());
  return share * rules_.coefficient;
}

}  // namespace harl
