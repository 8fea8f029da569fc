#pragma once

#include <algorithm>
#include <cmath>

#include "harl/buffers/critic_buffer.hpp"
#include "harl/core/util/archive.hpp"

namespace harl {

struct Totals;

/// Debiased moving averages of the returns' first two moments, so that the critic's targets keep a
/// mean of 0 and a deviation of 1 while the returns grow.
class ValueNorm {
 public:
  ValueNorm() = default;
  ValueNorm(float mean, float mean_square, float debiasing_term)
      : running_mean_(mean), running_mean_sq_(mean_square), debiasing_term_(debiasing_term) {}

  HARL_PORTABLE void update(double mean, double mean_square) {
    constexpr double kKept = 0.99999;
    running_mean_ = running_mean_ * kKept + mean * (1 - kKept);
    running_mean_sq_ = running_mean_sq_ * kKept + mean_square * (1 - kKept);
    debiasing_term_ = debiasing_term_ * kKept + (1 - kKept);
  }

  HARL_PORTABLE ValueScale scale() const {
    const double weight = std::max<double>(debiasing_term_, 1e-5);
    const double mean = running_mean_ / weight;
    return {mean, std::sqrt(std::max(running_mean_sq_ / weight - mean * mean, 0.01))};
  }

  /// With HARL's names and shapes.
  void serialize(const Archive& archive) {
    archive.field("running_mean", std::span(&running_mean_, 1));
    archive.field("running_mean_sq", std::span(&running_mean_sq_, 1));
    archive.field("debiasing_term", debiasing_term_);
  }

 private:
  float running_mean_ = 0;
  float running_mean_sq_ = 0;
  float debiasing_term_ = 0;
};

/// Updates a normaliser from the totals of some returns, and writes its scale. All three pointers
/// are to device memory.
void launch_update(const Queue& queue, ValueNorm* normalizer, const Totals* totals,
                   ValueScale* scale);

}  // namespace harl
