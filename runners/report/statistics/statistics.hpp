// Statistics over seeds. Those across tasks follow Agarwal et al., "Deep Reinforcement Learning at
// the Edge of the Statistical Precipice" (2021), and equal its library rliable's where every task
// has as many runs. Where they do not, every task still weighs the same.
#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace harl::report {

/// A value and its 95% interval. The ends are NaN where there is one seed only.
struct Estimate {
  bool has_interval() const { return !std::isnan(low); }

  double value = NAN;
  double low = NAN;
  double high = NAN;
};

/// Finite, and so far from overflow that sums and squares are too.
inline bool is_usable(double value) { return std::abs(value) < 1e100; }

double mean(std::span<const double> values);
/// The sample standard deviation; NaN for one value.
double deviation(std::span<const double> values);
/// The interval is by Student's t.
Estimate estimate_mean(std::span<const double> values);

/// [task][run]. No task is empty.
using Scores = std::vector<std::vector<double>>;

struct Aggregates {
  /// The mean of all runs but the lowest and the highest quarter, rounded down to whole runs.
  Estimate interquartile_mean;
  /// Of the tasks' means.
  Estimate median;
  Estimate mean;
  /// The mean shortfall from a score of 1.
  Estimate optimality_gap;
};

constexpr int kAggregateResamples = 50'000;
/// For probabilities of improvement and for profiles.
constexpr int kOtherResamples = 5'000;

// The intervals of these three are percentiles of a bootstrap that draws each task's runs anew. It
// is seeded alike every time.
Aggregates aggregate(const Scores& scores);
/// The chance that a run of `x` beats a run of `y` on a task drawn at random. A tie counts half.
Estimate probability_of_improvement(const Scores& x, const Scores& y);
/// For each threshold, the share of runs that score above it.
std::vector<Estimate> performance_profile(const Scores& scores, std::span<const double> thresholds);

}  // namespace harl::report
