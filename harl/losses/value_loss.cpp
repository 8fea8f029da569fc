#include "harl/losses/value_loss.hpp"

#include <array>
#include <typeinfo>

#include <ATen/TensorOperators.h>
#include <ATen/ops/clamp.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/maximum.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include "harl/agents/own_modules.hpp"
#include "harl/core/util/users_code.hpp"
#include "harl/critics/critic_steps.hpp"
#include "harl/losses/kept_steps.hpp"
#include "harl/losses/value_step.hpp"
#include "harl/models/torch/adoption.hpp"

namespace harl {

void ValueLoss::differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                              std::span<double> sums) const {
  const ValueTerms terms{rules_, static_cast<const ValueScale*>(scale_.const_data_ptr()), weight_};
  double sum = 0;
  for (int row = 0; row < outputs.rows; ++row) {
    const auto [track, t, env, padding] = steps[row];
    if (padding) continue;
    const CriticBuffer& buffer = buffers_[track];
    sum += terms.share(outputs[row][0], buffer.value_preds(t, env), buffer.returns(t, env),
                       gradient[row][0]);
  }
  sums[0] += sum;
}

// A derived class may have other forms.
bool ValueLoss::has_kernel() const { return typeid(*this) == typeid(ValueLoss); }

void ValueLoss::launch(GpuPass& pass) const {
  std::vector<CriticViews> series;
  series.reserve(buffers_.size());
  for (const CriticBuffer& buffer : buffers_) {
    series.push_back({view_of(buffer.value_preds), view_of(buffer.returns)});
  }
  launch_value_loss(
      pass, {rules_, static_cast<const ValueScale*>(scale_.const_data_ptr()), weight_}, series);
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
  const at::Tensor mean = value_step_loss<at::Tensor>(rules_, values, old_values, returns)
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
