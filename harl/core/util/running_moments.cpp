#include "harl/core/util/running_moments.hpp"

namespace harl {

void RunningMoments::add_from_all(const Ranks& ranks, FunctionRef<void(RunningMoments&)> add_own) {
  if (ranks.size() == 1) return add_own(*this);
  RunningMoments own(static_cast<int>(sums_.size()));
  add_own(own);
  std::vector<double> sample = {own.count_};
  sample.insert(sample.end(), own.sums_.begin(), own.sums_.end());
  sample.insert(sample.end(), own.squared_deviations_.begin(), own.squared_deviations_.end());
  const std::vector<double> all = ranks.join<double>(sample);
  for (size_t first = 0; first < all.size(); first += sample.size()) {
    merge(std::span(all).subspan(first, sample.size()));
  }
}

/// By Chan, Golub and LeVeque's rule for the union of two samples.
void RunningMoments::merge(std::span<const double> sample) {
  const double count = sample[0];
  if (count == 0) return;
  const size_t width = sums_.size();
  const double weight = count_ * count / (count_ + count);
  for (size_t i = 0; i < width; ++i) {
    const double gap = sample[1 + i] / count - mean(static_cast<int>(i));
    squared_deviations_[i] += sample[1 + width + i] + weight * gap * gap;
    sums_[i] += sample[1 + i];
  }
  count_ += count;
}

}  // namespace harl
