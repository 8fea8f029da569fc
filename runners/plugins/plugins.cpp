#include "runners/plugins/plugins.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "harl/algorithms/algorithm.hpp"
#include "harl/core/system/files.hpp"
#include "runners/logging/console.hpp"
#include "runners/plugins/shared_library.hpp"
#include "runners/plugins/stamp.hpp"
#include "runners/setup/code_consent.hpp"
#include "runners/setup/experiment.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

OptionGroup options("", Applies::kToTheRun);

struct Plugin {
  fs::path file;
  bool passed_by_user = false;
  /// Why it was refused after its code had run, which cannot be undone.
  std::string fault;
};

std::vector<Plugin>& plugins() {
  static std::vector<Plugin> all;
  return all;
}

Plugin* find_loaded(const fs::path& file) {
  const auto found = std::ranges::find_if(plugins(), [&](const Plugin& plugin) {
    std::error_code missing;
    return plugin.file == file || fs::equivalent(plugin.file, file, missing);
  });
  return found == plugins().end() ? nullptr : &*found;
}

void refuse_clashes(const OptionGroups& groups) {
  if (const auto& taken = registration_log().taken_names; !taken.empty()) {
    throw ConfigError(text("{} is registered twice; choose another name", taken.front()));
  }
  const std::vector<const OptionBase*> hidden = hidden_options(groups);
  std::map<std::string, const OptionBase*> seen;
  for (const OptionGroup* group : groups) {
    for (const OptionBase* option : group->options()) {
      if (std::ranges::count(hidden, option) > 0) continue;
      if (seen.emplace(lower_case(option->path()), option).first->second == option) continue;
      throw ConfigError(
          text("the option {} is declared twice; choose another name", option->path()));
    }
  }
}

/// Names each thing once in a process, however often a config is resolved.
void log_what_is_hidden(const OptionGroups& groups) {
  static std::mutex mutex;
  static std::set<std::string> told;
  std::vector<std::string> hidden = registration_log().hidden_names;
  for (const OptionBase* option : hidden_options(groups)) {
    hidden.push_back("the option " + option->path());
  }
  const std::scoped_lock lock(mutex);
  std::erase_if(hidden, [](const std::string& thing) { return !told.insert(thing).second; });
  if (hidden.empty()) return;
  // It is no warning: such code was right when it was written, and works as it did.
  log_info(text("a plugin or the program hides what harl has built in: {}", join(hidden)));
}

/// Why what has just been registered cannot be used; empty if it can.
std::string find_fault(int registered_before) {
  try {
    for (const Algorithm& algorithm : Registry<Algorithm>::entries()) {
      refuse_clashes(run_option_groups(&algorithm, nullptr));
    }
    for (const EnvironmentFamily& family : Registry<EnvironmentFamily>::entries()) {
      refuse_clashes(run_option_groups(nullptr, &family));
    }
  } catch (const ConfigError& clash) {
    return clash.what();
  }
  return registration_log().added == registered_before ? "it registers nothing" : "";
}

Plugin& open(const fs::path& given) {
  std::error_code unusable;
  if (!fs::is_regular_file(given, unusable)) {
    throw ConfigError(text("the plugin {} {}; give its path with --plugin",
                           in_quotes(given.string()),
                           fs::exists(given, unusable) ? "is not a file" : "does not exist"));
  }
  const fs::path file = fs::canonical(fs::absolute(given).parent_path()) / given.filename();
  require_matching_stamp(file);
  refuse_clashes({});  // An earlier clash is not this plugin's.
  const int registered = registration_log().added;
  open_shared_library(file);
  return plugins().emplace_back(Plugin{.file = file, .fault = find_fault(registered)});
}

Plugin& load(const fs::path& file) {
  Plugin* known = find_loaded(file);
  Plugin& plugin = known != nullptr ? *known : open(file);
  if (!plugin.fault.empty()) {
    throw ConfigError(
        text("the plugin {} is refused: {}", in_quotes(plugin.file.string()), plugin.fault));
  }
  log_what_is_hidden(run_option_groups(nullptr, nullptr));
  return plugin;
}

std::vector<fs::path> files_in(const Setting& setting) {
  std::vector<fs::path> files;
  for (const Json& file : *setting.value) {  // A single value iterates over itself.
    const std::string path = file.is_string() ? file.get<std::string>() : "";
    if (path.empty() || path.find('\0') != std::string::npos || setting.value->is_object()) {
      throw ConfigError(text("{}: plugin must be a file's path or a list of them", setting.origin));
    }
    files.push_back(expand_home(path));
  }
  return files;
}

/// A run's plugin that is gone has been moved or renamed, if the user passes any.
bool is_replaced(const fs::path& file, bool remembered) {
  std::error_code unreadable;
  const bool gone = remembered && !fs::exists(file, unreadable);
  return std::ranges::any_of(plugins(), [&](const Plugin& plugin) {
    return plugin.passed_by_user && (gone || plugin.file.filename() == file.filename());
  });
}

}  // namespace

const Option<Json> kPlugin(
    options, "plugin", {"[]"},
    "Shared libraries that add algorithms, networks, environments, scripts or callbacks: a path or "
    "a list, relative to the config file. Every command takes --plugin FILE, any number of times.");

void load_plugin(const fs::path& file) { load(expand_home(file)).passed_by_user = true; }

std::vector<fs::path> loaded_plugins() {
  std::vector<fs::path> files;
  for (const Plugin& plugin : plugins()) files.push_back(plugin.file);
  return files;
}

std::vector<fs::path> load_typed_plugins(const Settings& settings) {
  std::vector<fs::path> named;
  for (const Setting& setting : settings) {
    if (!setting.names(kPlugin)) continue;
    for (const fs::path& file : files_in(setting)) {
      if (setting.from_command_line) load_plugin(file);
      named.push_back(file);
    }
  }
  const bool remembered = is_saved_config(settings);
  std::erase_if(named, [&](const fs::path& file) {
    return find_loaded(file) != nullptr || is_replaced(file, remembered);
  });
  return named;
}

Settings with_plugins_loaded(const Settings& settings) {
  for (const fs::path& file : load_typed_plugins(settings)) load(file);
  Settings others;
  for (const Setting& setting : settings) {
    if (setting.names(kPlugin)) continue;
    if (!setting.key_is_whole_path || !setting.value->is_object()) {
      others.push_back(setting);
      continue;
    }
    // A section that only a plugin declares was taken for one value when its file was read.
    for (Setting leaf : settings_from_json({{setting.key, *setting.value}}, setting.origin)) {
      leaf.from_command_line = setting.from_command_line;
      others.push_back(std::move(leaf));
    }
  }
  return others;
}

void require_no_clash(const OptionGroups& groups) {
  refuse_clashes(groups);
  log_what_is_hidden(groups);
}

}  // namespace harl
