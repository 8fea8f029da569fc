// What is done with a flat gradient, on every device. All pointers are to the queue's memory.
#pragma once

#include "harl/core/system/kernel.hpp"

namespace at {
class Tensor;
}  // namespace at

namespace harl {

class Parameters;

/// The gradient's norm, and the index and the value of its first element that is not finite.
inline constexpr int kInspectedFigures = 3;

struct GradientInspection {
  float* gradient;
  int64_t size;
  /// Unless it is null, the gradient is first set to the sum of these [part_count, size], in order.
  const float* parts = nullptr;
  int part_count = 1;
  /// [part_count, figures]
  const double* sums = nullptr;
  int figures = 0;
  /// It gets the inspected figures, and then the totals of `sums`.
  double* inspection;
};

void launch_inspection(const Queue& queue, const GradientInspection& work);

/// That, on a network's own gradient and into a new tensor.
at::Tensor inspect_gradient(const Parameters& network, const double* sums, int figures);

/// Clipping and one step of Adam, as PyTorch takes them.
struct AdamStep {
  static constexpr double kFirstKept = 0.9;
  static constexpr double kSecondKept = 0.999;

  float* weights;
  float* gradient;
  float* first;
  float* second;
  int64_t size;
  const double* norm;
  double largest_norm;
  /// The learning rate and the factor of the second moment's root, with their biases corrected.
  float rate;
  float second_scale;
  float epsilon;
  float weight_decay;
};

void launch_adam(const Queue& queue, const AdamStep& step);

}  // namespace harl
