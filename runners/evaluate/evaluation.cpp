#include "runners/evaluate/evaluation.hpp"

#include <cmath>

#include <boost/math/distributions/students_t.hpp>
#include <nlohmann/json.hpp>

#include "runners/evaluate/saved_policy.hpp"
#include "runners/logging/console.hpp"
#include "runners/report/statistics/statistics.hpp"
#include "runners/setup/run_options.hpp"

namespace harl {
namespace {

/// The 95% interval of a metric's mean, by Student's t; null for a single episode.
Json interval(const EpisodeStatistics& episodes, int metric) {
  if (episodes.count() < 2) return {};
  const double t = boost::math::quantile(boost::math::students_t(episodes.count() - 1), 0.975);
  const double reach = t * episodes.deviation(metric) / std::sqrt(episodes.count());
  return {episodes.mean(metric) - reach, episodes.mean(metric) + reach};
}

Json result_of(const SavedPolicy& policy, const EpisodeStatistics& episodes, EvaluationMode mode) {
  Json metrics = Json::object();
  for (int metric = 0; metric < std::ssize(episodes.names()); ++metric) {
    metrics[episodes.names()[metric]] = {{"mean", episodes.mean(metric)},
                                         {"std", episodes.deviation(metric)},
                                         {"ci95", interval(episodes, metric)}};
  }
  for (const auto& [name, values] : episodes.parts) {
    const report::Estimate mean = report::estimate_mean(values);
    metrics[name] = {{"mean", mean.value},
                     {"std", mean.has_interval() ? report::deviation(values) : 0},
                     {"ci95", mean.has_interval() ? Json{mean.low, mean.high} : Json()}};
  }
  return {{"task", policy.experiment().task().name},
          {"weights", policy.describe_weights()},
          {"actions", mode.sampled ? "sampled" : "greedy"},
          {"episodes", episodes.count()},
          {"return_is", describe_return(policy.roster())},
          {"return_mean", episodes.mean(0)},
          {"return_std", episodes.deviation(0)},
          {"return_ci95", interval(episodes, 0)},
          {"figures", metrics}};
}

}  // namespace

Json evaluate_run(const std::filesystem::path& run_dir, const Settings& overrides,
                  EvaluationMode mode, StoredArrays* steps) {
  using Weights = SavedPolicy::Weights;
  SavedPolicy policy(run_dir, mode.best ? Weights::kBest : Weights::kLatest, overrides);
  mode.sampled = run::evaluates_by_sampling(policy.experiment().config()) || mode.sampled;
  Json result = result_of(policy, policy.evaluate(!mode.sampled, steps), mode);
  for (const std::string& warning : policy.experiment().unused_settings(true)) log_warning(warning);
  return result;
}

}  // namespace harl
