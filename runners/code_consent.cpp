#include "runners/code_consent.hpp"

#include <algorithm>
#include <iostream>
#include <ranges>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "runners/run_options.hpp"

namespace harl {
namespace {

bool user_agrees(const std::string& question) {
  if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO)) return false;
  std::cerr << question << " [y/N] " << std::flush;
  std::string answer;
  std::getline(std::cin, answer);
  return equal_ignoring_case(trimmed(answer), "y") || equal_ignoring_case(trimmed(answer), "yes");
}

}  // namespace

bool is_saved_config(const Settings& settings) {
  return std::ranges::any_of(settings,
                             [](const Setting& setting) { return setting.names(run::kFormat); });
}

Settings with_consent_to_code(Settings settings) {
  const EnvironmentFamily& family =
      Registry<EnvironmentFamily>::find(Config::of_some({&run::main_options}, settings)[run::kEnv]);
  if (!family.code_options) return settings;
  const auto is_typed = [&](const OptionBase& option) {
    for (const Setting& setting : std::views::reverse(settings)) {
      if (setting.names(option)) return setting.from_command_line;
    }
    return false;
  };
  const Config config = Config::of_some(family.options, settings);
  if (config[kTrustCode] && is_typed(kTrustCode)) return settings;

  std::vector<std::string> flags;
  for (const OptionBase* option : family.code_options(config)) {
    if (is_typed(*option)) continue;
    // Whole, and in ASCII, so that no part of it can hide from the reader.
    const Json value = config.to_json()["env_args"][option->name()];
    flags.push_back(
        text("--{} {}", option->name(), value.dump(-1, ' ', true, Json::error_handler_t::replace)));
  }
  const std::string notice = text("the run's config names code to run: {}", join(flags, " "));
  if (flags.empty() || user_agrees(notice + "\nRun it?")) return settings;
  throw ConfigError(
      text("{}. A run folder may come from anyone; if you trust this code, pass that again "
           "yourself, or --trust_code true",
           notice));
}

}  // namespace harl
