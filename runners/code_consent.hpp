// A run folder may have come from anyone, and its config can name code: a Python factory, or the
// interpreter. That code runs only once the user has agreed to it.
#pragma once

#include "harl/core/settings.hpp"

namespace harl {

/// Whether some of the settings come from a config that a run has saved.
bool is_saved_config(const Settings& settings);

/// Returns the settings if the command line itself gives each option that names code, or has
/// `--trust_code true`, or if the user agrees on a terminal. Otherwise it is a ConfigError.
Settings with_consent_to_code(Settings settings);

}  // namespace harl
