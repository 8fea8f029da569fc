#include "runners/render/training_clips.hpp"

#include "harl/core/system/files.hpp"
#include "runners/logging/console.hpp"
#include "runners/render/filming.hpp"
#include "runners/render/render_options.hpp"
#include "runners/setup/run_options.hpp"

namespace harl::render {
namespace {

/// Not the run's factory: its copies may share processes, which all fail if one does.
EnvironmentFactory own_factory(const Config& config) {
  return make_factory(Registry<EnvironmentFamily>::find(config[run::kEnv]), config);
}

Shoot shoot_of(const Config& config) {
  return {ClipStyle(config), config[kClipEpisodes], !run::evaluates_by_sampling(config)};
}

}  // namespace

void check_training_clips(const Experiment& experiment) {
  const Config& config = experiment.config();
  if (config[kUseRender]) {
    throw ConfigError(
        "use_render is true, which only `harl train` takes, and only on one rank and for one seed");
  }
  if (!config[kSaveClips]) return;
  if (!config[run::kUseEval]) {
    throw ConfigError("save_clips writes a clip at each evaluation, so use_eval must be true");
  }
  require_filmable(own_factory(config), shoot_of(config).style);
}

void save_training_clip(const Experiment& experiment, const Roster& roster,
                        const std::filesystem::path& run, int64_t env_steps) {
  const Config& config = experiment.config();
  if (!config[kSaveClips]) return;
  try {
    const Shoot shoot = shoot_of(config);
    make_folders(run / "clips");
    film(experiment, roster, own_factory(config), shoot,
         run / "clips" / text("step-{:010}{}", env_steps, shoot.style.extension()));
  } catch (const std::exception& error) {
    log_warning(text("there is no clip of step {}: {}", env_steps, split(error.what(), '\n')[0]));
  }
}

}  // namespace harl::render
