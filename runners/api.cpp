#include "runners/api.hpp"

#include "runners/evaluate/evaluation.hpp"
#include "runners/setup/program_options.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/seeds.hpp"
#include "runners/train/seeds_folder.hpp"
#include "runners/train/start.hpp"

namespace harl {

Json train(const TrainRequest& request) {
  RunStart start{.dry_run = request.dry_run, .catch_signals = request.catch_signals};
  if (!request.run_dir.empty()) start.run_dir = request.run_dir;
  const Settings settings = program_settings(request.config, request.options);
  if (request.seeds.empty()) return start_run(settings, start);
  Json result = start_seeds(settings, request.seeds, start);
  require_no_failed_seed(result);
  return result;
}

Json resume(const ResumeRequest& request) {
  const Settings changes = program_settings({}, request.options);
  if (!is_seeds_folder(request.run_dir)) {
    return resume_run(request.run_dir, changes, request.catch_signals);
  }
  Json result = resume_seeds(request.run_dir, changes, request.catch_signals);
  require_no_failed_seed(result);
  return result;
}

Json evaluate(const EvaluateRequest& request) {
  Settings overrides = program_settings({}, request.options);
  overrides.insert(overrides.begin(),
                   Setting::written(run::kEvalEpisodes.path(), request.episodes, "episodes"));
  return evaluate_run(request.run_dir, overrides,
                      {.best = request.best, .sampled = request.sampled});
}

}  // namespace harl
