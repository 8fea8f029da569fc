#include "runners/launch.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/errors.hpp"
#include "runners/code_consent.hpp"
#include "runners/interrupts.hpp"
#include "runners/logging/console.hpp"
#include "runners/resume_rules.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/training_run.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

Json run_to_the_end(TrainingRun& run, const RunFolder& folder) {
  Json summary = run.run(folder);
  summary["run_dir"] = folder.path().string();
  return summary;
}

}  // namespace

Json start_run(const Settings& settings, const Launch& launch) {
  TrainingRun run(settings);
  run.load_starting_weights();
  const fs::path path = launch.run_dir ? expand_home(*launch.run_dir) : run.default_folder();
  RunFolder::check_can_create(launch.run_dir ? path : path / "any");
  for (const std::string& warning : run.experiment().unused_settings()) log_warning(warning);
  if (launch.dry_run) return run.experiment().resolved();
  if (launch.catch_signals) catch_interrupts();
  return run_to_the_end(run,
                        launch.run_dir ? RunFolder::create(path) : RunFolder::create_near(path));
}

Json resume_run(const fs::path& run_dir, const Settings& changes, bool catch_signals) {
  std::ranges::for_each(changes, require_resumable);
  Settings settings = read_settings(config_of_run(run_dir));
  if (!is_saved_config(settings) || holds_harl_models(run_dir / "models")) {
    throw ConfigError(
        text("{} was not written by this program, and has no checkpoints; train on "
             "from its weights with --model_dir",
             in_quotes(run_dir.string())));
  }
  const RunFolder folder = RunFolder::open(run_dir);
  settings.insert(settings.end(), changes.begin(), changes.end());
  TrainingRun run(settings);
  if (!run.restore(folder)) {
    if (fs::exists(run_dir / "models")) {
      throw ConfigError(
          text("{} has weights but no checkpoints; train on from them with --model_dir",
               in_quotes(run_dir.string())));
    }
    run.load_starting_weights();  // It was killed before its first checkpoint.
  }
  for (const std::string& warning : run.experiment().unused_settings(true)) log_warning(warning);
  if (catch_signals) catch_interrupts();
  return run_to_the_end(run, folder);
}

}  // namespace harl
