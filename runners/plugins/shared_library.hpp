#pragma once

#include <filesystem>

namespace harl {

/// Loads a plugin's file for good, and runs its static initialisers. If it cannot be loaded, that
/// is a ConfigError. If one of them throws, the process logs why and exits with status 2, because
/// an exception that passes through the system's loader leaves that locked.
void open_shared_library(const std::filesystem::path& file);

}  // namespace harl
