// `harl list`.
#include <nlohmann/json.hpp>

#include "envs/environment.hpp"
#include "harl/agents/scripts.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/callbacks/callback.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/models/network_kind.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/option_reference.hpp"

namespace harl::cli {
namespace {

std::string shell_word(const Json& value) {
  const std::string word = value.is_string() ? value.get<std::string>() : json_text(value);
  return word.find_first_of(" |[]{}*\"") == std::string::npos ? word : "'" + word + "'";
}

/// Each task as the flags that choose it.
std::string tasks_of(const EnvironmentFamily& family) {
  std::string lines;
  for (const std::string& task : family.tasks()) {
    lines += "\n     ";
    const Json env_args = Json::parse(task);
    for (const auto& [key, value] : env_args.items())
      lines += text(" --{} {}", key, shell_word(value));
  }
  return lines;
}

template <class Entry>
std::string entries(const std::string& title) {
  std::string lines = title;
  for (const Entry& entry : Registry<Entry>::entries()) {
    lines += text("\n  {:<15} {}", entry.name, entry.help);
    if constexpr (std::is_same_v<Entry, EnvironmentFamily>) lines += tasks_of(entry);
  }
  return Registry<Entry>::entries().empty() ? lines + "\n  none; --plugin FILE adds them" : lines;
}

int list(const Arguments& arguments) {
  if (!arguments.settings.empty()) {
    throw ConfigError(text("list has no flag --{}; see --help", arguments.settings[0].key));
  }
  const std::vector<std::string> kinds = {"algorithms", "environments", "scripts",
                                          "networks",   "callbacks",    "options"};
  const std::vector<std::string> pages = {
      entries<Algorithm>("Algorithms (--algo)"),
      entries<EnvironmentFamily>("Environments (--env)"),
      entries<Script>("Scripts (--scripted)"),
      entries<NetworkKind>("Networks (--actor_network, --critic_network)"),
      entries<CallbackKind>("Callbacks (--callbacks)"),
      arguments.has("markdown") ? option_page() : option_reference()};
  print(arguments.operand ? pages[require_name(*arguments.operand, kinds, "list")]
                          : join(std::span(pages).first(pages.size() - 1), "\n\n"));
  return 0;
}

const Registration<Command> registration({
    .name = "list",
    .usage = "[algorithms|environments|scripts|networks|callbacks|options]",
    .help = "Lists what can be trained, and on what.",
    .flags = {{"markdown", "", "Print the options as the manual's page."}},
    .run = list,
});

}  // namespace
}  // namespace harl::cli
