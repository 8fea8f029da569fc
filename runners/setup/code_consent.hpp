// A run folder may have come from anyone, and its config can name code: a plugin, a Python factory,
// or the interpreter. That code runs only once the user has agreed to it.
#pragma once

#include "harl/core/config/settings.hpp"

namespace harl {

/// Whether some of the settings come from a config that a run has saved.
bool is_saved_config(const Settings& settings);

/// If the user has typed `trust_code` true among the settings, it holds from now on for every run
/// folder that this process opens.
void extend_trust(const Settings& settings);
/// Ends that, for a program that runs one command after another.
void withdraw_trust();

/// Remembers that the user has trained with the loaded plugins and the code that the settings name.
void approve_code(const Settings& settings);

/// Loads the plugins and returns the other settings if the code has been approved before, if the
/// command line itself gives each option that names code or has `--trust_code true`, or if the user
/// agrees on a terminal. Otherwise it is a ConfigError. An `Experiment` calls this for a saved
/// config; call it for any other that the user has not chosen as a file, such as that of a run
/// folder.
Settings with_consent_to_code(const Settings& settings);

}  // namespace harl
