// `harl train` and `harl resume`.
#include <csignal>

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "runners/logging/console.hpp"
#include "runners/ranks/world.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/seeds.hpp"
#include "runners/train/seeds_folder.hpp"
#include "runners/train/start.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/render_command.hpp"

namespace harl::cli {
namespace {

/// Prints a summary or a dry run's config, and returns the exit status.
int conclude(const Json& result) {
  if (result.is_null()) return 0;  // The first rank reports.
  print(json_text(result, 2));
  require_no_failed_seed(result);
  if (result.value("status", "") != "interrupted") return 0;
  log_info(text("interrupted; `harl resume` on {} carries on",
                in_quotes(result["run_dir"].get<std::string>())));
  // The signal may have reached another rank only.
  return 128 + (pending_interrupt() != 0 ? pending_interrupt() : SIGTERM);
}

void require_one_rank(const Ranks& ranks, std::string_view advice) {
  succeed_together(ranks, [&] {
    if (ranks.size() == 1) return;
    throw ConfigError(text("several seeds train in one process, but {} ranks were launched; {}",
                           ranks.size(), advice));
  });
}

int train(const Arguments& arguments) {
  return with_ranks([&](const Ranks& ranks) {
    Settings settings;
    succeed_together(ranks, [&] { settings = config_and_settings(arguments); });
    const RunStart start{.run_dir = arguments.flag("run_dir"),
                         .dry_run = arguments.has("dry_run"),
                         .catch_signals = true};
    if (const auto seeds = arguments.flag("seeds")) {
      require_one_rank(ranks, "leave out --seeds or the launcher");
      return conclude(start_seeds(settings, *seeds, start));
    }
    if (ranks.size() == 1) {
      if (const auto status = render_instead_of_training(settings, arguments)) return *status;
    }
    return conclude(start_run(settings, start, ranks));
  });
}

int resume(const Arguments& arguments) {
  const std::string& run_dir = arguments.require_operand("the run folder");
  return with_ranks([&](const Ranks& ranks) {
    if (is_seeds_folder(run_dir)) {
      require_one_rank(ranks, "resume one seed's folder, or leave out the launcher");
      return conclude(resume_seeds(run_dir, arguments.settings, /*catch_signals=*/true));
    }
    return conclude(resume_run(run_dir, arguments.settings, /*catch_signals=*/true, ranks));
  });
}

const Registration<Command> train_registration({
    .name = "train",
    .usage = "[CONFIG]... [--algo A] [--env E] [--exp_name N] [--KEY VALUE]... [--seeds LIST] "
             "[--run_dir DIR] [--dry_run]",
    .help = "Trains, and prints the run's summary. CONFIG is JSON or YAML in HARL's layout, or "
            "HARL's two YAML files.",
    .flags = {{"load_config", "FILE", "The same as CONFIG."},
              {"seeds", "LIST",
               "Train these seeds in one process, as 1-8 or 3,5,9, each in a folder below DIR."},
              {"run_dir", "DIR", "The run folder, which must be missing or empty."},
              {"dry_run", "", "Check everything, print the resolved config, and write nothing."}},
    .run = train,
    .memory_advice = "lower n_rollout_threads, episode_length or hidden_sizes",
});

const Registration<Command> resume_registration({
    .name = "resume",
    .usage = "RUN [--num_env_steps N]",
    .help = "Carries a run on exactly from its newest checkpoint, or extends a finished one. RUN "
            "may be the folder of several seeds.",
    .run = resume,
});

}  // namespace
}  // namespace harl::cli
