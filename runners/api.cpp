#include "runners/api.hpp"

#include "runners/evaluate/evaluation.hpp"
#include "runners/setup/program_options.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/start.hpp"

namespace harl {

Json train(const TrainRequest& request) {
  RunStart start{.dry_run = request.dry_run, .catch_signals = request.catch_signals};
  if (!request.run_dir.empty()) start.run_dir = request.run_dir;
  return start_run(program_settings(request.config, request.options), start);
}

Json resume(const ResumeRequest& request) {
  return resume_run(request.run_dir, program_settings({}, request.options), request.catch_signals);
}

Json evaluate(const EvaluateRequest& request) {
  Settings overrides = program_settings({}, request.options);
  overrides.insert(overrides.begin(),
                   Setting::written(run::kEvalEpisodes.path(), request.episodes, "episodes"));
  return evaluate_run(request.run_dir, overrides,
                      {.best = request.best, .sampled = request.sampled});
}

}  // namespace harl
