// Several seeds of one config, trained as a pack in this process. Starting and resuming return
// {"status", "run_dir", "runs"}, where each run is its summary with its `seed` and `run_dir`. The
// status is `interrupted` if any seed's is, or else `failed` if any seed's is.
#pragma once

#include <filesystem>
#include <string_view>

#include "runners/train/start.hpp"

namespace harl {

/// `seeds` is a list such as "1-4,9". A dry run returns what would be the folder's `seeds.json`.
Json start_seeds(const Settings& settings, std::string_view seeds, const RunStart& start);

/// A seed that cannot be resumed fails alone. If none can, that is thrown.
Json resume_seeds(const std::filesystem::path& folder, const Settings& changes, bool catch_signals);

/// If the result's status is `failed`, a RunError names the seeds.
void require_no_failed_seed(const Json& result);

}  // namespace harl
