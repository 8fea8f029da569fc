#pragma once

#include <optional>
#include <span>

#include "harl/buffers/critic_buffer.hpp"
#include "harl/models/loss.hpp"

namespace harl {

struct ValueLossRules {
  double coefficient;
  /// Beyond this error the loss grows in a line. Without it, it is half the square.
  std::optional<double> huber_delta;
  /// If set, a value earns nothing by moving further than this from the stored one.
  std::optional<double> clip;
};

/// The mean error of the values against the returns, both in the network's own scale. Its one
/// metric is the loss without its coefficient.
class ValueLoss : public Loss {
 public:
  ValueLoss(const ValueLossRules& rules, std::span<const CriticBuffer> buffers, ValueScale scale,
            int64_t step_count)
      : rules_(rules), buffers_(buffers), scale_(scale), weight_(1.0 / step_count) {}
  /// For the tensor form alone. `scale` is two doubles on the GPU, and must outlive the loss.
  ValueLoss(const ValueLossRules& rules, std::span<const CriticBuffer> buffers, int64_t step_count,
            const at::Tensor& scale)
      : rules_(rules), buffers_(buffers), scale_on_gpu_(&scale), weight_(1.0 / step_count) {}

  int figure_count() const override { return 1; }
  void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                     std::span<double> sums) const override;
  at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                      const at::Tensor& sums) const override;

 private:
  double target(const Step& step) const;
  double stored_value(const Step& step) const;

  ValueLossRules rules_;
  std::span<const CriticBuffer> buffers_;
  ValueScale scale_;
  const at::Tensor* scale_on_gpu_ = nullptr;
  double weight_;
};

}  // namespace harl
