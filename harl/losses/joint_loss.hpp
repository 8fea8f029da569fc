#pragma once

#include "harl/models/loss.hpp"

namespace harl {

/// The sum of two losses, for a network whose last output is a value. The values' sum comes last.
class JointLoss : public Loss {
 public:
  JointLoss(const Loss& of_actions, const Loss& of_values)
      : of_actions_(of_actions), of_values_(of_values) {}

  int figure_count() const override { return of_actions_.figure_count() + 1; }
  bool needs_whole_batch() const override {
    return of_actions_.needs_whole_batch() || of_values_.needs_whole_batch();
  }
  void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                     std::span<double> sums) const override;
  at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                      const at::Tensor& sums) const override;

 private:
  const Loss& of_actions_;
  const Loss& of_values_;
};

}  // namespace harl
