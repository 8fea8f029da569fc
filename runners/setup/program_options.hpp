#pragma once

#include <filesystem>

#include "harl/core/config/settings.hpp"

namespace harl {

/// A config file's settings, unless its path is empty, and then a program's options: a JSON object,
/// or null, that counts as the command line does.
Settings program_settings(const std::filesystem::path& config, const Json& options);

}  // namespace harl
