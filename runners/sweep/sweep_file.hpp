#pragma once

#include <filesystem>

#include "runners/sweep/sweep.hpp"

namespace harl::sweep {

/// Reads the file and the configs that it names. `typed` applies to every job, and its `seed` and
/// `algo` replace the file's lists. A fault in the file's own layout is a ConfigError; the options
/// are left to `check_variants`.
Sweep read_sweep(const std::filesystem::path& file, const Settings& typed);

}  // namespace harl::sweep
