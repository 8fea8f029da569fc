#include "runners/evaluate/saved_policy.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "runners/collect/stepper.hpp"
#include "runners/evaluate/examiners.hpp"
#include "runners/export/recording.hpp"
#include "runners/plugins/python_parts.hpp"
#include "runners/setup/code_consent.hpp"
#include "runners/setup/learning_options.hpp"
#include "runners/setup/memory_check.hpp"
#include "runners/setup/pool_options.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/weights.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/storage/run_folder.hpp"
#include "runners/train/device_choice.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

Settings settings_of(const fs::path& run, const Settings& overrides) {
  Settings settings = read_settings(config_of_run(run));
  // Weights play on any machine, whatever they were trained on.
  std::erase_if(settings, [](const Setting& setting) {
    return setting.key == "algo_args.device.device" && *setting.value == "cuda";
  });
  // The weights that the run started from may be long gone; these are the ones that count.
  settings.push_back(Setting::written(run::kModelDir.path(), (run / "models").string(), "the run"));
  // Those whom the user seats now would otherwise give way to those whom the run was evaluated
  // with.
  if (std::ranges::any_of(overrides, seats_other_agents)) {
    std::erase_if(settings, [](const Setting& setting) {
      return setting.names(run::kEvalOpponents) || setting.names(run::kEvalPartners);
    });
  }
  settings.insert(settings.end(), overrides.begin(), overrides.end());
  return with_consent_to_code(without_missing_learners(settings));
}

Experiment experiment_that_fits(const Settings& settings) {
  Experiment experiment(settings);
  require_memory_to_load(experiment);
  return experiment;
}

}  // namespace

bool seats_other_agents(const Setting& setting) {
  return find_name(split(setting.key, '.').back(), std::array<std::string, 2>{"scripted", "frozen"})
      .has_value();
}

SavedPolicy::SavedPolicy(const fs::path& run, Weights weights, const Settings& overrides)
    : address_(WeightsAddress::parse(run.string())),
      experiment_(experiment_that_fits(settings_of(address_.run, overrides))),
      compute_(experiment_.config(), Ranks::alone(), device_to_play_on(experiment_)),
      setting_up_(std::in_place, compute_),
      roster_(experiment_.task(), experiment_.teams(), compute_, experiment_.seed()),
      models_folder_(find_models(experiment_.config()[run::kModelDir].value_or(address_.run))) {
  address_.best = address_.best || weights == Weights::kBest;
  if (is_best() && !address_.step) {
    models_folder_ /= "best";
    if (!fs::exists(models_folder_)) {
      throw ConfigError(
          text("{} has no best weights in models/best, which training writes once it "
               "has evaluated; leave out --best",
               in_quotes(address_.run.string())));
    }
  }
  load_weights(read_weights(), address_.step ? run : models_folder_, roster_);
  forget_options_of_learning(experiment_.teams());
  setting_up_.reset();
}

std::string SavedPolicy::describe_weights() const {
  if (address_.step) return text("step {}", *address_.step);
  return is_best() ? "best" : "latest";
}

StoredArrays SavedPolicy::read_weights() const {
  return address_.step ? address_.read() : read_models(models_folder_);
}

EpisodeStatistics SavedPolicy::evaluate(bool deterministic, StoredArrays* recorded) {
  require_memory_to_evaluate(experiment_);
  const int episodes = experiment_.config()[run::kEvalEpisodes];
  const int limit = experiment_.config()[run::kEvalEpisodeLimit];
  Examiners examiners(experiment_, roster_);
  try {
    examiners.load();
  } catch (const ConfigError& error) {
    throw ConfigError(
        text("{}. To evaluate without those players, give that option as []", error.what()));
  }
  const TorchScope scope(compute_);
  const std::unique_ptr<Stepper> stepper =
      Stepper::make({roster_, experiment_.environment(),
                     recorded ? StepperRole::kRecording : StepperRole::kEvaluation, 1,
                     std::min(experiment_.config()[run::kEvalEnvs], episodes), experiment_.seed(),
                     Ranks::alone(), limit, examiners.guests()});
  const Trajectories& steps = stepper->rollout().trajectories;
  Recording recording(roster_.task(), steps.envs);
  RecordingMemoryCheck memory(roster_.task(), episodes, steps.envs);
  const auto record = [&](int env) {
    if (!recorded) return;
    memory.add_step(steps.agents[0].masks(1, env) == 0);
    recording.add_step(steps, env);
  };
  // Training numbers its evaluations by the update, from 1.
  const std::vector<Episode> played =
      examiners.play([&] { return stepper->play(episodes, 0, deterministic, record); });
  warn_of_cut_episodes(played, limit);
  if (recorded) *recorded = recording.take_arrays();
  return examiners.statistics(played);
}

}  // namespace harl
