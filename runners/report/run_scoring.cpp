// Lets a run's weights play, for its final score or for a clip.
#include <nlohmann/json.hpp>

#include "harl/core/files.hpp"
#include "harl/core/temporary_folder.hpp"
#include "runners/render/filming.hpp"
#include "runners/render/render_options.hpp"
#include "runners/report/run.hpp"
#include "runners/report/statistics.hpp"
#include "runners/run_options.hpp"
#include "runners/saved_policy.hpp"

namespace harl::report {
namespace {

double play(Run& run, const Request& request) {
  SavedPolicy policy(run.folder, SavedPolicy::Weights::kLatest, playing_settings(request));
  // The task is the one that was trained on, even where the overrides change it.
  if (run.task_name.empty()) run.task_name = policy.experiment().task().name;
  run.return_is = describe_return(policy.roster());
  const int figure =
      require_name(request.metric, EpisodeStatistics(policy.roster()).names(), "metric");
  const double score = policy.evaluate(true).mean(figure);
  if (!is_usable(score)) throw RunError(text("the {} is {}", request.metric, score));
  return score;
}

}  // namespace

Settings playing_settings(const Request& request) {
  Settings settings = {
      Setting::written(run::kEvalEpisodes.path(), std::max(request.episodes, 1), "the report")};
  settings.insert(settings.end(), request.overrides.begin(), request.overrides.end());
  return settings;
}

std::string film_run(const Run& run, const Request& request) {
  const SavedPolicy policy(run.folder, SavedPolicy::Weights::kLatest, playing_settings(request));
  // The run's own clip options are left aside, so that all of a page's clips are alike.
  const Config config = Config::of_some({&render::options}, request.overrides);
  const render::Shoot shoot = {render::ClipStyle(config), config[render::kClipEpisodes]};
  const TemporaryFolder folder("harl-report-");
  const std::filesystem::path file = folder.path() / ("clip" + shoot.style.extension());
  const Experiment& experiment = policy.experiment();
  render::film(experiment, policy.roster(), experiment.environment(), shoot, file);
  return read_file(file);
}

void score_run(Run& run, const Request& request) {
  if (!run.curve.empty() && !run.curve_is_training) run.score = run.curve.back().value;
  if (request.episodes == 0) {
    if (!run.score) run.remarks.emplace_back("No final score, as no evaluation was logged");
    return;
  }
  try {
    run.score = play(run, request);
    run.score_is_fresh = true;
  } catch (const std::exception& error) {
    if (request.is_to_blame_for(error)) throw;
    run.remark_on(run.score ? "Scored by the last logged evaluation, as the weights could not be "
                              "evaluated"
                            : "No final score, as the weights could not be evaluated",
                  error);
  }
}

}  // namespace harl::report
