// A `models` folder has a file for each network or normaliser, named as HARL names them. In memory
// the weights are one set of arrays, each named "<file's stem>.<name in the file>".
#pragma once

#include <filesystem>

#include "harl/core/util/archive.hpp"

namespace harl {

/// Replaces the whole folder at once: the latest weights and, unless it is empty, `best` in best/.
void write_models(const std::filesystem::path& path, const StoredArrays& latest,
                  const StoredArrays& best);

/// `path` itself, or the `models` folder of the run folder that it names.
std::filesystem::path find_models(const std::filesystem::path& path);

/// Whether the folder's weights are HARL's `.pt` files.
bool holds_harl_models(const std::filesystem::path& folder);

/// Reads our `.safetensors` files or HARL's `.pt` ones. A bad or missing one is a ConfigError.
StoredArrays read_models(const std::filesystem::path& folder);

}  // namespace harl
