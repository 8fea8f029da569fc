#pragma once

#include <cstdint>
#include <vector>

#include "harl/core/archive.hpp"

namespace harl {

/// The mean and variance of each element of all the vectors seen so far, by Welford's method.
class RunningMoments {
 public:
  explicit RunningMoments(int width) : mean_(width), squared_deviations_(width) {}

  template <class Values>
  void add(const Values& values) {
    const double weight = 1 / ++count_;
    for (size_t i = 0; i < mean_.size(); ++i) {
      const double before = values[i] - mean_[i];
      mean_[i] += before * weight;
      squared_deviations_[i] += before * (values[i] - mean_[i]);
    }
  }

  int64_t count() const { return static_cast<int64_t>(count_); }
  double mean(int element) const { return mean_[element]; }
  /// 1 until something has been seen.
  double variance(int element) const {
    return count_ > 0 ? squared_deviations_[element] / count_ : 1;
  }

  void serialize(const Archive& archive) {
    archive.field("count", count_);
    archive.field("mean", mean_);
    archive.field("squared_deviations", squared_deviations_);
  }

 private:
  double count_ = 0;
  std::vector<double> mean_;
  std::vector<double> squared_deviations_;
};

}  // namespace harl
