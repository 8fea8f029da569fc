// Lets a run's weights play, for its final score or for a clip.
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/system/temporary_folder.hpp"
#include "runners/evaluate/saved_policy.hpp"
#include "runners/render/filming.hpp"
#include "runners/render/render_options.hpp"
#include "runners/report/read/run.hpp"
#include "runners/report/statistics/statistics.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/interrupts.hpp"

namespace harl::report {
namespace {

/// The report's `own` settings, and then the user's.
SavedPolicy load_policy(const Run& run, Settings own, const Request& request) {
  own.insert(own.end(), request.overrides.begin(), request.overrides.end());
  return {run.folder, SavedPolicy::Weights::kLatest, own};
}

Setting own_setting(const OptionBase& option, const Json& value) {
  return Setting::written(option.path(), value, "the report");
}

double play(Run& run, const Request& request) {
  SavedPolicy policy =
      load_policy(run, {own_setting(run::kEvalEpisodes, request.episodes)}, request);
  // The task is the one that was trained on, even where the overrides change it.
  if (run.task_name.empty()) run.task_name = policy.experiment().task().name;
  run.return_is = describe_return(policy.roster());
  const std::vector<std::string> names = EpisodeStatistics(policy.roster()).names();
  run.metrics.insert(names.begin(), names.end());
  const int figure = require_name(request.metric, names, "metric");
  const bool sampled = request.sampled.value_or(run.log_is_sampled);
  const double score = policy.evaluate(!sampled).mean(figure);
  if (!is_usable(score)) throw RunError(text("the {} is {}", request.metric, score));
  run.score_is_sampled = sampled;
  if (!request.overrides.empty()) {
    run.played_config = std::make_shared<const Json>(policy.experiment().resolved());
  }
  return score;
}

}  // namespace

std::string film_run(const Run& run, const Request& request) {
  // The run's own clip options are left aside, so that all of a page's clips are alike.
  const Config config = Config::of_some({&render::options}, request.overrides);
  const bool sampled =
      run.score_is_fresh ? run.score_is_sampled : request.sampled.value_or(run.log_is_sampled);
  const render::Shoot shoot = {render::ClipStyle(config), config[render::kClipEpisodes], !sampled};
  // With one seed, and an environment for each episode, all clips start from the same states.
  const SavedPolicy policy =
      load_policy(run,
                  {own_setting(run::kSeedSpecify, true), own_setting(run::kSeed, 1),
                   own_setting(run::kEvalEnvs, shoot.episodes)},
                  request);
  const TemporaryFolder folder("harl-report-");
  const std::filesystem::path file = folder.path() / ("clip" + shoot.style.extension());
  const Experiment& experiment = policy.experiment();
  render::film(experiment, policy.roster(), experiment.environment(), shoot, file);
  return read_file(file);
}

void score_run(Run& run, const Request& request) {
  if (!run.curve.empty() && !run.curve_is_training) run.score = run.curve.back().value;
  run.score_is_sampled = run.log_is_sampled;
  run.score_is_fresh = false;
  if (request.episodes == 0) {
    if (!run.score) run.remarks.emplace_back("No final score, as no evaluation was logged");
    return;
  }
  try {
    run.score = play(run, request);
    run.score_is_fresh = true;
  } catch (const std::exception& error) {
    give_up_if_interrupted();
    if (request.is_to_blame_for(error)) throw;
    run.remark_on(run.score ? "Scored by the last logged evaluation, as the weights could not be "
                              "evaluated"
                            : "No final score, as the weights could not be evaluated",
                  error);
  }
}

void score_alike(std::vector<Run>& runs, const Request& request) {
  if (request.sampled) return;
  std::set<std::pair<std::string, OptionValues>> greedy_tasks;
  for (const Run& run : runs) {
    if (run.score && !run.score_is_sampled) greedy_tasks.emplace(run.environment, run.task_options);
  }
  Request greedy = request;
  greedy.sampled = false;
  for (Run& run : runs) {
    if (!run.score_is_fresh || !run.score_is_sampled ||
        !greedy_tasks.contains({run.environment, run.task_options})) {
      continue;
    }
    run.score.reset();
    run.remarks.emplace_back(
        "Scored by greedy actions, like other runs of its task, though its eval_actions is "
        "sampled; --sampled scores all by sampling");
    score_run(run, greedy);
  }
}

}  // namespace harl::report
