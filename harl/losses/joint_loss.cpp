#include "harl/losses/joint_loss.hpp"

#include <ATen/TensorOperators.h>

namespace harl {

void JointLoss::differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                              std::span<double> sums) const {
  const int last = outputs.cols - 1;
  of_actions_.differentiate(steps, outputs.column_block(0, last), gradient.column_block(0, last),
                            sums.first(sums.size() - 1));
  of_values_.differentiate(steps, outputs.column_block(last, 1), gradient.column_block(last, 1),
                           sums.last(1));
}

at::Tensor JointLoss::evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                               const at::Tensor& sums) const {
  const int64_t last = outputs.size(1) - 1;
  const int own = of_actions_.figure_count();
  return of_actions_.evaluate(steps, outputs.narrow(1, 0, last), sums.narrow(0, 0, own)) +
         of_values_.evaluate(steps, outputs.narrow(1, last, 1), sums.narrow(0, own, 1));
}

}  // namespace harl
