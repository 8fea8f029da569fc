#include "runners/setup/code_consent.hpp"

#include <algorithm>
#include <functional>
#include <iostream>
#include <ranges>
#include <set>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "runners/plugins/plugins.hpp"
#include "runners/plugins/python_parts.hpp"
#include "runners/setup/approved_code.hpp"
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
  static std::set<std::string> agreed;  // For a user whose approvals cannot be written.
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

CodeIdentity identity_of_plugin(const std::filesystem::path& file) {
  return {{std::filesystem::absolute(file).lexically_normal().string()}, Json()};
}

void require_consent_to_plugins(const Settings& settings) {
  std::vector<std::string> flags;
  std::vector<CodeIdentity> named;
  for (const std::filesystem::path& file : load_typed_plugins(settings)) {
    named.push_back(identity_of_plugin(file));
    if (!named.back().is_approved()) flags.push_back(as_flag(kPlugin, file.string()));
  }
  require_consent(flags, settings);
  if (!flags.empty()) std::ranges::for_each(named, &CodeIdentity::approve);
}

const EnvironmentFamily& family_of(const Settings& settings) {
  return Registry<EnvironmentFamily>::find(
      Config::of_some({&run::main_options}, settings)[run::kEnv]);
}

/// The options that hold JSON, such as `kwargs`, count as the code's arguments.
CodeIdentity identity_of_environment(const EnvironmentFamily& family, const Settings& settings) {
  const Config config = Config::of_some(family.options, settings);
  const Json values = config.to_json()["env_args"];
  Json arguments = {{"family", family.name}};
  for (const OptionGroup* group : family.options) {
    for (const OptionBase* option : group->options()) {
      if (option->type() != OptionBase::Type::kJson) continue;
      arguments[option->name()] = values.value(option->name(), Json());
    }
  }
  std::vector<std::string> names;
  for (const OptionBase* option : family.code_options(config)) {
    const Json& code = arguments[option->name()] = values[option->name()];
    if (code.is_string()) names.push_back(code);
  }
  return {names, arguments};
}

void require_consent_to_environment(const Settings& settings) {
  const EnvironmentFamily& family = family_of(settings);
  if (!family.code_options) return;
  const Config config = Config::of_some(family.options, settings);
  const std::vector<const OptionBase*> code = family.code_options(config);
  std::vector<std::string> flags;
  for (const OptionBase* option : code) {
    if (is_typed(*option, settings)) continue;
    flags.push_back(as_flag(*option, config.to_json()["env_args"][option->name()]));
  }
  if (flags.empty()) return;

  Settings saved = settings;
  std::erase_if(saved, std::mem_fn(&Setting::from_command_line));
  if (identity_of_environment(family, saved).is_approved()) return;
  const CodeIdentity in_effect = identity_of_environment(family, settings);
  if (in_effect.is_approved()) return;
  require_consent(flags, settings);
  in_effect.approve();
}

}  // namespace

bool is_saved_config(const Settings& settings) {
  return std::ranges::any_of(settings, [](const Setting& setting) {
    return setting.names(run::kFormat) && !setting.is_implied;
  });
}

void extend_trust(const Settings& settings) { trusts_all = trusts_all || gives_trust(settings); }

void withdraw_trust() { trusts_all = false; }

void approve_code(const Settings& settings) {
  for (const std::filesystem::path& file : loaded_plugins()) identity_of_plugin(file).approve();
  const EnvironmentFamily& family = family_of(settings);
  if (family.code_options &&
      !family.code_options(Config::of_some(family.options, settings)).empty()) {
    identity_of_environment(family, settings).approve();
  }
}

Settings with_consent_to_code(const Settings& settings) {
  // Plugins come first, since the environment may be one of theirs.
  require_consent_to_plugins(settings);
  Settings others = with_python_parts(with_plugins_loaded(settings));
  require_consent_to_environment(others);
  return others;
}

}  // namespace harl
