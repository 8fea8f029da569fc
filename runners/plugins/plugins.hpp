// A plugin is a shared library whose `Registration` objects add algorithms, environments and the
// like. It stays loaded until the process ends. Load plugins before other threads use the library.
#pragma once

#include <filesystem>
#include <vector>

#include "harl/core/config/options.hpp"
#include "harl/core/config/settings.hpp"

namespace harl {

extern const Option<Json> kPlugin;

/// Loads a plugin that the user has passed, as `--plugin` does. It takes the place of any that a
/// config names with the same file name. Every fault is a ConfigError, but for an exception in a
/// static initialiser, which ends the process with a message and status 2.
void load_plugin(const std::filesystem::path& file);

/// The absolute paths of all that are loaded, in that order.
std::vector<std::filesystem::path> loaded_plugins();

/// Loads the plugins that the user has typed among the settings, and returns those that are named
/// only by files, and are neither loaded nor replaced.
std::vector<std::filesystem::path> load_typed_plugins(const Settings& settings);

/// Loads every plugin that the settings name, without asking, and returns the other settings.
Settings with_plugins_loaded(const Settings& settings);

/// A ConfigError names a name that the program has registered twice, or an option that two of the
/// groups declare. A built-in one that foreign code may hide is no clash, and is logged.
void require_no_clash(const OptionGroups& groups);

}  // namespace harl
