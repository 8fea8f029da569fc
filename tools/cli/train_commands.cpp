// `harl train` and `harl resume`.
#include <csignal>

#include <nlohmann/json.hpp>

#include "runners/logging/console.hpp"
#include "runners/ranks/world.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/start.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/render_command.hpp"

namespace harl::cli {
namespace {

/// Prints a summary or a dry run's config, and returns the exit status.
int conclude(const Json& result) {
  if (result.is_null()) return 0;  // The first rank reports.
  print(json_text(result, 2));
  if (result.value("status", "") != "interrupted") return 0;
  log_info(text("interrupted; `harl resume` on {} carries on",
                in_quotes(result["run_dir"].get<std::string>())));
  // The signal may have reached another rank only.
  return 128 + (pending_interrupt() != 0 ? pending_interrupt() : SIGTERM);
}

int train(const Arguments& arguments) {
  return with_ranks([&](const Ranks& ranks) {
    Settings settings;
    succeed_together(ranks, [&] { settings = config_and_settings(arguments); });
    if (ranks.size() == 1) {
      if (const auto status = render_instead_of_training(settings, arguments)) return *status;
    }
    const RunStart start{.run_dir = arguments.flag("run_dir"),
                         .dry_run = arguments.has("dry_run"),
                         .catch_signals = true};
    return conclude(start_run(settings, start, ranks));
  });
}

int resume(const Arguments& arguments) {
  const std::string& run_dir = arguments.require_operand("the run folder");
  return with_ranks([&](const Ranks& ranks) {
    return conclude(resume_run(run_dir, arguments.settings, /*catch_signals=*/true, ranks));
  });
}

const Registration<Command> train_registration({
    .name = "train",
    .usage = "[CONFIG]... [--algo A] [--env E] [--exp_name N] [--KEY VALUE]... [--run_dir DIR] "
             "[--dry_run]",
    .help = "Trains, and prints the run's summary. CONFIG is JSON or YAML in HARL's layout, or "
            "HARL's two YAML files.",
    .flags = {{"load_config", "FILE", "The same as CONFIG."},
              {"run_dir", "DIR", "The run folder, which must be missing or empty."},
              {"dry_run", "", "Check everything, print the resolved config, and write nothing."}},
    .run = train,
    .memory_advice = "lower n_rollout_threads, episode_length or hidden_sizes",
});

const Registration<Command> resume_registration({
    .name = "resume",
    .usage = "RUN [--num_env_steps N]",
    .help = "Carries a run on exactly from its newest checkpoint, or extends a finished one.",
    .run = resume,
});

}  // namespace
}  // namespace harl::cli
