// `harl train` and `harl resume`.
#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/errors.hpp"
#include "runners/code_consent.hpp"
#include "runners/interrupts.hpp"
#include "runners/logging/console.hpp"
#include "runners/resume_rules.hpp"
#include "runners/storage/model_folder.hpp"
#include "runners/training_run.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

int run_to_the_end(TrainingRun& run, const RunFolder& folder) {
  Json summary = run.run(folder);
  summary["run_dir"] = folder.path().string();
  print(json_text(summary, 2));
  if (summary["status"] == "finished") return 0;
  log_info(text("interrupted; `harl resume` on {} carries on", in_quotes(folder.path().string())));
  return 128 + pending_interrupt();
}

int train(const Arguments& arguments) {
  TrainingRun run(config_and_settings(arguments));
  run.load_starting_weights();
  const std::optional<std::string> given = arguments.flag("run_dir");
  const std::filesystem::path path = given ? expand_home(*given) : run.default_folder();
  RunFolder::check_can_create(given ? path : path / "any");
  for (const std::string& warning : run.experiment().unused_settings()) log_warning(warning);
  if (arguments.has("dry_run")) {
    print(json_text(run.experiment().resolved(), 2));
    return 0;
  }
  catch_interrupts();
  return run_to_the_end(run, given ? RunFolder::create(path) : RunFolder::create_near(path));
}

int resume(const Arguments& arguments) {
  const std::filesystem::path path = arguments.require_operand("the run folder");
  std::ranges::for_each(arguments.settings, require_resumable);
  Settings settings = read_settings(config_of_run(path));
  if (!is_saved_config(settings) || holds_harl_models(path / "models")) {
    throw ConfigError(
        text("{} was not written by this program, and has no checkpoints; train on "
             "from its weights with --model_dir",
             in_quotes(path.string())));
  }
  const RunFolder folder = RunFolder::open(path);
  settings.insert(settings.end(), arguments.settings.begin(), arguments.settings.end());
  TrainingRun run(settings);
  if (!run.restore(folder)) {
    if (std::filesystem::exists(path / "models")) {
      throw ConfigError(
          text("{} has weights but no checkpoints; train on from them with --model_dir",
               in_quotes(path.string())));
    }
    run.load_starting_weights();  // It was killed before its first checkpoint.
  }
  for (const std::string& warning : run.experiment().unused_settings(true)) log_warning(warning);
  catch_interrupts();
  return run_to_the_end(run, folder);
}

const Registration<Command> train_registration({
    .name = "train",
    .usage = "[CONFIG] [--algo A] [--env E] [--exp_name N] [--KEY VALUE]... [--run_dir DIR] "
             "[--dry_run]",
    .help = "Trains, and prints the run's summary. CONFIG is JSON in HARL's layout.",
    .flags = {{"load_config", "FILE", "The same as CONFIG."},
              {"run_dir", "DIR", "The run folder, which must be missing or empty."},
              {"dry_run", "", "Check everything, print the resolved config, and write nothing."}},
    .run = train,
});

const Registration<Command> resume_registration({
    .name = "resume",
    .usage = "RUN [--num_env_steps N]",
    .help = "Carries a run on exactly from its newest checkpoint, or extends a finished one.",
    .run = resume,
});

}  // namespace
}  // namespace harl::cli
