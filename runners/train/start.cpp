#include "runners/train/start.hpp"

#include <algorithm>
#include <random>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/gpu/platform.hpp"
#include "harl/kernels/peak.hpp"
#include "runners/logging/console.hpp"
#include "runners/ranks/world.hpp"
#include "runners/setup/rivals.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/storage/sha256.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/saving.hpp"
#include "runners/train/training_run.hpp"
#include "runners/version.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

/// A config grows when it is saved, with every key and an indented line for each value.
void require_config_to_stay_readable(const Experiment& experiment) {
  if (json_text(experiment.resolved(), 2).size() < kLargestConfig) return;
  throw ConfigError(
      text("the run's config.json would be over the limit of {} MB, and could not be read again",
           kLargestConfig / 1'000'000));
}

/// Every rank would otherwise draw a seed of its own.
Settings with_common_seed(Settings settings, const Ranks& ranks) {
  if (ranks.size() == 1) return settings;
  const std::string drawn = ranks.gather(std::to_string(std::random_device()() % 100'000))[0];
  succeed_together(ranks, [&] {
    if (Config::of_some({&run::seed_options}, settings)[run::kSeedSpecify]) return;
    settings.push_back(Setting::written(run::kSeedSpecify.path(), true, "the drawn seed"));
    settings.push_back(Setting::written(run::kSeed.path(), drawn, "the drawn seed"));
  });
  return settings;
}

/// Ranks that differ in any of these would drift apart, or wait for each other for ever.
void require_one_run(TrainingRun& run, const Ranks& ranks) {
  if (ranks.size() == 1) return;
  Json config = run.experiment().resolved();
  config["algo_args"]["device"].erase("torch_threads");
  require_same_on_all(ranks, harl_version(), "version of harl");
  require_same_on_all(ranks, json_text(config), "config");
  require_same_on_all(ranks, instruction_set() + split(run.state().compute.device, ':')[0],
                      "kind of processor");
  require_same_on_all(ranks, sha256(run.state().weights()), "set of starting weights");
}

/// Only the first rank has the folder.
Json run_to_the_end(TrainingRun& run, const std::optional<RunFolder>& folder) {
  if (!folder) {
    run.follow();
    return {};
  }
  Json summary = run.run(*folder);
  summary["run_dir"] = folder->path().string();
  return summary;
}

}  // namespace

void check_new_run(const TrainingRun& run) {
  const Experiment& experiment = run.experiment();
  require_config_to_stay_readable(experiment);
  std::ranges::for_each(experiment.unused_settings(), log_warning);
  std::ranges::for_each(experiment.task().warnings, log_warning);
  if (const auto rivals = rivals_warning(experiment.task(), experiment.teams())) {
    log_warning(*rivals);
  }
}

Json start_run(const Settings& settings, const RunStart& start, const Ranks& ranks) {
  const Settings common = with_common_seed(settings, ranks);
  std::optional<TrainingRun> run;
  succeed_together(ranks, [&] { run.emplace(common, ranks).load_starting_weights(); });
  require_one_run(*run, ranks);
  require_same_on_all(ranks, start.run_dir.value_or(""), "run_dir");

  std::optional<RunFolder> folder;
  succeed_together(ranks, [&] {
    if (ranks.rank() != 0) return;
    const fs::path path = start.run_dir
                              ? expand_home(*start.run_dir)
                              : run->default_folder(text("seed-{:05}", run->experiment().seed()));
    RunFolder::check_can_create(start.run_dir ? path : path / "any");
    check_new_run(*run);
    // Where there is a GPU, the config alone does not show which device the run would take.
    const std::string& notice = run->state().compute.notice;
    if (start.dry_run && !notice.empty() && gpu::obstacle().empty()) log_info(notice);
    if (start.dry_run) return;
    if (start.catch_signals) catch_interrupts();
    folder.emplace(start.run_dir ? RunFolder::create(path) : RunFolder::create_near(path));
  });
  if (start.dry_run) return ranks.rank() == 0 ? run->experiment().resolved() : Json();
  if (start.catch_signals) catch_interrupts();
  return run_to_the_end(*run, folder);
}

Json resume_run(const fs::path& run_dir, const Settings& changes, bool catch_signals,
                const Ranks& ranks) {
  std::optional<RunFolder> folder;
  std::optional<TrainingRun> run;
  succeed_together(ranks, [&] {
    const Settings settings = settings_to_resume(run_dir, changes);
    if (ranks.rank() == 0) folder.emplace(RunFolder::open(run_dir));
    run.emplace(settings, ranks, run_dir);
  });
  resume_from(run->state(), run_dir);
  require_one_run(*run, ranks);
  if (ranks.rank() == 0)
    std::ranges::for_each(run->experiment().unused_settings(true), log_warning);
  if (catch_signals) catch_interrupts();
  return run_to_the_end(*run, folder);
}

}  // namespace harl
