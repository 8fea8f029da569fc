#include "harl/device/moments.hpp"

#include <ATen/TensorOperators.h>

#include "harl/device/device.hpp"
#include "harl/models/parameters.hpp"

namespace harl {

Moments::Moments(const at::Tensor& values, const at::Tensor& weights, const Ranks& ranks) {
  const at::Tensor x = values.flatten().to(at::kDouble);
  const at::Tensor weight = weights.flatten().to(at::kDouble);
  const auto total = [&](const at::Tensor& terms) {
    at::Tensor sum = ComputeDevice::of(terms).sum(terms);
    sum_over_ranks(sum, ranks);
    return sum;
  };
  count = total(weight);
  const at::Tensor divisor = count.clamp_min(1);
  mean = total(weight * x) / divisor;
  variance = total(weight * (x - mean).square_()) / divisor;
}

}  // namespace harl
