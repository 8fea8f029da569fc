#include "runners/evaluation.hpp"

#include <cmath>

#include <boost/math/distributions/students_t.hpp>
#include <nlohmann/json.hpp>

#include "runners/logging/console.hpp"
#include "runners/saved_policy.hpp"

namespace harl {
namespace {

/// The 95% interval of a figure's mean, by Student's t; null for a single episode.
Json interval(const EpisodeStatistics& episodes, int figure) {
  if (episodes.count() < 2) return {};
  const double t = boost::math::quantile(boost::math::students_t(episodes.count() - 1), 0.975);
  const double reach = t * episodes.deviation(figure) / std::sqrt(episodes.count());
  return {episodes.mean(figure) - reach, episodes.mean(figure) + reach};
}

Json report(const SavedPolicy& policy, const EpisodeStatistics& episodes, EvaluationMode mode) {
  Json figures = Json::object();
  for (int figure = 0; figure < std::ssize(episodes.names()); ++figure) {
    figures[episodes.names()[figure]] = {{"mean", episodes.mean(figure)},
                                         {"std", episodes.deviation(figure)},
                                         {"ci95", interval(episodes, figure)}};
  }
  return {{"task", policy.experiment().task().name},
          {"weights", mode.best ? "best" : "latest"},
          {"actions", mode.sampled ? "sampled" : "greedy"},
          {"episodes", episodes.count()},
          {"return_is", describe_return(policy.roster())},
          {"return_mean", episodes.mean(0)},
          {"return_std", episodes.deviation(0)},
          {"return_ci95", interval(episodes, 0)},
          {"figures", figures}};
}

}  // namespace

Json evaluate_run(const std::filesystem::path& run_dir, const Settings& overrides,
                  EvaluationMode mode, StoredArrays* steps) {
  using Weights = SavedPolicy::Weights;
  SavedPolicy policy(run_dir, mode.best ? Weights::kBest : Weights::kLatest, overrides);
  Json result = report(policy, policy.evaluate(!mode.sampled, steps), mode);
  for (const std::string& warning : policy.experiment().unused_settings(true)) log_warning(warning);
  return result;
}

}  // namespace harl
