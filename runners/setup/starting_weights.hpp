#pragma once

#include <filesystem>

#include "harl/core/config/settings.hpp"

namespace harl {

/// The settings under which the weights in a `models` folder act as they did when they were
/// trained, where nothing in the weights' own files would show a mismatch.
Settings settings_implied_by_weights(const std::filesystem::path& models);

}  // namespace harl
