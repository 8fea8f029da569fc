#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "harl/core/system/ranks.hpp"
#include "harl/core/util/archive.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

/// The mean and variance of each element of all the vectors seen so far, by Welford's method.
class RunningMoments {
 public:
  explicit RunningMoments(int width) : sums_(width), squared_deviations_(width) {}

  template <class Values>
  void add(const Values& values) {
    const double old_weight = count_ > 0 ? 1 / count_ : 0;
    const double weight = 1 / ++count_;
    for (size_t i = 0; i < sums_.size(); ++i) {
      const double before = values[i] - sums_[i] * old_weight;
      sums_[i] += values[i];
      // Rounding could make it negative when every value is the same.
      squared_deviations_[i] += std::max(before * (values[i] - sums_[i] * weight), 0.0);
    }
  }

  /// Takes in another sample: its count, then its sums, then its squared deviations.
  void merge(std::span<const double> sample);
  /// Takes in what `add_own` adds on every rank, so that all ranks keep the same moments.
  void add_from_all(const Ranks& ranks, FunctionRef<void(RunningMoments&)> add_own);

  int64_t count() const { return static_cast<int64_t>(count_); }
  double mean(int element) const { return count_ > 0 ? sums_[element] / count_ : 0; }
  /// 1 until something has been seen.
  double variance(int element) const {
    return count_ > 0 ? squared_deviations_[element] / count_ : 1;
  }

  void serialize(const Archive& archive) {
    archive.field("count", count_);
    archive.field("sums", sums_);
    archive.field("squared_deviations", squared_deviations_);
  }

 private:
  double count_ = 0;
  std::vector<double> sums_;
  std::vector<double> squared_deviations_;
};

}  // namespace harl
