#include "runners/api.hpp"

#include "runners/evaluate/evaluation.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/train/start.hpp"

namespace harl {
namespace {

void append_options(Settings& settings, const Json& options) {
  if (options.is_null()) return;
  if (!options.is_object()) {
    throw ConfigError(text(R"(options must be a JSON object, as {{{{"lr", 0.001}}}}, not {})",
                           in_quotes(json_text(options))));
  }
  for (Setting setting : settings_from_json(options, "the options")) {
    setting.key_is_whole_path = false;
    setting.from_command_line = true;
    settings.push_back(std::move(setting));
  }
}

}  // namespace

Json train(const TrainRequest& request) {
  Settings settings = request.config.empty() ? Settings() : read_settings(request.config);
  append_options(settings, request.options);
  Launch launch{.dry_run = request.dry_run, .catch_signals = request.catch_signals};
  if (!request.run_dir.empty()) launch.run_dir = request.run_dir;
  return start_run(settings, launch);
}

Json resume(const ResumeRequest& request) {
  Settings changes;
  append_options(changes, request.options);
  return resume_run(request.run_dir, changes, request.catch_signals);
}

Json evaluate(const EvaluateRequest& request) {
  Settings overrides = {Setting::written(run::kEvalEpisodes.path(), request.episodes, "episodes")};
  append_options(overrides, request.options);
  return evaluate_run(request.run_dir, overrides,
                      {.best = request.best, .sampled = request.sampled});
}

}  // namespace harl
