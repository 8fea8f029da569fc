#include "harl/models/running_moments.hpp"

namespace harl {

void RunningMoments::add_from_all(const Ranks& ranks, FunctionRef<void(RunningMoments&)> add_own) {
  if (ranks.size() == 1) return add_own(*this);
  const size_t width = sums_.size();
  RunningMoments own(static_cast<int>(width));
  add_own(own);
  const std::vector<double> counts = ranks.join<double>({&own.count_, 1});
  const std::vector<double> sums = ranks.join<double>(own.sums_);
  const std::vector<double> squares = ranks.join<double>(own.squared_deviations_);
  // Chan, Golub and LeVeque's rule for the union of two samples.
  for (size_t rank = 0; rank < counts.size(); ++rank) {
    if (counts[rank] == 0) continue;
    const double weight = count_ * counts[rank] / (count_ + counts[rank]);
    for (size_t i = 0; i < width; ++i) {
      const double gap = sums[rank * width + i] / counts[rank] - mean(static_cast<int>(i));
      squared_deviations_[i] += squares[rank * width + i] + weight * gap * gap;
      sums_[i] += sums[rank * width + i];
    }
    count_ += counts[rank];
  }
}

}  // namespace harl
