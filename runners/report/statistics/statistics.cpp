#include "runners/report/statistics/statistics.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <boost/math/distributions/students_t.hpp>

#include "harl/core/util/function_ref.hpp"
#include "harl/core/util/random.hpp"

namespace harl::report {
namespace {

/// Interpolates between neighbours, as NumPy does.
double quantile(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

double interquartile_mean(const Scores& scores) {
  std::vector<std::pair<double, double>> weighted;  // The weights add up to 1.
  for (const std::vector<double>& task : scores) {
    const double weight = 1.0 / static_cast<double>(scores.size() * task.size());
    for (const double score : task) weighted.emplace_back(score, weight);
  }
  std::ranges::sort(weighted);
  const auto runs = static_cast<double>(weighted.size());
  const double cut = std::floor(runs / 4) / runs;
  double sum = 0;
  double below = 0;
  for (const auto& [score, weight] : weighted) {
    sum += score * std::max(0.0, std::min(below + weight, 1 - cut) - std::max(below, cut));
    below += weight;
  }
  return sum / (1 - 2 * cut);
}

std::vector<double> aggregates_of(const Scores& scores) {
  std::vector<double> means;
  double gap = 0;
  for (const std::vector<double>& task : scores) {
    means.push_back(mean(task));
    for (const double score : task) {
      gap += std::max(0.0, 1 - score) / static_cast<double>(scores.size() * task.size());
    }
  }
  std::ranges::sort(means);
  return {interquartile_mean(scores), quantile(means, 0.5), mean(means), gap};
}

double share_of_wins(std::span<const double> x, std::span<const double> y) {
  int64_t halves = 0;
  for (const double own : x) {
    for (const double other : y) halves += (own > other ? 1 : 0) + (own >= other ? 1 : 0);
  }
  return static_cast<double>(halves) / static_cast<double>(2 * x.size() * y.size());
}

std::vector<Estimate> bootstrap(const Scores& strata, int resamples,
                                FunctionRef<std::vector<double>(const Scores&)> statistics) {
  std::vector<Estimate> estimates;
  for (const double value : statistics(strata)) estimates.push_back({value});
  // With nothing to draw from, an interval of no width would claim certainty.
  if (std::ranges::all_of(strata, [](const auto& runs) { return runs.size() == 1; })) {
    return estimates;
  }
  RandomStream random;
  Scores drawn = strata;
  std::vector<std::vector<double>> samples(estimates.size());
  for (int round = 0; round < resamples; ++round) {
    for (size_t stratum = 0; stratum < strata.size(); ++stratum) {
      const std::vector<double>& runs = strata[stratum];
      for (double& score : drawn[stratum]) score = runs[random.below(std::ssize(runs))];
    }
    const std::vector<double> values = statistics(drawn);
    for (size_t index = 0; index < values.size(); ++index) samples[index].push_back(values[index]);
  }
  for (size_t index = 0; index < estimates.size(); ++index) {
    std::ranges::sort(samples[index]);
    estimates[index].low = quantile(samples[index], 0.025);
    estimates[index].high = quantile(samples[index], 0.975);
  }
  return estimates;
}

}  // namespace

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double deviation(std::span<const double> values) {
  if (values.size() < 2) return NAN;
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

Estimate estimate_mean(std::span<const double> values) {
  const double centre = mean(values);
  if (values.size() < 2) return {centre};
  const auto count = static_cast<double>(values.size());
  const double reach = boost::math::quantile(boost::math::students_t(count - 1), 0.975) *
                       deviation(values) / std::sqrt(count);
  return {centre, centre - reach, centre + reach};
}

Aggregates aggregate(const Scores& scores) {
  const std::vector<Estimate> all = bootstrap(
      scores, kAggregateResamples, [](const Scores& drawn) { return aggregates_of(drawn); });
  return {all[0], all[1], all[2], all[3]};
}

Estimate probability_of_improvement(const Scores& x, const Scores& y) {
  Scores both = x;
  both.insert(both.end(), y.begin(), y.end());
  return bootstrap(both, kOtherResamples, [tasks = x.size()](const Scores& drawn) {
    double sum = 0;
    for (size_t task = 0; task < tasks; ++task) {
      sum += share_of_wins(drawn[task], drawn[tasks + task]);
    }
    return std::vector{sum / static_cast<double>(tasks)};
  })[0];
}

std::vector<Estimate> performance_profile(const Scores& scores,
                                          std::span<const double> thresholds) {
  return bootstrap(scores, kOtherResamples, [&](const Scores& drawn) {
    std::vector<double> shares(thresholds.size());
    for (size_t index = 0; index < shares.size(); ++index) {
      for (const std::vector<double>& task : drawn) {
        const auto above =
            std::ranges::count_if(task, [&](double score) { return score > thresholds[index]; });
        shares[index] += static_cast<double>(above) / static_cast<double>(task.size());
      }
      shares[index] /= static_cast<double>(drawn.size());
    }
    return shares;
  });
}

}  // namespace harl::report
