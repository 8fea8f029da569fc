// `harl check-env`.
#include "envs/conformance.hpp"
#include "runners/logging/console.hpp"
#include "runners/setup/experiment.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

int check_env(const Arguments& arguments) {
  const Experiment experiment(config_and_settings(arguments));
  for (const std::string& warning : experiment.unused_settings(true)) log_warning(warning);
  const TaskSpec& task = experiment.task();
  print(text("{}, with the state {}", task.name, task.state_space().describe()));
  for (const AgentSpec& agent : task.agents) {
    print(text("  {} of {}: observes {}, acts in {}", agent.name, agent.team,
               agent.observation.describe(), agent.action.describe()));
  }
  int failures = 0;
  for (const auto& [check, problem] :
       check_conformance(experiment.environment(), experiment.seed())) {
    print(problem.empty() ? "ok      " + check : text("FAILED  {}: {}", check, problem));
    failures += problem.empty() ? 0 : 1;
  }
  return failures == 0 ? 0 : 1;
}

const Registration<Command> registration({
    .name = "check-env",
    .usage = "[CONFIG] [--env E] [--KEY VALUE]...",
    .help =
        "Checks an environment's spaces, masks, seeding, automatic reset, and save and restore.",
    .flags = {{"load_config", "FILE", "The same as CONFIG."}},
    .run = check_env,
});

}  // namespace
}  // namespace harl::cli
