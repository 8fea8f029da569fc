// The ratio of an action's new probability to its old one, for the CPU and for a kernel.
#pragma once

#include <cmath>
#include <cstdint>

#include "harl/core/system/kernel.hpp"

namespace harl {

HARL_PORTABLE inline float joint_log_ratio(const float* log_probs, const float* old_log_probs,
                                           int dimensions) {
  float sum = 0;
  for (int i = 0; i < dimensions; ++i) sum += log_probs[i] - old_log_probs[i];
  return sum;
}

/// The product of the ratios of an action's dimensions, or their mean. `slopes`, unless it is null,
/// gets the slope in each of `log_probs`.
HARL_PORTABLE inline float action_ratio(const float* log_probs, const float* old_log_probs,
                                        int dimensions, bool averages, float* slopes) {
  if (!averages) {
    const float product = std::exp(joint_log_ratio(log_probs, old_log_probs, dimensions));
    for (int i = 0; slopes && i < dimensions; ++i) slopes[i] = product;
    return product;
  }
  float mean = 0;
  for (int i = 0; i < dimensions; ++i) {
    const float share = std::exp(log_probs[i] - old_log_probs[i]) / dimensions;
    if (slopes) slopes[i] = share;
    mean += share;
  }
  return mean;
}

/// The ratio of each step, or 1 where the agent was out, times its factor.
struct RatioKernel {
  HARL_PORTABLE void operator()(int64_t step) const {
    const int64_t first = step * dimensions;
    const float ratio = active[step] == 0 ? 1
                                          : action_ratio(after + first, before + first, dimensions,
                                                         averages, nullptr);
    ratios[step] = factors == nullptr ? ratio : factors[step] * ratio;
  }

  const float* after;
  const float* before;
  const float* active;
  int dimensions;
  bool averages;
  float* ratios;
  /// Null for 1.
  const float* factors = nullptr;
};

void launch_ratios(const Queue& queue, int64_t steps, const RatioKernel& kernel);

}  // namespace harl
