#include "runners/setup/code_consent.hpp"

#include <algorithm>
#include <iostream>
#include <ranges>
#include <set>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "runners/plugins/plugins.hpp"
#include "runners/setup/run_options.hpp"

namespace harl {
namespace {

bool trusts_all = false;

bool user_agrees(const std::string& question) {
  if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO)) return false;
  std::cerr << question << " [y/N] " << std::flush;
  std::string answer;
  std::getline(std::cin, answer);
  return equal_ignoring_case(trimmed(answer), "y") || equal_ignoring_case(trimmed(answer), "yes");
}

bool is_typed(const OptionBase& option, const Settings& settings) {
  for (const Setting& setting : std::views::reverse(settings)) {
    if (setting.names(option)) return setting.from_command_line;
  }
  return false;
}

bool gives_trust(const Settings& settings) {
  return is_typed(kTrustCode, settings) && Config::of_some({&trust_options}, settings)[kTrustCode];
}

/// Whole, and in ASCII, so that no part of it can hide from the reader.
std::string as_flag(const OptionBase& option, const Json& value) {
  return text("--{} {}", option.name(), value.dump(-1, ' ', true, Json::error_handler_t::replace));
}

void require_consent(const std::vector<std::string>& flags, const Settings& settings) {
  static std::set<std::string> agreed;
  const std::string notice = text("the run's config names code to run: {}", join(flags, " "));
  if (flags.empty() || trusts_all || gives_trust(settings) || agreed.contains(notice)) return;
  if (!user_agrees(notice + "\nRun it?")) {
    throw ConfigError(
        text("{}. A run folder may come from anyone; if you trust this code, pass that again "
             "yourself, or --trust_code true",
             notice));
  }
  agreed.insert(notice);
}

std::vector<std::string> plugin_flags(const Settings& settings) {
  std::vector<std::string> flags;
  for (const std::filesystem::path& file : load_typed_plugins(settings)) {
    flags.push_back(as_flag(kPlugin, file.string()));
  }
  return flags;
}

std::vector<std::string> environment_flags(const Settings& settings) {
  const EnvironmentFamily& family =
      Registry<EnvironmentFamily>::find(Config::of_some({&run::main_options}, settings)[run::kEnv]);
  if (!family.code_options) return {};
  const Config config = Config::of_some(family.options, settings);
  std::vector<std::string> flags;
  for (const OptionBase* option : family.code_options(config)) {
    if (is_typed(*option, settings)) continue;
    flags.push_back(as_flag(*option, config.to_json()["env_args"][option->name()]));
  }
  return flags;
}

}  // namespace

bool is_saved_config(const Settings& settings) {
  return std::ranges::any_of(settings, [](const Setting& setting) {
    return setting.names(run::kFormat) && !setting.is_implied;
  });
}

void extend_trust(const Settings& settings) { trusts_all = trusts_all || gives_trust(settings); }

Settings with_consent_to_code(const Settings& settings) {
  // Plugins come first, since the environment may be one of theirs.
  require_consent(plugin_flags(settings), settings);
  Settings others = with_plugins_loaded(settings);
  require_consent(environment_flags(others), others);
  return others;
}

}  // namespace harl
