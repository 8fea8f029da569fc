#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

#include "harl/losses/surrogate_loss.hpp"

namespace harl {

/// Means over the steps that count, except `ratio`, which is over all steps.
struct PolicyChange {
  double kl = 0;
  /// ratio * factor * advantage
  double surrogate = 0;
  double entropy = 0;
  double ratio = 0;
};

/// The mean of KL(old || new) over the steps of a batch that count: its curvature at the old
/// policy, and its value at a new one.
class MeanKl : public Divergence {
 public:
  MeanKl(const StochasticPolicy& policy, const StepRules& rules, const ActorBatch& sample,
         KlForm form);

  void apply_curvature(std::span<const Step> steps, ConstMatrix outputs,
                       Matrix tangent) const override;
  at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs) const override;

  /// Takes the present weights as the old policy, and measures them.
  PolicyChange remember() { return replay(true); }
  /// Measures the present weights against the old policy.
  PolicyChange measure() { return replay(false); }

 private:
  PolicyChange replay(bool is_old);
  /// The two forms of a readout, which write `terms_`.
  void measure_step(bool is_old, const Step& step, const float* distribution);
  void measure_tile(bool is_old, std::span<const Step> steps, const at::Tensor& outputs);

  const StochasticPolicy& policy_;
  const StepRules& rules_;
  ActorBatch sample_;
  KlForm form_;
  double count_;
  /// One for each track: the old policy at each step, as the form in use keeps it, and each step's
  /// part of a PolicyChange. They are added afterwards, so that threads cannot change their order.
  std::vector<StepArray<float>> old_policy_;
  std::vector<StepArray<double>> terms_;
};

}  // namespace harl
