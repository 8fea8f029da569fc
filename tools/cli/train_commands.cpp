// `harl train` and `harl resume`.
#include <nlohmann/json.hpp>

#include "runners/interrupts.hpp"
#include "runners/launch.hpp"
#include "runners/logging/console.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

/// Prints a summary or a dry run's config, and returns the exit status.
int conclude(const Json& result) {
  print(json_text(result, 2));
  if (result.value("status", "") != "interrupted") return 0;
  log_info(text("interrupted; `harl resume` on {} carries on",
                in_quotes(result["run_dir"].get<std::string>())));
  return 128 + pending_interrupt();
}

int train(const Arguments& arguments) {
  return conclude(start_run(config_and_settings(arguments), {.run_dir = arguments.flag("run_dir"),
                                                             .dry_run = arguments.has("dry_run"),
                                                             .catch_signals = true}));
}

int resume(const Arguments& arguments) {
  return conclude(resume_run(arguments.require_operand("the run folder"), arguments.settings,
                             /*catch_signals=*/true));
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
