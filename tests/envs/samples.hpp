#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace harl::testing {

using Sample = std::vector<double>;

/// The Kolmogorov-Smirnov distance, scaled so that two samples of one distribution exceed z with a
/// probability of at most 2 exp(-2 z^2).
inline double scaled_distance(Sample a, Sample b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  const auto share_up_to = [](const Sample& sample, double value) {
    return static_cast<double>(std::ranges::upper_bound(sample, value) - sample.begin()) /
           sample.size();
  };
  double distance = 0;
  for (const Sample* sample : {&a, &b}) {
    for (auto at = sample->begin(); at != sample->end();
         at = std::ranges::upper_bound(*sample, *at)) {
      distance = std::max(distance, std::abs(share_up_to(a, *at) - share_up_to(b, *at)));
    }
  }
  return distance / std::sqrt(1.0 / a.size() + 1.0 / b.size());
}

/// Exceeded by chance once in 8,000 comparisons.
constexpr double kLargestDistance = 2.2;

}  // namespace harl::testing
