#pragma once

#include <optional>

#include "tools/cli/command.hpp"

namespace harl::cli {

/// If `harl train`'s settings have HARL's `use_render`, writes a clip of the weights in `model_dir`
/// and returns the exit status.
std::optional<int> render_instead_of_training(const Settings& settings, const Arguments& arguments);

}  // namespace harl::cli
