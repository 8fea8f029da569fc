// `harl check-env`.
#include <algorithm>

#include "envs/conformance.hpp"
#include "runners/logging/console.hpp"
#include "runners/render/filming.hpp"
#include "runners/setup/experiment.hpp"
#include "runners/setup/rivals.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

bool passed(const ConformanceResult& result) {
  return result.problem.empty() && result.skipped.empty() && result.caveat.empty();
}

std::string line_of(const ConformanceResult& result) {
  if (passed(result)) return "ok      " + result.check;
  if (!result.problem.empty()) return text("FAILED  {}: {}", result.check, result.problem);
  if (!result.caveat.empty()) return text("WARNING {}: {}", result.check, result.caveat);
  return text("skipped {}: {}", result.check, result.skipped);
}

/// Why this machine cannot make a clip of sound frames; empty if it can.
std::string obstacle_to_filming(const Experiment& experiment) {
  try {
    render::require_filmable(experiment.environment(), render::ClipStyle(experiment.config()));
    return "";
  } catch (const std::exception& error) {
    return text("its frames are sound, but it cannot be filmed here: {}", error.what());
  }
}

void print_entities(const Space& seen) {
  if (seen.entities() == nullptr) return;
  for (const EntityKind& kind : seen.entities()->kinds) {
    if (kind.count == 0) continue;
    const auto [first, last] = std::ranges::minmax(kind.columns);
    print(text("    entities {}: {} of {} features, within columns {} to {}", in_quotes(kind.name),
               kind.count, kind.width(), first, last));
  }
  print(text("    columns of no entity: {}",
             seen.entities()->own_columns(seen.value_count()).size()));
}

int check_env(const Arguments& arguments) {
  const Experiment experiment(config_and_settings(arguments));
  for (const std::string& warning : experiment.unused_settings(true)) log_warning(warning);
  const TaskSpec& task = experiment.task();
  for (const std::string& warning : task.warnings) log_warning(warning);
  if (const auto rivals = rivals_warning(task, experiment.teams())) log_warning(*rivals);
  print(text("{}, with the state {}", task.name, task.state_space().describe()));
  if (task.state) print_entities(*task.state);
  for (const AgentSpec& agent : task.agents) {
    print(text("  {} of {}: observes {}, acts in {}", agent.name, agent.team,
               agent.observation.describe(), agent.action.describe()));
    print_entities(agent.observation);
  }
  int failures = 0;
  for (ConformanceResult& result : check_conformance(experiment.environment(), experiment.seed())) {
    if (result.check == "drawing" && passed(result))
      result.caveat = obstacle_to_filming(experiment);
    print(line_of(result));
    failures += result.problem.empty() ? 0 : 1;
  }
  return failures == 0 ? 0 : 1;
}

const Registration<Command> registration({
    .name = "check-env",
    .usage = "[CONFIG] [--env E] [--KEY VALUE]...",
    .help =
        "Checks an environment's spaces, masks, seeding, resets, save and restore, and drawing.",
    .flags = {{"load_config", "FILE", "The same as CONFIG."}},
    .run = check_env,
});

}  // namespace
}  // namespace harl::cli
