// `harl play`.
#include <algorithm>
#include <iostream>

#include <nlohmann/json.hpp>

#include "runners/evaluate/saved_policy.hpp"
#include "runners/logging/console.hpp"
#include "runners/match/person.hpp"
#include "runners/setup/run_options.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

int seat_from(const std::string& typed, const TaskSpec& task) {
  std::vector<std::string> names = task.agent_names();
  for (int agent = 0; agent < task.agent_count(); ++agent) names.push_back(std::to_string(agent));
  return require_name(typed, names, "seat") % task.agent_count();
}

int play(const Arguments& arguments) {
  const int games = count_from(arguments.flag("games").value_or("1"), "games", 1, 1'000'000);
  Json options = Json::object();
  for (const Setting& setting : arguments.settings) options[setting.key] = *setting.value;
  // The run's own seed would deal the same cards every time.
  if (std::ranges::none_of(arguments.settings, [](const Setting& one) {
        return one.names(run::kSeed) || one.names(run::kSeedSpecify);
      })) {
    options[run::kSeedSpecify.name()] = false;
  }
  Policy policy({arguments.require_operand("the run folder"), arguments.has("best"), options});
  const Experiment& experiment = policy.saved().experiment();
  const bool sampled = run::evaluates_by_sampling(experiment.config()) || arguments.has("sampled");
  std::ranges::for_each(experiment.unused_settings(true), log_warning);
  play_with_person(policy,
                   {seat_from(arguments.flag("seat").value_or("0"), policy.task()), sampled,
                    std::cin, std::cout},
                   games);
  return 0;
}

const Registration<Command> registration({
    .name = "play",
    .usage = "RUN [--seat AGENT] [--games N] [--best] [--sampled] [--KEY VALUE]...",
    .help =
        "Lets you take a seat in a run's game of turns, in the terminal. KEY overrides its config.",
    .flags = {{"seat", "AGENT", "Your agent's name, or its index from 0; the first by default."},
              {"games", "N", "The number of games; 1 by default."},
              {"best", "", "Play with the weights of the best evaluation instead of the latest."},
              {"sampled", "", "Let the others sample actions instead of taking the most likely."}},
    .run = play,
});

}  // namespace
}  // namespace harl::cli
