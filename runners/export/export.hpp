#pragma once

#include <filesystem>

#include "runners/evaluate/saved_policy.hpp"

namespace harl {

/// Throws the ConfigError that `export_policy` would for a folder that is not missing or empty.
void check_can_export_to(const std::filesystem::path& folder);

/// Writes each actor as ONNX and, if HARL can load the run, its weights and config for HARL.
/// Returns what it wrote to export.json. After a failure, the folder is empty.
Json export_policy(SavedPolicy& policy, const std::filesystem::path& folder);

}  // namespace harl
