#pragma once

#include <optional>
#include <span>
#include <string>

#include "harl/buffers/critic_buffer.hpp"
#include "harl/critics/custom_critic.hpp"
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
  /// `scale` is a ValueScale as two doubles on the network's device, and must outlive the loss.
  ValueLoss(const ValueLossRules& rules, std::span<const CriticBuffer> buffers,
            const at::Tensor& scale, int64_t step_count)
      : rules_(rules), buffers_(buffers), scale_(scale), weight_(1.0 / step_count) {}

  int figure_count() const override { return 1; }
  void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                     std::span<double> sums) const override;
  at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                      const at::Tensor& sums) const override;
  bool has_kernel() const override;
  void launch(GpuPass& pass) const override;

 protected:
  /// The outputs of some steps, beside what they are held to.
  CriticSteps steps_of(std::span<const Step> steps, const at::Tensor& outputs) const;

  ValueLossRules rules_;
  std::span<const CriticBuffer> buffers_;
  const at::Tensor& scale_;
  double weight_;
};

/// The same with a user's loss in LibTorch, which gets a whole minibatch.
class CustomValueLoss : public ValueLoss {
 public:
  CustomValueLoss(const ValueLoss& standard, const CriticLoss& function, const std::string& owner)
      : ValueLoss(standard), function_(function), owner_(owner) {}

  bool needs_whole_batch() const override { return true; }
  void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                     std::span<double> sums) const override;
  at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                      const at::Tensor& sums) const override;

 private:
  const CriticLoss& function_;
  const std::string& owner_;
};

}  // namespace harl
