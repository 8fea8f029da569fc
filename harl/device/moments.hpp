#pragma once

#include <ATen/core/Tensor.h>

#include "harl/core/system/ranks.hpp"

namespace harl {

/// The weighted moments of some numbers on all the ranks, left on the numbers' device.
struct Moments {
  /// Both have any one shape, and a weight is 0 or 1.
  Moments(const at::Tensor& values, const at::Tensor& weights, const Ranks& ranks);

  /// One double each. Without any weight, all are 0.
  at::Tensor count;
  at::Tensor mean;
  at::Tensor variance;
};

}  // namespace harl
